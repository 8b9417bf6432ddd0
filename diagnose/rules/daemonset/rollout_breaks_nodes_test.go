package daemonset_test

import (
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestRolloutBreaksNodes(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "rollout-breaks-nodes", "2 failed within", func(w *ruletest.World, sick bool) {
		w.Roll(1)
		for _, node := range []string{"n1", "n2"} {
			w.Replace(node)
			if w.Pass(20 * time.Second); sick {
				w.Silence(node)
			}
			w.Pass(time.Minute)
		}
		if !sick { // one blow, that happens to hit those two
			w.Silence("n1", "n2")
		}
	}, ruletest.Want{
		Sick: []string{
			"critical rollout-breaks-nodes ns/agent",
			"  critical node-silent n1", "    warning pods-ready-on-down-node n1",
			"  critical node-silent n2", "    warning pods-ready-on-down-node n2", "  warning daemonset-short ns/agent",
		},
		Lookalike: []string{
			"critical node-silent n1", "  warning pods-ready-on-down-node n1", "  warning daemonset-short ns/agent",
			"  warning heartbeat-late n1",
			"critical node-silent n2", "  warning pods-ready-on-down-node n2", "  warning heartbeat-late n2",
		},
	})
}

func TestAZoneThatFailsJustAfterEveryNodeGotThePodIsNotItsFault(t *testing.T) {
	w := ruletest.New()
	w.Roll(2)
	w.ReplaceAll()
	w.Pass(5 * time.Second)
	w.Silence("n1", "n2")
	for _, f := range w.Alarms() {
		if f.Rule == "rollout-breaks-nodes" {
			t.Errorf("four nodes with the same pod are well; got%s", ruletest.List(w.Alarms()))
		}
	}
}

func TestOneCanaryThatBreaksItsNodeIsEnough(t *testing.T) {
	for failing, blamed := range map[string]bool{"n1": true, "n2": false} {
		w := ruletest.New()
		w.Roll(1, ruletest.Paused(w.Now))
		w.Replace("n1")
		w.Pass(20 * time.Second)
		w.Silence(failing)
		if text := ruletest.List(w.Alarms()); strings.Contains(text, "its canary breaks nodes: n1 failed") != blamed {
			t.Errorf("the canary is on n1, and %s failed; got%s", failing, text)
		}
	}
}
