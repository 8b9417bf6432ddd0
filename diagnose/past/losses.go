package past

import (
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
)

// A Census lists the present pods of each workload. It tells what a remembered outage left of one.
type Census map[watch.Ref][]*watch.Pod

// TakeCensus sorts the snapshot's pods by workload.
func TakeCensus(s *watch.Snapshot) Census {
	c := Census{}
	for p := range s.Pods() {
		if p.Ready && p.Drainable() {
			owner := workload.OfPod(p)
			c[owner] = append(c[owner], p)
		}
	}
	return c
}

// AddLosses notes which workloads had pods on the incident's silent nodes. It counts the pods that are still there, or
// that a witness remembers. Of the others, it counts as ready only those that have been so ever since, which is a
// lower bound.
func (s *Scene) AddLosses(incident Incident, census func() Census) {
	readySince := map[watch.Ref][]time.Time{}
	for _, f := range incident {
		if f.Rule != silenceRule || !f.Remembered.HasLength() {
			continue
		}
		pods := podsOf(s.records[f.Object.Name], s.recollections[f.Object.Name])
		outage := watch.Span{From: f.Since, To: f.Until}
		for _, p := range facts.Filter(podsThrough(pods, trouble{Span: outage}), workload.IsLongRunning) {
			owner := workload.OfPod(p)
			i := slices.IndexFunc(f.LossesOverTime, func(l finding.LossOverTime) bool { return l.Worst.Workload == owner })
			if i >= 0 {
				f.LossesOverTime[i].Worst.Pods++
				continue
			}
			if _, known := readySince[owner]; !known {
				readySince[owner] = s.readySinceElsewhere(census()[owner])
			}
			stayedReady, _ := slices.BinarySearchFunc(readySince[owner], outage.From, time.Time.Compare)
			loss := finding.Loss{Workload: owner, Pods: 1, Ready: stayedReady}
			f.LossesOverTime = append(f.LossesOverTime, finding.LossOverTime{Worst: loss, Since: outage.From, Until: outage.To})
		}
		for i := range f.LossesOverTime {
			loss := &f.LossesOverTime[i]
			noteIfDown(loss, census()[loss.Worst.Workload])
		}
	}
}

// readySinceElsewhere returns, in order, when each of the pods turned ready. It leaves out those on the scene's nodes.
func (s *Scene) readySinceElsewhere(pods []*watch.Pod) []time.Time {
	var times []time.Time
	for _, p := range pods {
		if s.records[p.Node] == nil {
			times = append(times, p.ReadyChanged)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// noteIfDown marks the workload as down if it lost as many pods as it has now. That lasted until the outage ended, or
// one of its present pods turned ready.
func noteIfDown(loss *finding.LossOverTime, present []*watch.Pod) {
	if loss.Worst.Ready > 0 || len(present) == 0 || loss.Worst.Pods < len(present) {
		return
	}
	loss.Worst.Down = true
	loss.DownSince = loss.Since
	loss.DownUntil = loss.Until
	for _, p := range present {
		if p.ReadyChanged.After(loss.Since) {
			loss.DownUntil = facts.Earliest(loss.DownUntil, p.ReadyChanged)
		}
	}
}
