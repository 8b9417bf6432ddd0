package facts

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// LogFact returns the worst of a node's log facts of these kinds. For a node that
// we can see, it must be in trouble, and the fact from about that time.
func LogFact(v *View, n *watch.NodeRecord, kinds ...watch.FactKind) *watch.Fact {
	if n.Log == nil {
		return nil
	}
	onset, troubled := OutageOnset(v, n)
	from := onset.Add(-JoinPatience)
	if !v.Covers().LogZones {
		from = from.Add(-14 * time.Hour) // a saved log does not say its time zone
	}
	var worst *watch.Fact
	for i, f := range n.Log.Facts {
		relevant := OnlyLogKnown(v, n) || troubled && (f.Last.IsZero() || f.Last.After(from))
		if relevant && slices.Contains(kinds, f.Kind) && (worst == nil || worseFact(v, n, &f, worst)) {
			worst = &n.Log.Facts[i]
		}
	}
	if worst != nil && troubled && v.Covers().LogZones && worst.First.Before(from) {
		recent := *worst // its first occasions were of an earlier outage
		recent.First = slices.MinFunc([]time.Time{onset, worst.Last}, time.Time.Compare)
		return &recent
	}
	return worst
}

// worseFact puts what still holds first, then what took longer, then what lasted longer.
func worseFact(v *View, n *watch.NodeRecord, a, b *watch.Fact) bool {
	holds := func(f *watch.Fact) int { return words.Bit(!OnlyLogKnown(v, n) || !FactIsOver(n.Log, f)) }
	lasted := func(f *watch.Fact) time.Duration { return f.Last.Sub(f.First).Round(v.Grace.Period) }
	return cmp.Or(holds(a)-holds(b), cmp.Compare(a.Seconds, b.Seconds), cmp.Compare(lasted(a), lasted(b)),
		a.Last.Compare(b.Last)) > 0
}
