package diagnose_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/ruletest"
)

// A staged outage is what happened, and the rule that must head its story.
type staged struct {
	rule       string
	nodes      []string
	start, end time.Time
}

func (o staged) toldBy(f *finding.Finding) bool {
	end := f.Until
	if !f.Recovered.IsZero() {
		end = f.Recovered
	}
	return f.Rule == o.rule && slices.Equal(f.Nodes, o.nodes) &&
		near(f.Since, o.start, 45*time.Second) && near(end, o.end, 2*time.Second)
}

type failure int

const (
	hungRuntime failure = iota
	powerCut
	silence
)

// strike has the nodes fail, and brings them back after that long.
func strike(w *ruletest.World, kind failure, nodes []string, lasting time.Duration) staged {
	o := staged{rule: ruletest.Pick(len(nodes) == 1, "node-silent", "mass-silence"), nodes: nodes, start: w.Now}
	if kind == hungRuntime {
		o.rule = "node-not-ready"
		hang(w, nodes...)
		w.Pass(30 * time.Second)
	} else {
		w.Silence(nodes...)
	}
	w.Pass(lasting)
	if kind == powerCut {
		o.rule = "node-rebooted"
		reboot(w, nodes...)
	}
	restore(w, nodes...)
	o.end = w.Now
	return o
}

// Outages of one node, a zone or all nodes come at random, beside one node that may be NotReady throughout.
func TestTheEpisodesEqualTheOutages(t *testing.T) {
	for seed := range uint64(80) {
		r := rand.New(rand.NewPCG(seed, 15))
		between := func(least, most int) time.Duration { return time.Duration(least+r.IntN(most-least)) * time.Second }
		w, zones := zoned()
		all := slices.Sorted(maps.Keys(w.Nodes))
		var outages []staged
		if r.IntN(2) == 0 {
			w.Join("sick")
			w.Replace("sick")
			w.Pass(10 * time.Minute)
			outages = append(outages, staged{rule: "node-not-ready", nodes: []string{"sick"}, start: w.Now})
			hang(w, "sick")
			w.Pass(10 * time.Minute)
		}
		mixed := seed%2 == 0
		for range 1 + r.IntN(6) {
			one := r.IntN(4)
			nodes := [][]string{all[one : one+1], zones["a"], zones["b"], all}[r.IntN(4)]
			kind := ruletest.Pick(mixed, failure(r.IntN(3)), silence)
			if kind == hungRuntime && w.Nodes["sick"] != nil {
				nodes = nodes[:1] // three would be told as one story with it
			}
			outages = append(outages, strike(w, kind, nodes, between(1, 400)))
			// Like faults within minutes of each other are one wave, but silences are told apart at any distance.
			w.Pass(ruletest.Pick(mixed, between(310, 1200), []time.Duration{between(15, 60), between(60, 1200)}[r.IntN(2)]))
		}
		if err := uniqueIDs(w.Latest.All()); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got := outagesIn(w); !slices.EqualFunc(outages, got, staged.toldBy) {
			t.Fatalf("seed %d: the outages were %v; got%s", seed, outages, ruletest.List(got))
		}
	}
}

func uniqueIDs(findings []*finding.Finding) error {
	ids := map[string]bool{}
	for _, f := range findings {
		if ids[f.ID] {
			return fmt.Errorf("two findings are %s", f.ID)
		}
		ids[f.ID] = true
	}
	return nil
}
