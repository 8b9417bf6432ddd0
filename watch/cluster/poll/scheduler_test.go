package poll

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"kubevitals/watch"
)

func TestTheSchedulerPutsTroubleFirstAndKeepsToItsBudget(t *testing.T) {
	now := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	h := watch.NewHistory()
	h.Apply(watch.Observation{At: now, Status: &watch.Status{Stream: watch.Nodes, State: watch.Live}})
	for i := range 500 {
		name := strconv.Itoa(i)
		ready := watch.Condition{Type: "Ready", Status: "True"}
		if name == "99" {
			ready.Status = "False"
		}
		h.Apply(watch.Observation{
			At: now, Op: watch.Listed, Node: &watch.Node{Name: name, Conditions: []watch.Condition{ready}},
		})
		h.Apply(watch.Observation{At: now, Pod: &watch.Pod{UID: name, Node: name, Created: now}})
	}
	for _, status := range []string{"Unknown", "True"} {
		h.Apply(watch.Observation{
			At: now, Node: &watch.Node{Name: "98", Conditions: []watch.Condition{{Type: "Ready", Status: status}}},
		})
	}
	// second answers all that one plan starts.
	second := func(r *scheduler, err error) (asked []task) {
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
	r := newScheduler()
	asked := second(r, nil)
	want := []task{
		{question: askMetrics}, {question: askHealth},
		askStats.of("7"), askLog.of("98"), askStats.of("98"), askLog.of("99"), askStats.of("99"),
	}
	if !slices.Equal(asked[:7], want) || len(asked) < 100 {
		t.Errorf("of %d tasks, the first are %v", len(asked), asked[:7])
	}
	if r.budget.left(now) < budgetBurst/2-readWorkers*minRequestBytes {
		t.Errorf("routine tasks left a budget of %d", r.budget.left(now))
	}
	r = newScheduler()
	metrics := task{question: askMetrics}
	r.asked[metrics] = now
	r.finish(metrics, 100*budgetBytes+budgetBurst, nil, now)
	now = now.Add(time.Minute)
	if asked := second(r, nil); slices.Contains(asked, metrics) || !slices.Contains(asked, askStats.of("98")) {
		t.Errorf("a minute after a huge page of metrics, it asks %v", asked)
	}
	r = newScheduler()
	if asked := append(second(r, errNoProxy), second(r, errNoProxy)...); len(asked) > 2*(readWorkers+1) {
		t.Errorf("it asked %d times without the right", len(asked))
	}
}

// What a real kubelet sends for a node with 30 pods of one container, by the sizes in docs/limits.md.
var replyBytes = map[question]int{
	askSummary: 125 << 10, askStats: 200 << 10, askCalls: 24 << 10, askVitals: 36 << 10, askLog: 1 << 10,
}

// A fleet is a scheduler on a simulated clock, among nodes whose replies have real sizes.
type fleet struct {
	*scheduler
	history *watch.History
	now     time.Time
	asked   map[task]int
	bytes   int
}

func newFleet(nodes int) *fleet {
	f := &fleet{
		scheduler: newScheduler(), history: watch.NewHistory(), now: time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC),
		asked: map[task]int{},
	}
	for _, stream := range []watch.Stream{watch.Nodes, watch.Pods} {
		f.history.Apply(watch.Observation{At: f.now, Status: &watch.Status{Stream: stream, State: watch.Live}})
	}
	for i := range nodes {
		f.report(strconv.Itoa(i), "True")
	}
	return f
}

func (f *fleet) report(node, ready string) {
	f.history.Apply(watch.Observation{
		At: f.now, Node: &watch.Node{Name: node, Conditions: []watch.Condition{{Type: "Ready", Status: ready}}},
	})
}

// pass answers every task at once, except those that hang.
func (f *fleet) pass(d time.Duration, hangs func(task) bool) {
	for end := f.now.Add(d); f.now.Before(end); f.now = f.now.Add(time.Second) {
		f.plan(f.history.Snapshot(f.now), "", f.now)
		for t := range f.start(f.now) {
			f.asked[t]++
			if !hangs(t) {
				f.bytes += replyBytes[t.question]
				f.finish(t, replyBytes[t.question], nil, f.now)
			}
		}
	}
}

func nothingHangs(task) bool { return false }

func TestThePatrolReachesAThousandNodesWithinItsBudget(t *testing.T) {
	const round = 33 * time.Minute
	f := newFleet(1000)
	f.pass(round, nothingHangs)
	nodes := map[question]int{}
	for asked := range f.asked {
		nodes[asked.question]++
	}
	most := patrolBurst + sweepBurst + int(round.Seconds()+3)*(patrolBytes+sweepShare)
	if nodes[askSummary] != 1000 || f.bytes > most {
		t.Errorf("it asked %v nodes, for %d bytes of %d", nodes, f.bytes, most)
	}
	f.report("7", "False")
	f.pass(time.Minute, nothingHangs)
	if samples := f.asked[askStats.of("7")]; samples < 6 {
		t.Errorf("a node in trouble was sampled %d times in a minute", samples)
	}
}

func TestDeadNodesKeepNoOtherWaiting(t *testing.T) {
	f := newFleet(100)
	for i := range 30 {
		f.report(strconv.Itoa(i), "Unknown")
	}
	f.report("99", "False")
	dead := func(t task) bool {
		i, err := strconv.Atoi(t.node)
		return err == nil && i < 30
	}
	f.pass(20*time.Second, dead)
	witnesses := 0
	for asked := range f.asked {
		if dead(asked) && asked.question != askProbe {
			t.Errorf("a node that has not answered was asked %v", asked)
		} else if !dead(asked) && asked.question == askWitness {
			witnesses++
		}
	}
	if f.asked[askStats.of("99")] < 2 || witnesses == 0 {
		t.Errorf("%d healthy nodes were probed, among %v", witnesses, f.asked)
	}
}

func TestTheSweepVisitsEveryNodeInTimeAndWithinTheBudget(t *testing.T) {
	for nodes, interval := range map[int]time.Duration{100: 2 * time.Minute, 1000: 15 * time.Minute} {
		f := newFleet(nodes)
		const rounds = 3
		for round := 1; round <= rounds; round++ {
			clear(f.asked)
			f.pass(interval, nothingHangs)
			for i := range nodes {
				if f.asked[askVitals.of(strconv.Itoa(i))] == 0 {
					t.Fatalf("of %d nodes, round %d left out node %d", nodes, round, i)
				}
			}
		}
		if budget := budgetBurst + rounds*int(interval.Seconds())*budgetBytes; f.bytes > budget {
			t.Errorf("%d nodes took %d bytes, of a budget of %d", nodes, f.bytes, budget)
		}
	}
}
