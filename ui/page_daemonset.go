package ui

import (
	"cmp"
	"slices"

	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

func (d *dashboard) showDaemonSet(ref watch.Ref) {
	d.push(&page{title: "DaemonSet " + ref.String(), object: ref, build: func(f *frame, s *sheet) {
		ds := f.DaemonSet(ref)
		if ds == nil {
			s.para(text(faint, "%s", either(f.Has(watch.DaemonSets), "There is no such DaemonSet.", "Loading.")))
			return
		}
		d.daemonSetSheet(f, s, ds)
	}})
}

func (d *dashboard) daemonSetSheet(f *frame, s *sheet, ds *watch.DaemonSetRecord) {
	const label = 10
	t := f.Table(ds.Ref())
	s.pair(label, "Status", text(normal, "desired %d, current %d, ready %d, updated %d", ds.Desired, ds.Current, ds.Ready, ds.Updated))
	s.pair(label, "Selects", text(normal, "%s%s", cmp.Or(words.Labels(ds.Selector), "every node"), either(ds.Affinity != nil, ", and by affinity", "")))
	if t != nil && len(t.Added.Selector) > 0 {
		s.pair(label, "Added", text(normal, "%s, from %s", words.Labels(t.Added.Selector), sourceOf(t.Added)))
	}
	s.pair(label, "Churn", text(normal, "%.1f/s; %s while we watched", f.Rate(ds), churnWords(ds.Total)))
	s.findings("Findings", f.About(ds.Ref()), ds.Ref())

	if t == nil {
		s.heading("Nodes")
		s.para(text(warn, "Where it runs cannot be worked out without the nodes and its pods."))
	} else {
		s.heading("Nodes: runs on %d of %s", t.Running(), words.Count(t.Targets, "target"))
		rows, longest := placement.WorstFirst(t.Rows()), nameWidth(longestName(f.Nodes), s.width)
		links(s, rows, func(r placement.Row) string { return r.Node }, func(r placement.Row) (row, func() line) {
			return row{id: r.Node, object: watch.NodeRef(r.Node)}, func() line {
				l := text(normal, "%s ", column(r.Node, longest))
				switch {
				case r.State.Trouble():
					l = l.and(bad, "%s: ", r.State).and(normal, "%s", r.Reason)
				case r.State == placement.Runs:
					l = l.and(good, "runs")
				default:
					l = l.and(faint, "%s", r.Reason)
				}
				if c := ds.ByNode[r.Node].Churn; c != (watch.Churn{}) {
					l = l.and(faint, " (%s)", churnWords(c))
				}
				return l
			}
		}, longest+1)
	}
	if len(ds.Ended) > 0 {
		s.heading("The last %s to end", words.Count(len(ds.Ended), "pod"))
	}
	for _, e := range slices.Backward(ds.Ended) {
		s.link(row{id: e.Pod.UID, object: e.Pod.Ref()}, 9, append(text(faint, "%s ", clock(e.At)).and(normal, "%s on %s  ", e.Pod.Name, e.Pod.Node), podState(e.Pod)...))
	}
	s.events(f, ds.Events)
}
