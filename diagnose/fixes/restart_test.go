package fixes_test

import (
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestRestartIsWordedForTheClustersKubectlAndWaitsForEveryPod(t *testing.T) {
	const patch = `{"spec":{"template":{"metadata":{"annotations":` +
		`{"kubectl.kubernetes.io/restartedAt":"2026-01-02T03:00:15Z"}}}}}`
	for minor, verb := range map[int]string{14: "kubectl patch", 15: "kubectl rollout restart"} {
		w := ruletest.New()
		onServer(w, minor)
		plan := offered(t, w, fixes.Restart, agent, patch, "restarts 6 pods")
		if !strings.HasPrefix(plan.Offer.Command, verb) || !plan.Final {
			t.Errorf("on 1.%d: %s, final %v", minor, plan.Offer.Command, plan.Final)
		}
		w.Roll(2)
		w.Replace("n1")
		verifies(t, w, plan.Result, func() { w.ReplaceAll() })
		w.EditAgent(func(d *watch.DaemonSet) { d.OnDelete = true })
		withheld(t, w, fixes.Restart, agent, "where it would restart nothing")
	}
}

func TestARestartIsNotVerifiedWhileThePodsStillCrash(t *testing.T) {
	w := crashing("n1", "n2")
	w.Pass(10 * time.Minute)
	plan := planFor(w, fixes.Restart, agent)
	w.Roll(2)
	w.ReplaceAll()
	w.Replace("n1", ruletest.Crashing)
	verifies(t, w, plan.Result, func() { w.Replace("n1") })
}
