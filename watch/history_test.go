package watch

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

var epoch = time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }

// live returns a history of a server with that minor version, in which every stream is live.
func live(minor int) *History {
	h := NewHistory()
	h.Apply(Observation{At: epoch, Server: &Server{Minor: minor}})
	setAll(h, Live, epoch)
	if minor < 14 {
		h.Apply(Observation{At: epoch, Status: &Status{Stream: Leases, State: Unserved}})
	}
	return h
}

func setAll(h *History, state State, now time.Time) {
	for _, s := range Streams() {
		h.Apply(Observation{At: now, Status: &Status{Stream: s, State: state}})
	}
}

func node(name, ready string, heartbeat time.Time) *Node {
	return &Node{
		Name: name, UID: name, Heartbeat: heartbeat,
		Conditions: []Condition{{Type: "Ready", Status: ready, Since: at(-3600)}},
	}
}

var agent = &DaemonSet{Namespace: "ns", Name: "agent", UID: "agent"}

func daemonPod(i int, phase corev1.PodPhase) *Pod {
	id := strconv.Itoa(i)
	return &Pod{
		Namespace: "ns", Name: "agent-" + id, UID: id, OwnerKind: KindDaemonSet, OwnerName: "agent",
		Node: "n" + strconv.Itoa(i%3), Phase: phase,
	}
}

// describe returns a snapshot's content as text, so that a later change shows.
func describe(t *testing.T, s *Snapshot) string {
	t.Helper()
	text, err := json.Marshal(s)
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range s.Nodes {
		text = fmt.Append(text, n.Beats)
	}
	return string(text)
}

func TestChurnIsExactAndSnapshotsNeverChange(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		h := live(34)
		pods := map[int]corev1.PodPhase{}
		taken := map[*Snapshot]string{}
		h.Apply(Observation{At: epoch, Op: Listed, DaemonSet: agent})
		var want Churn
		for step := range 600 {
			now := at(step)
			i := step - r.IntN(8)
			phase, exists := pods[i]
			switch {
			case r.IntN(50) == 0: // a gap, in which pods come and go unseen
				delete(pods, i)
				pods[-100-step] = corev1.PodFailed
				h.Apply(Observation{At: now, ListStart: Pods})
				for i, phase := range pods {
					h.Apply(Observation{At: now, Op: Listed, Pod: daemonPod(i, phase)})
				}
				h.Apply(Observation{At: now, ListEnd: Pods})
			case !exists:
				pods[step] = corev1.PodPending
				want.Created++
				h.Apply(Observation{At: now, Pod: daemonPod(step, corev1.PodPending)})
			case r.IntN(2) == 0:
				delete(pods, i)
				want.Deleted++
				h.Apply(Observation{At: now, Op: Deleted, Pod: daemonPod(i, phase)})
			default:
				pods[i] = corev1.PodFailed
				if phase != corev1.PodFailed {
					want.Failed++
				}
				h.Apply(Observation{At: now, Pod: daemonPod(i, corev1.PodFailed)})
			}
			h.Apply(Observation{At: now, Node: node("n1", []string{"True", "False", "Unknown"}[r.IntN(3)], now)})
			if r.IntN(40) == 0 {
				s := h.Snapshot(now)
				taken[s] = describe(t, s)
			}
		}
		s := h.Snapshot(at(600))
		d := s.DaemonSet(agent.Ref())
		var byNode, byTime Churn
		for _, c := range d.ByNode {
			byNode.add(c.Churn)
		}
		for _, b := range d.Buckets {
			byTime.add(b.Churn)
		}
		churnIsRight := d.Total == want && byNode == want && byTime == want
		if !churnIsRight || len(d.Pods) != len(pods) || len(slices.Collect(s.Pods())) != len(pods) {
			t.Fatalf("seed %d: total %v, by node %v, by time %v, %d pods; want %v, %d pods", seed, d.Total, byNode, byTime,
				len(d.Pods), want, len(pods))
		}
		for s, was := range taken {
			if describe(t, s) != was {
				t.Fatalf("seed %d: the snapshot of %v changed", seed, s.Now)
			}
		}
	}
}

func TestNoWrongClockAndNoGapMakesAHeartbeatLate(t *testing.T) {
	for seed := range uint64(50) {
		r := rand.New(rand.NewPCG(seed, 0))
		minor := []int{9, 34}[seed%2]
		h := live(minor)
		skews := []time.Duration{-time.Hour, 0, time.Duration(r.IntN(7200)-3600) * time.Second}
		beat := func(i int, now, sent time.Time, op Op) {
			name := "n" + strconv.Itoa(i)
			if op == Listed || minor < 14 {
				h.Apply(Observation{At: now, Op: op, Node: node(name, "True", sent.Add(skews[i]))})
			}
			if minor >= 14 {
				h.Apply(Observation{At: now, Op: op, Lease: &Lease{Node: name, Seconds: 40, Renewed: sent.Add(skews[i])}})
			}
		}
		for second, listed := 0, false; second < 900; second++ {
			for i := range skews {
				if !listed {
					beat(i, at(second), at(second-9), Listed)
				} else if second%10 == 3*i {
					beat(i, at(second), at(second), Changed)
				}
			}
			listed = r.IntN(100) > 0
			if !listed {
				h.Apply(Observation{At: at(second), Status: &Status{Stream: Nodes, State: Stale}})
				second += r.IntN(300)
				frozen := h.Snapshot(at(second))
				if lag := frozen.Lag(frozen.Nodes[1]); lag > 20*time.Second {
					t.Fatalf("seed %d: a node aged to %v while we were cut off", seed, lag)
				}
				h.Apply(Observation{At: at(second), Status: &Status{Stream: Nodes, State: Live}})
			}
			s := h.Snapshot(at(second))
			for _, n := range s.Nodes {
				if s.Late(n) {
					t.Fatalf("seed %d: %s is late at %d s", seed, n.Name, second)
				}
			}
		}
	}
}

func TestTimelinesAreSeededFromWhatTheClusterRemembers(t *testing.T) {
	n := node("n", "True", epoch)
	n.Conditions[0].Since = at(-60)
	observations := []Observation{
		{Node: n},
		{Event: &Event{UID: "a", Object: NodeRef("n"), Reason: "NodeNotReady", Count: 2, First: at(-600), Last: at(-120)}},
		{Event: &Event{UID: "b", Object: NodeRef("n"), Reason: "NodeReady", Count: 2, First: at(-500), Last: at(-60)}},
	}
	for range 2 { // the lists may come in either order
		h := live(34)
		for _, o := range observations {
			o.At = epoch
			o.Op = Listed
			h.Apply(o)
		}
		var got []string
		record := h.Snapshot(epoch).Node("n")
		for _, tr := range record.Transitions {
			got = append(got, fmt.Sprint(tr.At.Sub(epoch), " ", tr.To, " ", tr.Reconstructed))
		}
		want := []string{"-10m0s NotReady true", "-8m20s Ready true", "-2m0s NotReady true", "-1m0s Ready true"}
		if !slices.Equal(got, want) || len(record.UnplannedOutages(at(-900))) != 2 {
			t.Errorf("got %v, want %v and two departures", got, want)
		}
		slices.Reverse(observations)
	}
}

func TestWhereTheGraceComesFrom(t *testing.T) {
	unknownAfter := func(seconds int) func(*History) {
		return func(h *History) {
			h.Apply(Observation{At: epoch, Op: Listed, Node: node("n", "True", epoch)})
			h.Apply(Observation{At: at(10), Node: node("n", "True", at(10))})
			h.Apply(Observation{At: at(10 + seconds), Node: node("n", "Unknown", at(10))})
		}
	}
	for _, c := range []struct {
		minor   int
		show    func(*History)
		seconds time.Duration
		source  string
	}{
		{31, func(*History) {}, 40, "assumed"},
		{32, func(*History) {}, 50, "assumed"},
		{31, unknownAfter(44), 40, "confirmed"},
		{31, unknownAfter(2), 40, "assumed"},
		{31, unknownAfter(120), 120, "measured"},
		{34, func(h *History) {
			h.Apply(Observation{Pod: &Pod{Name: "kcm", Details: &PodDetail{Grace: 20 * time.Second}}})
		}, 20, "kcm"},
		{34, func(h *History) {
			h.Apply(Observation{Server: &Server{Grace: Grace{Period: time.Minute, Source: "--grace"}}})
		}, 60, "--grace"},
	} {
		h := live(c.minor)
		c.show(h)
		if got := h.Snapshot(at(200)).Grace; got.Period != c.seconds*time.Second || !strings.Contains(got.Source, c.source) {
			t.Errorf("got %v, want %d s from %q", got, c.seconds, c.source)
		}
	}
}

// loop plays pods of a hot loop, 20 a second, and returns the heap that is in use afterwards.
func loop(h *History, from, to int) uint64 {
	for i := from; i < to; i++ {
		now := epoch.Add(time.Duration(i) * 50 * time.Millisecond)
		failed := daemonPod(i, corev1.PodFailed)
		h.Apply(Observation{At: now, Pod: daemonPod(i, corev1.PodPending)})
		h.Apply(Observation{At: now, Pod: failed})
		h.Apply(Observation{At: now, Event: &Event{Object: failed.Ref(), About: failed.UID}})
		h.Apply(Observation{At: now, Op: Deleted, Pod: failed})
		if i%20 == 0 {
			h.Apply(Observation{At: now, Event: &Event{UID: failed.UID, Object: agent.Ref(), Last: now}})
			h.Snapshot(now)
		}
	}
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	runtime.KeepAlive(h)
	return m.HeapAlloc
}

func TestALoopLeavesMemoryLevel(t *testing.T) {
	h := live(9)
	h.Apply(Observation{At: epoch, DaemonSet: agent})
	early := loop(h, 0, 20_000)
	late := loop(h, 20_000, 100_000)
	if late > early+256<<10 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
}

func BenchmarkTwoDaysOfALoop(b *testing.B) {
	const pods = 2 * 86400 * 20
	for b.Loop() {
		h := live(9)
		h.Apply(Observation{At: epoch, DaemonSet: agent})
		b.ReportMetric(float64(loop(h, 0, pods/24))/1024, "KiB-after-2h")
		b.ReportMetric(float64(loop(h, pods/24, pods))/1024, "KiB-after-48h")
		if got := h.Snapshot(epoch).DaemonSet(agent.Ref()).Total.Created; got != pods {
			b.Fatalf("counted %d pods of %d", got, pods)
		}
	}
}
