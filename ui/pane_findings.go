package ui

import (
	"slices"
	"strings"

	"kubevitals/diagnose"
	"kubevitals/diagnose/remedy"
	"kubevitals/internal/words"
	"kubevitals/ui/internal/session"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

var findingsPane = pane{
	title: func(f *frame) string {
		if f.problems > 0 {
			return "Findings: " + words.Count(f.problems, "problem")
		}
		return "Findings"
	},
	rows: func(f *frame) rows { return f.orNone(listed(findingRows(f)), "") },
}

func findingRows(f *frame) (rows []row) {
	stories := f.stories
	if f.search != "" { // a story is found by any of its parts
		stories = slices.DeleteFunc(slices.Clone(stories), func(story report.Story) bool {
			return !slices.ContainsFunc(story, func(g *diagnose.Finding) bool {
				return resembles(strings.ToLower(g.Object.String()), strings.ToLower(f.search)) || strings.Contains(g.Rule, f.search) || strings.Contains(g.Summary, f.search)
			})
		})
	}
	count := f.problems
	if count == 0 && f.search == "" {
		rows = append(rows, message(f.calm()))
	}
	// Every cause gets on screen before any story's symptoms do.
	spare := f.room - 2*count
	for i, story := range stories {
		if f.faultsOnly && story[0].Severity == diagnose.Info {
			continue
		}
		shown := min(len(story)-1, max(spare/max(1, count-i), b2i(spare > 0)))
		spare -= shown
		rows = append(rows, f.findingRow(story[0], 0, len(story)-1-shown))
		for _, symptom := range story[1 : 1+shown] {
			rows = append(rows, f.findingRow(symptom, story.Depth(symptom), 0))
		}
	}
	// After the problems, and before what is only for information.
	at := slices.IndexFunc(rows, func(r row) bool {
		return r.finding != nil && r.finding.Cause == "" && r.finding.Severity == diagnose.Info
	})
	rows = slices.Insert(rows, either(at < 0, len(rows), at), f.returnedRows()...)
	ended, _ := f.session.Visible(slices.DeleteFunc(slices.Clone(f.Ended), func(g *diagnose.Finding) bool {
		return f.faultsOnly || g.Severity == diagnose.Info || g.Cause != "" || f.Now.Sub(g.Until) > f.window || f.superseded(g)
	}), f.namespace)
	for _, g := range search(f.search, ended, func(g *diagnose.Finding) string { return g.Object.String() }) {
		rows = append(rows, f.findingRow(g, 0, 0))
	}
	return rows
}

func (f *frame) returnedRows() (rows []row) {
	for _, o := range search(f.search, f.returned, func(o remedy.Return) string { return o.Subject.Name }) {
		rows = append(rows, row{id: "returned/" + o.UID, object: o.Subject, lines: func(width int, _ bool) []line {
			return text(good, "BACK ").and(bold, "%s", o.Subject).and(normal, "  lacks what the deleted Node had: %s", words.List(o.Lacks, 3)).and(accent, "  f:%s", o.ID).
				and(faint, "%s", either(len(f.returned) > 1, "  space marks several", "")).wrap(width, 5)
		}})
	}
	return rows
}

// superseded reports whether an ended finding only gave way to a better account of the same thing.
func (f *frame) superseded(g *diagnose.Finding) bool {
	if g.Object.Kind == watch.KindCluster && len(g.Nodes) > 0 {
		return f.worst[watch.NodeRef(g.Nodes[0])] > 1
	}
	n := f.Node(g.Object.Name)
	return f.worst[g.Object] > 1 || g.Rule == "heartbeat-late" && n != nil && n.Since().After(g.Since)
}

// calm says that all is well only if we can see that it is.
func (f *frame) calm() line {
	for _, stream := range session.Essential {
		switch status := f.Streams[stream]; status.State {
		case watch.Live:
		case watch.Loading:
			return text(faint, "Nothing so far. Loading %s: %d pods read.", stream, f.PodCount)
		case watch.Failed, watch.Stale:
			return text(warn, "Cannot tell. Retrying by itself; :ctx opens another context, q quits.")
		default:
			if !f.Has(watch.Nodes) && !f.Has(watch.DaemonSets) && f.session.Conn != nil {
				return text(warn, "You may see neither nodes nor DaemonSets here. If you have a namespace, type :ns NAME.")
			}
			return text(warn, "Nothing wrong in what can be seen, which leaves out the %s.", stream)
		}
	}
	ready, all := f.ReadyNodes()
	calm := text(good, "All is well: %d of %s Ready, %s.", ready, words.Count(all, "node"), words.Count(len(f.daemonSets()), "DaemonSet"))
	if ready < all {
		calm = text(normal, "Nothing unexpected: %d of %s Ready, and the rest are listed here with their reasons.", ready, words.Count(all, "node"))
	}
	if f.muted > 0 {
		calm = text(normal, "Nothing but %s; M shows those muted by key.", words.Count(f.muted, "muted finding"))
	}
	if f.session.Conn == nil && !f.Server.Still {
		calm = calm.and(normal, " { and } jump to the recording's findings.")
	}
	return calm
}

func (f *frame) findingRow(g *diagnose.Finding, depth, hidden int) row {
	return row{id: g.ID, object: g.Object, finding: g, lines: func(width int, selected bool) []line {
		l, most := text(severityStyle(g.Severity), "%s ", report.Label(g.Severity)).and(bold, "%s", g.Object).and(normal, "  %s", g.Summary), 2
		switch {
		case !g.Active():
			l, most = text(faint, "OVER %s  at %s: %s", g.Object, clock(g.Until), g.Summary), 1
		case depth > 0:
			l, most = text(faint, "%*s%s ", 3+2*depth, "", f.glyphs.branch), 1
			if !strings.HasSuffix(g.Cause, "/"+g.Object.String()) && g.Object.Kind != watch.KindCluster {
				l = l.and(bold, "%s  ", g.Object)
			}
			l = l.and(normal, "%s", g.Summary)
		case g.Confidence == diagnose.Possible:
			l = l.and(faint, " (possible)")
		}
		if hidden > 0 {
			l = l.and(faint, " (+%d)", hidden)
		}
		if _, best := f.cure(g); depth == 0 && best != "" && f.cannotFix() == "" && g.Severity != diagnose.Info {
			l = l.and(accent, "  f:%s", best)
		}
		lines := l.wrap(width, 5+2*depth+2*b2i(depth > 0))
		if crowded := 3*(len(f.findings)+len(f.Ended)) > f.room; crowded && !selected && len(lines) > most {
			lines = append(lines[:most-1], slices.Concat(lines[most-1], text(normal, "%s", strings.TrimSpace(lines[most].String())), text(normal, "%*s", width, "")).clip(width))
		}
		return lines
	}}
}
