package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestDisablingTheNetworkPluginNeedsItsName(t *testing.T) {
	const patch = `{"spec":{"template":{"spec":{"nodeSelector":{"kubevitals.io/disabled":"true"}}}}}`
	for _, network := range []bool{false, true} {
		w := ruletest.New()
		w.Roll(1, func(d *watch.DaemonSet) { d.InstallsCNI = network })
		plan := offered(t, w, fixes.DisableDaemonSet, w.Agent.Ref(), patch, "deletes all 6 pods at once")
		if guarded := len(plan.Guards) > 0; guarded != network {
			t.Errorf("installing a network plugin is %v, and the guards are %v", network, plan.Guards)
		}
		w.Roll(2, func(d *watch.DaemonSet) { d.Selector = map[string]string{fixes.DisabledLabel: "true"} })
		withheld(t, w, fixes.DisableDaemonSet, w.Agent.Ref(), "twice")
	}
}
