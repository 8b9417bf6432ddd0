package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestSharedNodeName(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "shared-node-name",
		"192.0.2.1 and 192.0.2.2", ruletest.Alternate, ruletest.Want{Sick: []string{"critical shared-node-name n1"}})
}

func TestTheFirstReportOfATwinIsNoAdoption(t *testing.T) {
	w := ruletest.New()
	for _, machine := range []string{"twin", "n1", "twin"} {
		w.Edit("n1", func(n *watch.Node) {
			n.Identity.BootID = "boot-" + machine
			n.Identity.SystemUUID = "uuid-" + machine
		})
		w.Pass(10 * time.Second)
	}
	ruletest.Compare(t, w.Alarms(), "critical shared-node-name n1")
}
