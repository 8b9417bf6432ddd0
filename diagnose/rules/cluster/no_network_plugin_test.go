package cluster_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestNoNetworkPlugin(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "no-network-plugin", "no network plugin is installed",
		func(w *ruletest.World, sick bool) {
			w.EditAgent(func(d *watch.DaemonSet) { d.HostNetwork = true })
			if !sick {
				w.Join("new", w.WithCondition("Ready", "False", ruletest.NoCNI))
				w.Replace("new")
			}
			for name := range w.Nodes {
				if w.Update(name, func(p *watch.Pod) { p.HostNetwork = true }); sick && name != "n1" {
					w.Silent[name] = true
					w.Remove(name)
				} else if sick {
					w.Condition(name, "Ready", "False", ruletest.NoCNI)
				}
			}
			w.Pass(ruletest.Pick(sick, 20*time.Minute, 4*time.Minute))
		}, ruletest.Want{Sick: []string{"critical no-network-plugin cluster", "  critical node-not-ready n1"}})
}

func TestAPluginThatMayNotRunOnANodeIsNamed(t *testing.T) {
	w := ruletest.New()
	w.EditAgent(ruletest.NetworkPlugin)
	w.Join("gpu", w.WithCondition("Ready", "False", ruletest.NoCNI), ruletest.Tainted("gpu"))
	w.Pass(6 * time.Minute)
	w.CheckOnlyRoot(t, "no-network-plugin", "ns/agent does not run there: it does not tolerate the taint gpu")
}

func TestANetworkThatIsBuiltInIsNotMissing(t *testing.T) {
	w := ruletest.New()
	for name := range w.Nodes {
		w.Condition(name, "Ready", "False", ruletest.NoCNI)
	}
	w.Pass(20 * time.Minute)
	w.CheckOnlyRoot(t, "node-not-ready", "NotReady")
}
