package fixes_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func cpu(millicores int64) func(*watch.Pod) {
	return func(p *watch.Pod) { p.Requests.CPU = millicores }
}

// full is a world in which the agent needs 500m on n1, where the story's pods and a bare one leave none.
func full(story func(*ruletest.World)) *ruletest.World {
	w := ruletest.New()
	story(w)
	w.Judge()
	free := w.Nodes["n1"].Allocatable.CPU
	for _, p := range w.Latest.Node("n1").Pods {
		free -= p.Requests.CPU
	}
	w.Neighbour("n1", cpu(free))
	w.EditAgent(func(d *watch.DaemonSet) { d.Requests.CPU = 500 })
	w.Replace("n1", ruletest.Unschedulable, cpu(500))
	w.Pass(time.Minute)
	return w
}

func replicated(w *ruletest.World, name string, edits ...func(*watch.Pod)) {
	w.App(name, "n1", edits...)
	w.App(name, "n2", edits...)
}

func TestMakeRoomEvictsTheLeastCostly(t *testing.T) {
	for want, story := range map[string]func(*ruletest.World){
		"apps/small-n1,": func(w *ruletest.World) { replicated(w, "big", cpu(2000)); replicated(w, "small", cpu(500)) },
		"apps/big-n1,":   func(w *ruletest.World) { replicated(w, "big", cpu(2000)); replicated(w, "tiny", cpu(100)) },
		"apps/batch-n1,": func(w *ruletest.World) {
			replicated(w, "batch", cpu(900), func(p *watch.Pod) { p.Priority = -1 })
			replicated(w, "web", cpu(500))
		},
		"apps/a-n1, apps/b-n1,": func(w *ruletest.World) { replicated(w, "a", cpu(300)); replicated(w, "b", cpu(300)) },
	} {
		w := full(story)
		first(t, w, fixes.MakeRoom)
		offered(t, w, fixes.MakeRoom, agent, noPatch, "evicts "+want+" to start again")
	}
}

func TestMakeRoomTakesNothingThatCannotBeSpared(t *testing.T) {
	for when, story := range map[string]func(*ruletest.World){
		"for the only replica": func(w *ruletest.World) { w.App("only", "n1", cpu(900)) },
		"for a StatefulSet":    func(w *ruletest.World) { replicated(w, "db", cpu(900), ruletest.Stateful) },
		"for a Job": func(w *ruletest.World) {
			replicated(w, "job", cpu(900), func(p *watch.Pod) { p.OwnerKind = "Job" })
		},
		"against a budget":      func(w *ruletest.World) { replicated(w, "web", cpu(900)); w.Budget("web", "web", 2, 2, 2) },
		"when it is not enough": func(w *ruletest.World) { replicated(w, "tiny", cpu(100)) },
	} {
		withheld(t, full(story), fixes.MakeRoom, agent, when)
	}
}
