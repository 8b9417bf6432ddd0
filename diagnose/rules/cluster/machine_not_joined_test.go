package cluster_test

import (
	"fmt"
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

func TestMachineNotJoined(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "machine-not-joined", "and no kubelet has registered",
		func(w *ruletest.World, sick bool) {
			claim := func(node string) {
				w.SetObjectJSON(source.NodeClaims.Source, fmt.Sprintf(`{"metadata": {"name": "a", "creationTimestamp": %q},
				"status": {"providerID": "i-1", "nodeName": %q}}`, w.Now.Format(time.RFC3339), node))
			}
			claim("")
			if w.Pass(5 * time.Minute); !sick {
				claim("n1")
			}
			w.Pass(5 * time.Minute)
		}, ruletest.Want{Sick: []string{"warning machine-not-joined cluster"}})
}

func TestAnAutoscalerThatGetsNoMachineMattersWhilePodsWait(t *testing.T) {
	w := ruletest.New()
	w.Observe(watch.Observation{Event: &watch.Event{
		Object: watch.Ref{Kind: "NodeClaim", Name: "a"}, Reason: "InsufficientCapacityError", Warning: true, Count: 1,
		Message: "creating instance: no capacity in zone a", First: w.Now, Last: w.Now.Add(time.Second),
	}})
	w.Pass(time.Second)
	w.CheckNoAlarms(t)
	w.App("web", "", ruletest.Pending("Insufficient cpu"), func(p *watch.Pod) { p.Created = p.Created.Add(-time.Hour) })
	w.Pass(time.Second)
	w.CheckOnlyRoot(t, "machine-not-joined", "no capacity in zone a")
}

func TestMachinesThatVanishAtLaunchShowInThePromisesToAPod(t *testing.T) {
	for _, joins := range []bool{false, true} {
		w := ruletest.New()
		p := w.App("web", "", ruletest.Pending("Insufficient cpu"))
		for i := range 6 {
			w.Pass(2 * time.Minute)
			w.Observe(watch.Observation{Event: &watch.Event{
				UID: fmt.Sprint(i), Object: p.Ref(), About: p.UID, Reason: "Nominated", Count: 1, First: w.Now, Last: w.Now,
				Message: fmt.Sprint("Pod should schedule on: nodeclaim/pool-", i),
			}})
			if joins && i == 2 { // other pods took it
				w.Join("new")
				w.Replace("new")
			}
		}
		if w.Pass(time.Second); joins {
			w.CheckNoAlarms(t)
		} else {
			w.CheckOnlyRoot(t, "machine-not-joined", "nominated for one 6 times in 10m")
		}
	}
}

func TestAMachineWhoseNodeWasDeletedHasRegistered(t *testing.T) {
	w := ruletest.New()
	w.SetObjectJSON(source.Machines.Source, fmt.Sprintf(`{"metadata": {"name": "a", "creationTimestamp": %q},
		"status": {"addresses": [{"type": "Hostname", "address": "new.example"}]}}`, w.Now.Format(time.RFC3339)))
	w.Pass(4 * time.Minute)
	w.Event("new", "DeletingNode", "the cloud has no such machine", 0)
	w.Pass(20 * time.Minute)
	w.CheckOnlyRoot(t, "machine-not-joined", "registered as new, and that Node was deleted: the cloud has no such machine")
}
