package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// maxImpacts bounds the workloads that a report names for one incident. JSON has them all.
const maxImpacts = 20

// An Impact is what an incident cost one workload. Scripts rely on its JSON form.
type Impact struct {
	Workload watch.Ref `json:"workload"`
	// LostPods counts the workload's pods on the silent nodes. ReadyPods is the fewest that it had ready elsewhere.
	LostPods  int `json:"lostPods"`
	ReadyPods int `json:"readyPods"`
	// Seconds is how long it was short of pods, and DownSeconds how long it had none ready.
	Seconds     float64 `json:"seconds"`
	DownSeconds float64 `json:"downSeconds"`
	// Ongoing is set if it is still short of pods.
	Ongoing bool `json:"ongoing"`
}

// A stretch is the time from the earliest start of some periods to their latest end.
type stretch struct{ from, to time.Time }

// add widens the stretch by a period. One with no start is left out.
func (s stretch) add(from, to time.Time) stretch {
	if from.IsZero() {
		return s
	}
	if s.from.IsZero() || from.Before(s.from) {
		s.from = from
	}
	s.to = facts.Latest(s.to, to)
	return s
}

func (s stretch) seconds() float64 { return s.to.Sub(s.from).Round(time.Second).Seconds() }

// Impacts adds up the story's losses by workload, as of now. The workloads that were down for longest come first.
func (story Story) Impacts(now time.Time) []Impact {
	type sum struct {
		Impact
		short, down stretch
	}
	sums := map[watch.Ref]*sum{}
	for _, f := range story {
		end := cmp.Or(f.Until, now)
		for _, loss := range f.LossesOverTime {
			ref := loss.Worst.Workload
			if sums[ref] == nil {
				sums[ref] = &sum{Impact: Impact{Workload: ref, ReadyPods: loss.Worst.Ready}}
			}
			s := sums[ref]
			s.LostPods += loss.Worst.Pods
			s.ReadyPods = min(s.ReadyPods, loss.Worst.Ready)
			s.Ongoing = s.Ongoing || (f.Active() && loss.Until.IsZero())
			s.short = s.short.add(loss.Since, cmp.Or(loss.Until, end))
			s.down = s.down.add(loss.DownSince, cmp.Or(loss.DownUntil, end))
		}
	}
	var impacts []Impact
	for _, s := range sums {
		s.Seconds = s.short.seconds()
		s.DownSeconds = s.down.seconds()
		impacts = append(impacts, s.Impact)
	}
	slices.SortFunc(impacts, func(a, b Impact) int {
		return cmp.Or(
			cmp.Compare(b.DownSeconds, a.DownSeconds),
			a.ReadyPods-b.ReadyPods,
			cmp.Compare(workload.KindAndName(a.Workload), workload.KindAndName(b.Workload)),
		)
	})
	return impacts
}

func (i Impact) String() string {
	duration := func(seconds float64) string { return words.Duration(time.Duration(seconds) * time.Second) }
	text := fmt.Sprintf("%s lost %s for %s%s", workload.KindAndName(i.Workload), words.Count(i.LostPods, "pod"),
		duration(i.Seconds), words.Either(i.Ongoing, " so far", ""))
	switch {
	case i.DownSeconds > 0:
		return text + ", and had none ready for " + duration(i.DownSeconds)
	case i.ReadyPods > 0:
		return fmt.Sprintf("%s, and kept at least %d ready", text, i.ReadyPods)
	}
	return text
}
