package cluster

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"kubevitals/watch"
)

func TestTheRotaPutsTroubleFirstAndKeepsToItsBudget(t *testing.T) {
	now, h := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC), watch.NewHistory()
	h.Apply(watch.Observation{At: now, Status: &watch.Status{Stream: watch.Nodes, State: watch.Live}})
	for i := range 500 {
		name, ready := strconv.Itoa(i), watch.Condition{Type: "Ready", Status: "True"}
		if name == "99" {
			ready.Status = "False"
		}
		h.Apply(watch.Observation{At: now, Op: watch.Listed, Node: &watch.Node{Name: name, Conditions: []watch.Condition{ready}}})
		h.Apply(watch.Observation{At: now, Pod: &watch.Pod{UID: name, Node: name, Created: now}})
	}
	for _, status := range []string{"Unknown", "True"} {
		h.Apply(watch.Observation{At: now, Node: &watch.Node{Name: "98", Conditions: []watch.Condition{{Type: "Ready", Status: status}}}})
	}
	// second answers all that one plan starts.
	second := func(r *rota, err error) (asked []task) {
		r.plan(h.Snapshot(now), "7", now)
		for {
			started := slices.Collect(r.start(now))
			if len(started) == 0 {
				return asked
			}
			for _, t := range started {
				r.finish(t, 0, err, now)
			}
			asked = append(asked, started...)
		}
	}
	r := newRota()
	asked := second(r, nil)
	if want := []task{{question: askMetrics}, {askStats, "7"}, {askLog, "98"}, {askStats, "98"}, {askLog, "99"}, {askStats, "99"}}; !slices.Equal(asked[:6], want) || len(asked) < 100 {
		t.Errorf("of %d tasks, the first are %v", len(asked), asked[:6])
	}
	if r.budget < inspectBurst/2-inspectWorkers*inspectLeast {
		t.Errorf("routine tasks left a budget of %d", r.budget)
	}
	r, metrics := newRota(), task{question: askMetrics}
	r.asked[metrics] = now
	r.finish(metrics, 100*inspectBytes+inspectBurst, nil, now)
	now = now.Add(time.Minute)
	if asked := second(r, nil); slices.Contains(asked, metrics) || !slices.Contains(asked, task{askStats, "98"}) {
		t.Errorf("a minute after a huge page of metrics, it asks %v", asked)
	}
	r = newRota()
	if asked := append(second(r, errNoProxy), second(r, errNoProxy)...); len(asked) > inspectWorkers+1 {
		t.Errorf("it asked %d times without the right", len(asked))
	}
}
