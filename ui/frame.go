package ui

import (
	"slices"

	"kubevitals/diagnose"
	"kubevitals/diagnose/remedy"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// A frame is a diagnosis, as the view wants it. It never changes.
type frame struct {
	view
	*diagnose.Diagnosis
	findings []*diagnose.Finding // those that are not muted or in another namespace
	muted    int
	returned []remedy.Return
	history  error
	problems int
	stories  []report.Story
	// ranked has the worst node first. Of those, nodes are the ones that the search admits.
	ranked, nodes []*watch.NodeRecord
	worst         map[watch.Ref]int // 1 + the rank of an object's worst finding
	rows          [paneCount]rows
}

// A pane is one of the five.
type pane struct {
	title func(*frame) string
	rows  func(*frame) rows
}

const paneCount = 5

var panes = [paneCount]pane{findingsPane, readinessPane, heartbeatPane, churnPane, selectorsPane}

func newFrame(v view, d *diagnose.Diagnosis) *frame {
	f := &frame{view: v, Diagnosis: d, history: v.session.Trouble(), worst: map[watch.Ref]int{}}
	f.findings, f.muted = v.session.Visible(d.Findings, v.namespace)
	if f.cannotFix() == "" {
		f.returned = v.session.Fixer.Returned(d)
	}
	for _, finding := range f.findings {
		f.worst[finding.Object] = max(f.worst[finding.Object], 1+finding.Severity.Rank())
	}
	f.stories = report.Stories(f.findings)
	f.problems = report.Problems(f.stories)
	f.rankNodes()
	return f.searched(v.search)
}

// searched returns the frame under another search, without ranking anything again.
func (f frame) searched(pattern string) *frame {
	f.search, f.nodes = pattern, search(pattern, f.ranked, func(n *watch.NodeRecord) string { return n.Name })
	for i, p := range panes {
		f.rows[i] = p.rows(&f)
	}
	return &f
}

// next is the frame for a later view or diagnosis.
func (f *frame) next(v view, d *diagnose.Diagnosis) *frame {
	if f != nil && d == f.Diagnosis && v.search != f.search {
		was := f.view
		was.search = v.search
		if was == v {
			return f.searched(v.search)
		}
	}
	return newFrame(v, d)
}

// cannotChange says why nothing can be changed from this frame, or is empty.
func (f *frame) cannotChange() string {
	switch {
	case f.session.Fixer == nil:
		return "this is a file, not a cluster"
	case !f.at.IsZero():
		return "this is the past; n returns to now"
	}
	return ""
}

// cannotFix also refuses while the diagnosis may be out of date.
func (f *frame) cannotFix() string {
	if _, stale := f.InState(watch.Stale); stale && f.cannotChange() == "" {
		return "no fix is offered while the data is stale"
	}
	return f.cannotChange()
}

func (f *frame) rankNodes() {
	calm := make([]*watch.NodeRecord, 0, len(f.Nodes))
	weights := map[*watch.NodeRecord]int{}
	for _, n := range f.Nodes {
		if n.Node == nil && (len(n.Transitions) == 0 || f.Now.Sub(n.Since()) > f.window) {
			continue
		}
		weight := 0
		if state := n.Readiness(); state != watch.Ready || len(n.Transitions) > 1 && len(n.Departures(f.Now.Add(-f.window))) > 0 {
			weight = either(state == watch.Ready || state == watch.Absent, 1, 3)
		}
		if worst := f.worst[watch.NodeRef(n.Name)]; worst > 1 {
			weight += 2 * worst
		}
		if weight > 0 {
			f.ranked, weights[n] = append(f.ranked, n), weight
		} else if !f.faultsOnly {
			calm = append(calm, n)
		}
	}
	slices.SortStableFunc(f.ranked, func(a, b *watch.NodeRecord) int { return weights[b] - weights[a] })
	f.ranked = slices.Insert(calm, 0, f.ranked...)
}

// daemonSets lists those in the namespace that the search admits.
func (f *frame) daemonSets() []*watch.DaemonSetRecord {
	all := slices.DeleteFunc(slices.Clone(f.DaemonSets), func(d *watch.DaemonSetRecord) bool { return f.namespace != "" && d.Namespace != f.namespace })
	slices.SortStableFunc(all, func(a, b *watch.DaemonSetRecord) int { return f.worst[b.Ref()] - f.worst[a.Ref()] })
	return search(f.search, all, func(d *watch.DaemonSetRecord) string { return d.Ref().String() })
}

// blind returns a row that says why these streams' data is not there, or nil.
func (f *frame) blind(streams ...watch.Stream) []row {
	for _, s := range streams {
		switch status := f.Streams[s]; {
		case f.Has(s) || status.State == watch.Unserved:
		case status.State == watch.Loading:
			return []row{message(text(faint, "loading %s", s))}
		case status.State == watch.Failed:
			return []row{message(text(warn, "%s not read yet", s))}
		default:
			return []row{message(text(warn, "%s %s", s, status.Why()))}
		}
	}
	return nil
}

// orNone gives an empty pane its reason.
func (f *frame) orNone(all rows, calm string) rows {
	switch {
	case all.count > 0:
		return all
	case f.search != "":
		calm = "nothing matches /" + f.search + "; esc clears it"
	case f.faultsOnly:
		calm = "no faults; ctrl-z shows everything"
	}
	return listed([]row{message(text(faint, "%s", calm))})
}

// nodeRows gives each node one line.
func nodeRows(nodes []*watch.NodeRecord, word func(n *watch.NodeRecord, width int) line) rows {
	return rows{len(nodes), func(i int) row {
		n := nodes[i]
		return row{id: n.Name, object: watch.NodeRef(n.Name), lines: func(width int, _ bool) []line { return []line{word(n, width)} }}
	}}
}

// nameWidth is a column for the longest name, within a share of the pane.
func nameWidth(longest, width int) int { return min(longest, max(8, width*2/5)) }

func longestName(nodes []*watch.NodeRecord) (longest int) {
	for _, n := range nodes {
		longest = max(longest, len(n.Name))
	}
	return longest
}
