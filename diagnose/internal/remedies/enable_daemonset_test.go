package remedies_test

import (
	"testing"

	"kubevitals/diagnose/internal/remedies"
	"kubevitals/diagnose/internal/ruletest"
	"kubevitals/watch"
)

func TestEnableRemovesOnlyOurLabel(t *testing.T) {
	withheld(t, ruletest.New(), remedies.EnableDaemonSet, agent, "for one that runs")
	w := selecting(func(d *watch.DaemonSet) {
		d.Selector = map[string]string{remedies.DisabledLabel: "true", "role": "ingress"}
	})
	first(t, w, remedies.EnableDaemonSet)
	offered(t, w, remedies.EnableDaemonSet, agent,
		`{"spec":{"template":{"spec":{"nodeSelector":{"kubevitals.io/disabled":null}}}}}`, "on 6 nodes")
}
