package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestEnableRemovesOnlyOurLabel(t *testing.T) {
	withheld(t, ruletest.New(), fixes.EnableDaemonSet, agent, "for one that runs")
	w := selecting(func(d *watch.DaemonSet) {
		d.Selector = map[string]string{fixes.DisabledLabel: "true", "role": "ingress"}
	})
	first(t, w, fixes.EnableDaemonSet)
	offered(t, w, fixes.EnableDaemonSet, agent,
		`{"spec":{"template":{"spec":{"nodeSelector":{"kubevitals.io/disabled":null}}}}}`, "on 6 nodes")
}
