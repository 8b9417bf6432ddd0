package watch

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

// However our own link holds heartbeats up, and whatever the nodes' clocks say, only a node that has stopped is late.
func TestABacklogMakesNoNodeLateAndHidesNone(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 21))
		h := NewHistory()
		start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		const nodes = 10
		var clocks [nodes]time.Duration
		h.Apply(Observation{At: start, Server: &Server{Grace: Grace{Period: 50 * time.Second}}})
		beat := func(second int, at time.Time, op Op) {
			i := second % nodes
			renewed := start.Add(time.Duration(second-nodes)*time.Second + clocks[i])
			h.Apply(Observation{At: at, Op: op, Lease: &Lease{Node: fmt.Sprint(i), Seconds: 40, Renewed: renewed}})
		}
		for i := range nodes {
			clocks[i] = []time.Duration{0, 0, 0, time.Hour, -time.Hour}[r.IntN(5)]
			beat(i, start, Listed)
		}
		for _, stream := range Streams() {
			h.Apply(Observation{At: start, Status: &Status{Stream: stream, State: Live}})
		}
		arrived := start
		for second := nodes; second < 1000; second++ {
			if r.IntN(100) == 0 && second < 500 { // a download gets in front
				arrived = arrived.Add(time.Duration(r.IntN(90)) * time.Second)
			}
			arrived = later(arrived, start.Add(time.Duration(second-nodes)*time.Second))
			if second%nodes == 0 && second > 900 {
				continue
			}
			beat(second, arrived, Changed)
			s := h.Snapshot(arrived)
			for i, n := range s.Nodes {
				stopped := i == 0 && second > 900
				skewIsWrong := len(n.Beats) > 0 && (n.Skew-clocks[i]).Abs() > 25*time.Second
				if wronglyLate := s.Late(n) && !stopped; wronglyLate || skewIsWrong {
					t.Fatalf("seed %d, second %d: node %d is silent for %v, and %v off", seed, second, i, s.Silence(n), n.Skew)
				}
			}
		}
		if s := h.Snapshot(arrived); !s.Late(s.Nodes[0]) {
			t.Errorf("seed %d: the node that stopped is silent for only %v", seed, s.Silence(s.Nodes[0]))
		}
	}
}
