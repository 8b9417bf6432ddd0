package pane

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/upgrade"
	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// noteRows say what is worth knowing and is no fault: cordons, rollouts, upgrades and mixed versions.
// Drains are in the header.
func noteRows(f *frame.Frame) []widget.Row {
	if isFiltered(f) {
		return nil
	}
	cordons, versions := cordonNotes(f), versionNotes(f)
	if len(cordons)+len(versions) > 0 { // Every upgrade shows as one of these, which are cheaper to find.
		if upgrades := upgradeNotes(f); len(upgrades) > 0 {
			versions = upgrades
		}
	}
	var rows []widget.Row
	for _, note := range slices.Concat(cordons, rolloutNotes(f), versions) {
		rows = append(rows, widget.Row{Lines: func(width int, _ bool) []term.Line {
			line := f.ShortenNames(term.Accent.Text("NOTE ").And(term.Normal, "%s", note), width)
			const maxLines, selected = 1, false
			return clipIfCrowded(f, line.Wrap(width, labelWidth), width, maxLines, selected)
		}})
	}
	return rows
}

// cordonNotes has one note for all the cordoned nodes that no finding offers to uncordon.
func cordonNotes(f *frame.Frame) []string {
	var nodes []*roster.Node
	var names []string
	for _, n := range f.RankedNodes {
		_, _, cordoned := n.Cordon()
		if cordoned && !slices.ContainsFunc(f.FindingsAbout(watch.NodeRef(n.Name)), offersUncordon) {
			nodes = append(nodes, n)
			names = append(names, n.Name)
		}
	}
	switch len(nodes) {
	case 0:
		return nil
	case 1:
		return []string{strings.TrimSpace(names[0] + " was cordoned " + roster.CordonText(nodes[0].NodeRecord, f.Now))}
	}
	return []string{fmt.Sprintf("%d nodes are cordoned: %s", len(names), words.List(names, 3))}
}

func offersUncordon(g *finding.Finding) bool {
	return slices.ContainsFunc(g.Fixes, func(o finding.Offer) bool { return o.ID == fixes.Uncordon })
}

// maxRolloutNotes bounds the rollouts that get a note of their own.
const maxRolloutNotes = 3

// rolloutNotes has a note for each rollout that is going well.
func rolloutNotes(f *frame.Frame) []string {
	var rolling []*roster.DaemonSet
	for _, d := range f.DaemonSetRows {
		if d.Rollout == roster.Rolling && !d.Troubled() {
			rolling = append(rolling, d)
		}
	}
	var notes []string
	for _, d := range rolling[:min(len(rolling), maxRolloutNotes)] {
		notes = append(notes, fmt.Sprintf("%s is rolling out: %d of %d pods updated", d.Label, d.Updated, d.Wanted))
	}
	if more := len(rolling) - maxRolloutNotes; more > 0 {
		notes = append(notes, fmt.Sprintf("%d more DaemonSets are rolling out; :ds lists them", more))
	}
	return notes
}

// upgradeNotes has one note for the first pool that is being upgraded.
func upgradeNotes(f *frame.Frame) []string {
	pools := facts.Filter(f.Upgrades, func(p *upgrade.Pool) bool {
		return !p.Done() && p.IsUnderWay(f.Now)
	})
	if len(pools) == 0 {
		return nil
	}
	name := pools[0].Name
	if len(pools) > 1 {
		name += fmt.Sprintf(" (1 of %d pools)", len(pools))
	}
	return []string{fmt.Sprintf("%s: %s; :upgrade follows it", name, frame.UpgradeLine(pools[0]))}
}

// versionNotes has one note if the kubelets' versions differ. It names the commonest version first.
func versionNotes(f *frame.Frame) []string {
	nodeCounts := map[string]int{}
	for _, n := range f.AllNodes {
		if n.Readiness() != watch.Absent && n.Version != "" {
			nodeCounts[n.Version]++
		}
	}
	if len(nodeCounts) < 2 {
		return nil
	}
	versions := slices.SortedFunc(maps.Keys(nodeCounts), func(a, b string) int {
		return cmp.Or(nodeCounts[b]-nodeCounts[a], strings.Compare(a, b))
	})
	var parts []string
	for _, version := range versions {
		parts = append(parts, fmt.Sprintf("%s on %s", version, words.Count(nodeCounts[version], "node")))
	}
	return []string{"the kubelets' versions differ: " + words.List(parts, 4)}
}
