package pane

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// maxRollouts bounds those that get a row.
const maxRollouts = 3

// noteRows say what is worth knowing and is no fault: cordons, rollouts and mixed versions. Drains are in the header.
func noteRows(f *frame.Frame) (rows []widget.Row) {
	if f.Search != "" || f.FaultsOnly {
		return nil
	}
	note := func(text string) {
		if text != "" {
			rows = append(rows, widget.Row{Lines: func(width int, _ bool) []term.Line {
				l := f.ShortenNames(term.Accent.Text("NOTE ").And(term.Normal, "%s", text), width)
				return fit(f, l.Wrap(width, 5), width, 1, false)
			}})
		}
	}
	note(cordons(f))
	rolling := slices.DeleteFunc(slices.Clone(f.DaemonSetRows), func(d *roster.DaemonSet) bool {
		return d.Rollout != roster.Rolling || f.Worst[d.Ref()] > 1
	})
	for _, d := range rolling[:min(len(rolling), maxRollouts)] {
		note(fmt.Sprintf("%s is rolling out: %d of %d pods updated", d.Label, d.Updated, d.Wanted))
	}
	if more := len(rolling) - maxRollouts; more > 0 {
		note(fmt.Sprintf("%d more DaemonSets are rolling out; :ds lists them", more))
	}
	note(versions(f))
	return rows
}

// cordons leaves out the nodes that have a finding to say so.
func cordons(f *frame.Frame) string {
	var nodes []*roster.Node
	var all []string
	for _, n := range f.RankedNodes {
		if _, _, cordoned := n.Cordon(); cordoned && !slices.ContainsFunc(f.About(watch.NodeRef(n.Name)), saysCordoned) {
			nodes, all = append(nodes, n), append(all, n.Name)
		}
	}
	switch len(nodes) {
	case 0:
		return ""
	case 1:
		return strings.TrimSpace(all[0] + " was cordoned " + nodes[0].CordonText(f.Now))
	}
	return fmt.Sprintf("%d nodes are cordoned: %s", len(all), words.List(all, 3))
}

func saysCordoned(g *finding.Finding) bool {
	return slices.ContainsFunc(g.Remedies, func(o finding.Offer) bool { return o.ID == fixes.Uncordon })
}

func versions(f *frame.Frame) string {
	counts := map[string]int{}
	for _, n := range f.AllNodes {
		if n.Readiness() != watch.Absent && n.Version != "" {
			counts[n.Version]++
		}
	}
	if len(counts) < 2 {
		return ""
	}
	all := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	for i, version := range all {
		all[i] = fmt.Sprintf("%s on %s", version, words.Count(counts[version], "node"))
	}
	return "the kubelets' versions differ: " + words.List(all, 4)
}
