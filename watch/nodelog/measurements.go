package nodelog

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/watch"
)

// This file makes facts of the kubelet's lines that carry a figure. The catalogue's row for such a line names the kind
// of fact, and its pattern has a named group for each value. mergeFact folds repeats into one fact.

// maxMeasured is how much of a message is searched for a measurement: a kubelet's line with a figure or a value that a
// rule needs, such as how long a request was throttled.
const maxMeasured = 4096

// measure reports whether the entry is one from which a rule takes figures, and then notes its fact.
// Only a kubelet writes those.
func (p *process) measure(e *entry) bool {
	match := p.machine.classifier.measurements.Find(e.message[:min(len(e.message), maxMeasured)])
	if match == nil {
		return false
	}
	took, _ := time.ParseDuration(cmp.Or(match.Group("duration"), match.Group("seconds")+"s"))
	f := watch.Fact{
		Kind:    watch.FactKind(match.Fact),
		Subject: match.Group("subject"),
		Old:     match.Group("old"),
		New:     match.Group("new"),
		Seconds: took.Seconds(),
		Lines:   []watch.LogLine{p.machine.cursor.cite(e)},
	}
	p.isKubelet = true
	p.node = cmp.Or(p.node, match.Group("node"))
	if f.Kind == watch.Throttled {
		p.requests.throttled += took
	}
	brieflyThrottled := f.Kind == watch.Throttled && took < slowWait
	// A PLEG that never ran counts from Go's zero time, and so reports centuries.
	plegNeverRan := f.Kind == watch.SickPLEG && took >= 10*365*day
	if !brieflyThrottled && !plegNeverRan {
		p.addFact(f)
	}
	return true
}

const (
	// maxFacts bounds the facts of one process. Beyond it, facts of one kind are merged whatever their subject.
	maxFacts = 100
	// maxFactPause is the longest pause within one fact, for the kinds that a kubelet logs again and again.
	maxFactPause = 3 * time.Minute
)

// mergeFact adds a fact to one like it, or else to the end of the list.
func mergeFact(facts []watch.Fact, f watch.Fact) []watch.Fact {
	i := slices.IndexFunc(facts, func(old watch.Fact) bool { return continuesFact(old, f) })
	if i < 0 && len(facts) >= maxFacts {
		i = slices.IndexFunc(facts, func(old watch.Fact) bool { return old.Kind == f.Kind })
		if i >= 0 && f.Kind.Repeats() { // Its latest stretch matters more than its first.
			return append(slices.Delete(facts, i, i+1), f)
		}
	}
	if i < 0 {
		return append(facts, f)
	}
	merged := &facts[i]
	merged.Count += f.Count
	merged.First = earliest(merged.First, f.First)
	merged.Last = latest(merged.Last, f.Last)
	if f.Seconds > merged.Seconds {
		merged.Seconds = f.Seconds
		merged.Lines = f.Lines
		merged.Subject = f.Subject
	}
	return facts
}

// continuesFact reports whether next is another occasion of the old fact.
func continuesFact(old, next watch.Fact) bool {
	if old.Kind != next.Kind {
		return false
	}
	switch next.Kind {
	case watch.KubeletSilent, watch.KubeletPause, watch.SlowServer, watch.Throttled:
		return true // All waits of one kind are one fact, which cites the longest.
	}
	if old.Subject != next.Subject || old.Old != next.Old || old.New != next.New {
		return false
	}
	apart := next.First.Sub(old.Last) > maxFactPause || old.First.Sub(next.Last) > maxFactPause
	comesInStretches := next.Kind.Repeats() || next.Kind == watch.SlowDisk
	return !comesInStretches || !apart
}
