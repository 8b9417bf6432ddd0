package facts

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// widestTimeZone is how far a saved log's local times may be from the cluster's.
const widestTimeZone = 14 * time.Hour

// LogFact returns the worst of a node's log facts of these kinds, or nil. Unless the log is all that we have of the
// node, the node must have had an outage lately, and the fact must be from about that time.
func LogFact(v *View, n *watch.NodeRecord, kinds ...watch.FactKind) *watch.Fact {
	if n.Log == nil {
		return nil
	}
	// A fact belongs to the outage if its last line came after "from". Without the log's time zone, allow for any zone.
	onset, troubled := OutageOnset(v, n)
	from := onset.Add(-NearOnset)
	if !v.Covers().LogZones {
		from = from.Add(-widestTimeZone)
	}
	var worst *watch.Fact
	for i := range n.Log.Facts {
		f := &n.Log.Facts[i]
		ofThisOutage := troubled && (f.Last.IsZero() || f.Last.After(from))
		relevant := ofThisOutage || OnlyLogKnown(v, n)
		if !relevant || !slices.Contains(kinds, f.Kind) {
			continue
		}
		if worst == nil || compareFacts(v, n, f, worst) > 0 {
			worst = f
		}
	}
	canCompareTimes := troubled && v.Covers().LogZones // There is an onset, and the log's time zone is known.
	beganEarlier := worst != nil && canCompareTimes && worst.First.Before(from)
	if !beganEarlier {
		return worst
	}
	// The fact's first lines belong to an earlier outage, so a copy that starts with this outage is returned.
	recent := *worst
	recent.First = Earliest(onset, worst.Last)
	return &recent
}

// compareFacts is positive if a is worse: by whether it still holds, then by how long it took, then by how long
// it lasted.
func compareFacts(v *View, n *watch.NodeRecord, a, b *watch.Fact) int {
	holds := func(f *watch.Fact) bool { return !OnlyLogKnown(v, n) || !FactIsOver(n.Log, f) }
	// The rounding lets facts that lasted about as long tie, so that the later one wins.
	lasted := func(f *watch.Fact) time.Duration { return f.Last.Sub(f.First).Round(v.Grace.Period) }
	return cmp.Or(
		words.CompareBool(holds(a), holds(b)),
		cmp.Compare(a.Seconds, b.Seconds),
		cmp.Compare(lasted(a), lasted(b)),
		a.Last.Compare(b.Last),
	)
}

// SlowScanSeconds is how long the kubelet's routine scan of a disk may take.
const SlowScanSeconds = 5

// SlowDiskSpells lists the stretches of the log in which the kubelet's scans were slow again and again. One slow scan
// may be any pause of the machine, and some nodes have so many files that their scans are always slow.
func SlowDiskSpells(l *watch.Log) []*watch.Fact {
	const shortest, fewestScans = time.Minute, 3
	var spells []*watch.Fact
	for i, f := range l.Facts {
		lasted := f.Count >= fewestScans && f.Last.Sub(f.First) >= shortest
		isNotAlwaysSo := f.First.Sub(l.From) > watch.StartUp || l.To.Sub(f.Last) > LeadTime
		if f.Kind == watch.SlowDisk && f.Seconds >= SlowScanSeconds && lasted && isNotAlwaysSo {
			spells = append(spells, &l.Facts[i])
		}
	}
	return spells
}

// PodsEverOn lists the node's pods, and those that only its log still names.
func PodsEverOn(n *watch.NodeRecord) []*watch.Pod {
	if n.Log == nil {
		return n.Pods
	}
	gone := Filter(n.Log.Landed, func(landed *watch.Pod) bool {
		return !slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool { return p.Ref() == landed.Ref() })
	})
	return slices.Concat(n.Pods, gone)
}
