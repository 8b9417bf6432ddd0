package node_test

import (
	"testing"

	"kubevitals/diagnose/ruletest"
)

func TestNodeFlapping(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-flapping", "2 times", func(w *ruletest.World, sick bool) {
		w.Edit("n1", ruletest.Cordoned(!sick))
		for range 2 {
			w.Silence("n1")
			w.Revive("n1")
		}
	}, ruletest.Want{Sick: []string{"warning node-flapping n1"}})
}
