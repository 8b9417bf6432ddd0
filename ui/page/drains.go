package page

import (
	"slices"
	"strings"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/fixes"
	"kubevitals/ui/frame"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Drains shows every node that is being drained, by us or by anyone, and what each waits for.
func Drains(h Host) *Page {
	var ours []session.Drain
	var held []watch.Ref
	running := func(d session.Drain) bool { return d.Outcome == nil }
	p := &Page{Title: "Drains", ActsOnRows: true, Build: func(f *frame.Frame, s *Sheet) {
		ours, held = f.OwnDrains, nil
		drainsSheet(f, s)
		for _, row := range s.rows {
			if row.Object.Kind == watch.KindPod && strings.HasPrefix(row.ID, heldMark) {
				held = append(held, row.Object)
			}
		}
	}}
	p.HandleKey = func(key, _ term.Key) bool {
		switch i := slices.IndexFunc(ours, running); {
		case key.Name == "s" && i < 0:
			h.Say("No drain of ours is running. To end another's, uncordon its node with u, and stop whatever began it.")
		case key.Name == "s":
			ours[i].Stop()
			h.Say("Stopping. Pods that are already evicted still leave.")
		case key.Name != "ctrl-d" || p.Selected().Object.Kind == watch.KindPod:
			return false
		case len(held) > 0: // here it is never for a node
			h.OpenPlan(held[:1], fixes.DeletePods)
		default:
			h.Say("No pod is held.")
		}
		return true
	}
	p.UndoTarget = func() string {
		if len(ours) == 0 || running(ours[0]) {
			return ""
		}
		return ours[0].Outcome.ID
	}
	p.Footer = func() term.Line {
		hints := term.Hint("esc", "back ")
		if slices.ContainsFunc(ours, running) {
			hints = slices.Concat(term.Hint("esc", "back; it goes on "), term.Hint("s", "stop it "))
		} else if len(ours) > 0 && ours[0].Outcome.Undoable {
			hints = slices.Concat(hints, term.Hint("U", "undo "))
		}
		if selected := p.Selected().Object.Kind == watch.KindPod; selected || len(held) > 0 {
			hints = slices.Concat(hints, term.Hint("ctrl-d", words.Either(selected, "delete the pod ", "delete a held pod ")))
		}
		return slices.Concat(hints, term.Hint("enter", "drill in"))
	}
	return p
}

func drainsSheet(f *frame.Frame, s *Sheet) {
	told := map[string]bool{}
	for _, d := range f.OwnDrains {
		s.Heading("Drain of %s%s", words.Count(len(d.Drains), "node"),
			drainOrder(d.Plan))
		if d.Outcome != nil {
			s.Paragraph(words.Either(d.Outcome.Verified, term.Good, term.Bad).Text("%s", d.Outcome.Text))
		}
		for i, node := range d.Drains {
			if p, exists := f.DrainProgress(node); exists && !told[node] {
				told[node] = true
				s.drain(f, p, d.Queued(i), d.Outcome != nil)
			}
		}
	}
	others := f.OthersDrains()
	if len(others) > 0 {
		s.Heading("Begun elsewhere, or only cordoned")
	}
	for _, p := range others {
		s.drain(f, p, false, false)
	}
	if len(others)+len(f.OwnDrains) == 0 {
		s.Paragraph(term.Faint.Text("No node is being drained. r on a node, or on several marked with space, previews a drain."))
	}
}

// drain adds a node's progress.
func (s *Sheet) drain(f *frame.Frame, p drain.Progress, queued, ended bool) {
	l := term.Bold.Text("%s  ", p.Node)
	closed := f.Node(p.Node).Node.Closed()
	switch {
	case !closed && ended:
		l = l.And(term.Faint, "open to pods again")
	case queued:
		l = l.And(term.Faint, "%s, with %s", words.Either(ended, "not begun", "waits its turn"),
			words.Count(len(p.Left), "pod"))
	case p.Done():
		l = l.And(term.Good, "drained").And(term.Faint, "; %s gone", words.Count(p.Gone, "pod"))
	default:
		l = l.And(term.Warn, "%s", p.Count())
	}
	if p.By != "" && p.By != "kubevitals" {
		l = l.And(term.Faint, "; cordoned by %s", p.By)
	}
	s.link(widget.Row{ID: p.Node, Object: watch.NodeRef(p.Node)}, 2, l)
	if closed && !queued {
		s.waits(p)
	}
}

// heldMark begins the row ID of a pod that a budget holds.
const heldMark = "held/"

// maxLeft bounds the pods that are listed for one node.
const maxLeft = 8

// waits adds what a drain waits for.
func (s *Sheet) waits(p drain.Progress) {
	for _, pod := range p.Left[:min(len(p.Left), maxLeft)] {
		s.link(widget.Row{ID: words.Either(pod.Holder != "" && !pod.Deleting, heldMark, "") + pod.UID, Object: pod.Ref()}, 4,
			term.Normal.Text("  %s ", pod.Ref()).And(words.Either(pod.Holder != "", term.Warn, term.Faint),
				"%s", pod.State))
	}
	if more := len(p.Left) - maxLeft; more > 0 {
		s.Paragraph(term.Faint.Text("  and %d more", more))
	}
	for _, clause := range p.Starting[:min(len(p.Starting), maxLeft)] {
		s.hanging(4, term.Faint.Text("  new pod ").And(term.Normal, "%s", clause))
	}
}

// drainOrder is an aside on how the nodes of a drain take their turns.
func drainOrder(p *apply.Plan) string {
	switch {
	case len(p.Drains) == 1:
		return ""
	case p.InTurns():
		return ", one at a time"
	}
	return ", all at once"
}
