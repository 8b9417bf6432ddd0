package listwatch

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"kubevitals/watch"
)

func TestOnlyALinkThatFallsBehindIsABacklog(t *testing.T) {
	const nodes, rounds, interval = 20, 12, 10 * time.Second
	always := func(d time.Duration) func(int) time.Duration { return func(int) time.Duration { return d } }
	for name, c := range map[string]struct {
		clock func(round int) time.Duration
		// pace is how long the link takes to carry a second's heartbeats.
		pace float64
		// least and most bound the number of rounds in which the link counts as behind.
		least, most int
	}{
		"right clocks":   {always(0), 1, 0, 0},
		"slow clocks":    {always(-time.Minute), 1, 0, 1},
		"fast clocks":    {always(time.Hour), 1, 0, 0},
		"clocks stepped": {func(round int) time.Duration { return -time.Hour * time.Duration(round/(rounds/2+1)) }, 1, 0, 1},
		"half the rate":  {always(0), 2, rounds, rounds},
		"a little short": {always(-time.Minute), 1.1, rounds, rounds},
	} {
		var b backlog
		random := rand.New(rand.NewPCG(1, 2))
		start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		behind := map[int]bool{}
		for i := range nodes * (1 + rounds) {
			round := i / nodes
			sent := time.Duration(i-nodes) * interval / nodes
			o := watch.Observation{Lease: &watch.Lease{Node: fmt.Sprint(i % nodes), Renewed: start.Add(sent + c.clock(round))}}
			if round == 0 {
				o.Op = watch.Listed
			}
			arrived := max(0, time.Duration(float64(sent)*c.pace)) + time.Duration(random.IntN(200))*time.Millisecond
			if b.linkIsBehind(o, start.Add(arrived)) {
				behind[round] = true
			}
		}
		if len(behind) < c.least || len(behind) > c.most {
			t.Errorf("%s: behind in the rounds %v", name, behind)
		}
	}
}
