package page

import (
	"cmp"
	"slices"
	"strings"

	"kubevitals/diagnose/placement"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// DaemonSet shows its revisions, where it runs, and why not elsewhere.
func DaemonSet(h Host, ref watch.Ref) *Page {
	r := &revisionList{host: h, ref: ref}
	p := &Page{Title: "DaemonSet " + ref.String(), Object: ref, Build: func(f *frame.Frame, s *Sheet) {
		if r.read(f); r.daemonSet == nil {
			s.Paragraph(term.Faint.Text("%s", words.Either(f.Has(watch.DaemonSets), "There is no such DaemonSet.", "Loading.")))
			return
		}
		daemonSetSheet(f, s, r)
	}}
	return r.serve(p)
}

func daemonSetSheet(f *frame.Frame, s *Sheet, revisions *revisionList) {
	const label = 10
	ds := revisions.daemonSet
	t := f.Table(ds.Ref())
	status := term.Normal.Text("desired %d, current %d, ready %d, updated %d", ds.Desired, ds.Current, ds.Ready,
		ds.Updated).And(term.Warn, "%s", words.Either(ds.Paused, "; paused", ""))
	if ds.Form == watch.Implied {
		status = term.Normal.Text("not in the dump, which has %s of it", words.Count(len(ds.Pods), "pod"))
	}
	s.Field(label, "Status", status)
	if len(ds.Images) > 0 {
		s.Field(label, "Images", term.Normal.Text("%s", strings.Join(ds.Images, ", ")))
	}
	s.Field(label, "Selects",
		term.Normal.Text("%s%s", cmp.Or(words.Labels(ds.Selector), "every node"),
			words.Either(ds.Affinity != nil, ", and by affinity", "")).
			And(term.Faint, "%s", words.Either(ds.Form == watch.Whole, "", ", as far as the dump shows")))
	if t != nil && len(t.Added.Selector) > 0 {
		s.Field(label, "Added", term.Normal.Text("%s, from %s", words.Labels(t.Added.Selector), frame.SelectorSource(t.Added)))
	}
	if f.Covers().Changes {
		s.Field(label, "Churn", term.Normal.Text("%.1f/s; %s while we watched", f.Rate(ds), frame.ChurnText(ds.Total)))
	}
	s.findings("Findings", f.About(ds.Ref()), ds.Ref())
	revisions.list(s, fewRevisions)

	if t == nil {
		s.Heading("Nodes")
		s.Paragraph(term.Warn.Text("Where it runs cannot be worked out without the nodes and its pods."))
	} else {
		s.Heading("Nodes: runs on %d of %s", t.Running(), words.Count(t.Targets, "target"))
		rows, longest := placement.WorstFirst(t.Rows()), f.NodeNameSet.Width(frame.NameWidth(s.width))
		links(s, rows, func(r placement.Row) string { return r.Node }, func(r placement.Row) (widget.Row, func() term.Line) {
			return widget.Row{ID: r.Node, Object: watch.NodeRef(r.Node)}, func() term.Line {
				l := term.Normal.Text("%s ", term.Pad(f.NodeNameSet.Fit(r.Node, frame.NameWidth(s.width)), longest))
				switch {
				case r.State.Trouble():
					l = l.And(term.Bad, "%s: ", r.State).And(term.Normal, "%s", r.Reason)
				case r.State == placement.Runs:
					l = l.And(term.Good, "runs")
				default:
					l = l.And(term.Faint, "%s", r.Reason)
				}
				if c := ds.ByNode[r.Node].Churn; c != (watch.Churn{}) {
					l = l.And(term.Faint, " (%s)", frame.ChurnText(c))
				}
				return l
			}
		}, longest+1)
	}
	if len(ds.Ended) > 0 {
		s.Heading("The last %s to end", words.Count(len(ds.Ended), "pod"))
	}
	for _, e := range slices.Backward(ds.Ended) {
		s.link(widget.Row{ID: e.Pod.UID, Object: e.Pod.Ref()}, 9,
			append(term.Faint.Text("%s ", term.Clock(e.At)).And(term.Normal, "%s on %s  ", e.Pod.Name, e.Pod.Node),
				podState(e.Pod)...))
	}
	s.events(f, ds.Events)
}
