package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestNodeFull(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-full", "300m of CPU", ruletest.Crowd, ruletest.Want{Sick: []string{
		"warning node-full ns/agent",
		"  warning daemonset-short ns/agent",
	}})
}

func TestManyFullNodesAreToldOnceTheFirstNodesPodsHaveLoaded(t *testing.T) {
	w := ruletest.New()
	for _, node := range []string{"n1", "n2", "n3"} {
		w.Replace(node, ruletest.Pending("0/6 nodes are available: 1 Insufficient cpu."), func(p *watch.Pod) {
			p.Requests.CPU = 5000
		})
	}
	w.Pass(2 * time.Minute)
	w.Engine = diagnose.Engine{}
	w.Status(watch.Pods, watch.Loading)
	listed := func(of watch.Ref) {
		w.Observe(watch.Observation{Preview: &watch.Preview{Of: of, AsOf: w.Now}})
		w.Judge()
	}
	listed(w.Agent.Ref())
	w.CheckNoAlarms(t)
	listed(watch.NodeRef("n1"))
	w.CheckOnlyRoot(t, "node-full", "3 nodes: on n1, 1000m of CPU is missing")
}
