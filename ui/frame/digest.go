package frame

import (
	"slices"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/upgrade"
	"kubevitals/ui/report"
	"kubevitals/ui/roster"
	"kubevitals/watch/words"
)

// A digest is the costly part of a frame. Most keys change nothing that it depends on, so frames share it.
type digest struct {
	// VisibleFindings leaves out the findings about other namespaces, and those that are muted.
	VisibleFindings []*finding.Finding
	// Stories groups the visible findings by cause, and Problems counts the stories that are more than information.
	Stories  []report.Story
	Problems int
	// Effects holds the symptoms of each story, by the story's root.
	Effects map[*finding.Finding][]report.Effect
	Worst   roster.WorstFindings

	// AllNodes is sorted by name, and RankedNodes has the same nodes with the worst first.
	AllNodes, RankedNodes []*roster.Node
	// PlaceTotals are the totals of the zones, or else of the pools.
	PlaceTotals []*roster.Node
	// DaemonSetRows are the DaemonSets of the view's namespace, the worst first.
	DaemonSetRows []*roster.DaemonSet
	// The name sets shorten names to a width, and keep them apart.
	NodeNameSet, DaemonSetNameSet *words.NameSet
	// Upgrades are the pools that have old and new nodes, or have just had.
	Upgrades []*upgrade.Pool

	// nodeRows has the nodes in the snapshot's order, and nameOrder has the index in nodeRows of each of AllNodes.
	// The next digest reuses both.
	nodeRows  []*roster.Node
	nameOrder []int
	// changes are all those within the window, and rollouts are some of them.
	changes, rollouts []change
}

// hasDigestOf reports whether f, whose visible findings are set, would get the same digest as the other frame.
func (f *Frame) hasDigestOf(other *Frame) bool {
	if f.Diagnosis != other.Diagnosis || f.Window != other.Window || f.Namespace != other.Namespace {
		return false
	}
	// A finding whose cause is hidden is a new copy each time.
	isSame := func(a, b *finding.Finding) bool { return a.ID == b.ID }
	return slices.EqualFunc(f.VisibleFindings, other.VisibleFindings, isSame)
}

// buildDigest completes the digest. It reuses the rows and the short names of previous that have not changed.
func (f *Frame) buildDigest(previous *Frame) {
	f.buildStories()
	f.buildNodes(previous)
	f.buildDaemonSets(previous)
	f.buildChanges()
	f.Upgrades = upgrade.Pools(f.Diagnosis.View())
}

func (f *Frame) buildStories() {
	f.Worst = roster.WorstFindingsOf(f.VisibleFindings)
	f.Stories = report.Stories(f.VisibleFindings)
	f.Problems = report.CountProblems(f.Stories)
	f.Effects = map[*finding.Finding][]report.Effect{}
	for _, story := range f.Stories {
		f.Effects[story.Root()] = report.EffectsWithImpactFirst(story)
	}
}

func (f *Frame) buildNodes(previous *Frame) {
	f.nodeRows = roster.Nodes(f.Snapshot, f.Window, f.Worst, f.pastOutages, previous.nodeRows)
	names := make([]string, len(f.nodeRows))
	for i, n := range f.nodeRows {
		names[i] = n.Name
	}
	f.NodeNameSet = previous.NodeNameSet.Updated(names)
	if f.NodeNameSet == previous.NodeNameSet { // No node has come or gone.
		f.nameOrder = previous.nameOrder
	} else {
		f.nameOrder = roster.NaturalOrder(names)
	}
	f.AllNodes = make([]*roster.Node, len(f.nodeRows))
	for i, index := range f.nameOrder {
		f.AllNodes[i] = f.nodeRows[index]
	}
	f.RankedNodes = roster.WorstFirst(f.AllNodes)
	f.PlaceTotals = roster.PlaceTotals(f.AllNodes)
}

func (f *Frame) buildDaemonSets(previous *Frame) {
	f.DaemonSetRows = roster.DaemonSets(f.Diagnosis, f.Namespace, f.Worst)
	names := make([]string, len(f.DaemonSets))
	for i, ds := range f.DaemonSets {
		names[i] = ds.Ref().String()
	}
	f.DaemonSetNameSet = previous.DaemonSetNameSet.Updated(names)
}
