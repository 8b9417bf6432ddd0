package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

// A Diagnosis is a snapshot with what was found in it. It never changes.
type Diagnosis struct {
	*watch.Snapshot
	// Findings hold now. They are worst first, each followed by its symptoms.
	Findings []*Finding
	// Ended lists what has stopped holding, as it was at its worst, latest first.
	Ended []*Finding

	tables []*placement.Table // nil until nodes, pods and DaemonSets are all known
	ids    map[string]*Finding
	about  map[watch.Ref][]*Finding
	worst  []*Finding
	forgot bool
}

// Limits names those that have been reached, at the cost of findings or their evidence.
func (d *Diagnosis) Limits() []string {
	reached := []string{d.Overflow}
	if events := d.Streams[watch.Events]; events.State == watch.Live {
		reached = append(reached, events.Reason)
	}
	if d.forgot {
		reached = append(reached, fmt.Sprintf("only the last %d ended findings are kept", maxEnded))
	}
	return slices.DeleteFunc(reached, func(s string) bool { return s == "" })
}

// All returns everything that has held, each finding as it was at its worst.
func (d *Diagnosis) All() []*Finding {
	all, active := byID(slices.Concat(d.worst, d.Ended)), byID(d.Findings)
	for id, f := range all {
		g := *f
		if now := active[id]; now != nil {
			g.Until, g.Cause = time.Time{}, cmp.Or(now.Cause, g.Cause)
		}
		all[id] = &g
	}
	// A symptom may have come and gone before its cause was known.
	findings := slices.SortedFunc(maps.Values(all), func(a, b *Finding) int { return cmp.Compare(a.ID, b.ID) })
	guessed := map[*Finding]string{}
	for _, f := range findings {
		if cause := all[f.Cause]; cause != nil && cause.rule.gather != nil && !cause.Active() {
			guessed[f], f.Cause = f.Cause, ""
		}
	}
	linkDirect(findings)
	explains := map[string]bool{}
	for _, f := range findings {
		f.Cause = cmp.Or(f.Cause, guessed[f])
		explains[f.Cause] = true
	}
	// A common cause that we guessed at is dropped once each node has shown its own.
	return Order(slices.DeleteFunc(findings, func(f *Finding) bool { return f.rule.gather != nil && !explains[f.ID] }))
}

// Finding returns the one with that ID, active or ended, or nil.
func (d *Diagnosis) Finding(id string) *Finding { return d.ids[id] }

// About returns the active findings on an object, worst story first.
func (d *Diagnosis) About(object watch.Ref) []*Finding {
	return d.about[object]
}

// Table returns that DaemonSet's placement, or nil.
func (d *Diagnosis) Table(ref watch.Ref) *placement.Table {
	for _, t := range d.tables {
		if t.Ref() == ref {
			return t
		}
	}
	return nil
}
