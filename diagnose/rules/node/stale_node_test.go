package node_test

import (
	"slices"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestStaleNode(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "stale-node", "is now twin", func(w *ruletest.World, sick bool) {
		w.Silent["n1"] = sick
		w.Pass(15 * time.Second)
		w.Join("twin", func(n *watch.Node) { n.Identity = w.Nodes["n1"].Identity })
		w.Pass(time.Minute)
		w.Silence("n1") // clones that were alive together are two machines
	}, ruletest.Want{
		Sick: []string{
			"critical stale-node n1",
			"  critical node-silent n1",
			"    warning pods-ready-on-down-node n1",
			"warning daemonset-short ns/agent",
		},
		Lookalike: []string{
			"critical node-silent n1",
			"  warning pods-ready-on-down-node n1",
			"  warning heartbeat-late n1",
			"warning daemonset-short ns/agent",
		},
	})
}

func TestALastHeartbeatThatArrivesLateMakesNoClone(t *testing.T) {
	for _, c := range []struct {
		delay, skew time.Duration
		renamed     bool
	}{{5 * time.Second, 0, true}, {30 * time.Second, 0, true}, {30 * time.Second, -time.Hour, false}} {
		w := ruletest.New()
		w.Silent["n1"] = true
		sent := w.Now.Add(c.skew)
		w.Join("twin", func(n *watch.Node) { n.Identity = w.Nodes["n1"].Identity })
		w.Pass(c.delay)
		w.Observe(watch.Observation{Lease: &watch.Lease{Node: "n1", Seconds: 40, Renewed: sent}})
		w.Pass(time.Minute)
		if got := w.Roots(); slices.Contains(got, "stale-node/Node/n1") != c.renamed {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAMachineThatWasEmptiedAndStoppedIsNoAlarm(t *testing.T) {
	for _, emptied := range []bool{true, false} {
		w := ruletest.New()
		if !emptied {
			w.App("db", "n1")
		}
		stopped := []string{"n1", "n2", "n3"}
		for _, name := range stopped {
			w.Edit(name, ruletest.Tainted(watch.ShutdownTaint))
		}
		w.Silence(stopped...)
		w.Pass(2 * time.Hour)
		alarms := slices.ContainsFunc(w.Latest.Findings, func(f *finding.Finding) bool {
			return f.Until.IsZero() && f.Severity != finding.Info
		})
		if alarms == emptied {
			t.Errorf("emptied is %v:%s", emptied, ruletest.List(w.Latest.Findings))
		}
	}
}
