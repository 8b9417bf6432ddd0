package apply

import (
	"testing"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestAPlanAnswersOnlyForTheDaemonPodsThatItRemoves(t *testing.T) {
	w := ruletest.New()
	disabled := *w.Agent
	disabled.Selector = map[string]string{"disabled": "yes"}
	ours := outlook{daemonSets: map[watch.Ref]*watch.DaemonSet{w.Agent.Ref(): &disabled}}
	if dangers := ours.forecast(w.Latest, 0).Dangers; len(dangers) != 1 {
		t.Errorf("disabling it has the dangers %v", dangers)
	}

	// A colleague has disabled it, and its controller is yet to delete the pods.
	w.EditAgent(func(d *watch.DaemonSet) { d.Selector = disabled.Selector })
	w.Judge()
	cordon := outlook{nodes: map[string]*watch.Node{"n1": w.Nodes["n1"]}}
	if dangers := cordon.forecast(w.Latest, 0).Dangers; len(dangers) != 0 {
		t.Errorf("a cordon has the dangers %v", dangers)
	}
}
