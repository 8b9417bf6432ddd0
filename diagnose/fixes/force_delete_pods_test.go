package fixes_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestForceDeleteStandsInForOutOfServiceOnOldServers(t *testing.T) {
	w := ruletest.New()
	old := w.App("db", "n1", ruletest.Stateful)
	w.Silence("n1")
	withheld(t, w, fixes.ForceDeletePods, n1, "where the taint works")
	onServer(w, 23)
	first(t, w, fixes.ForceDeletePods)
	plan := offered(t, w, fixes.ForceDeletePods, n1, noPatch, "StatefulSet apps/db (no ready pod left)")
	guarded(t, plan, "powered off")
	w.Evict(old)
	verifies(t, w, plan.Recovery, func() { w.App("db", "n2", ruletest.Stateful) })
}

func TestASaferFixIsNeverHarderToConfirmThanDeletingTheNode(t *testing.T) {
	kinds := []func(*watch.Pod){
		ruletest.Running, ruletest.Stateful, ruletest.Terminating, func(p *watch.Pod) { p.OwnerKind = "" },
		func(p *watch.Pod) { p.Details.Claims = []string{"shared"} },
	}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := ruletest.New()
		onServer(w, 20+random.IntN(12))
		for i := range random.IntN(3) {
			w.App(fmt.Sprint("app", i), "n1", kinds[random.IntN(len(kinds))])
		}
		w.Silence("n1")
		if random.IntN(3) == 0 {
			w.Edit("n1", ruletest.Tainted("node.cloudprovider.kubernetes.io/shutdown"))
		}
		worst := planFor(w, fixes.DeleteNode, n1).Guards
		for _, id := range []string{fixes.ReschedulePods, fixes.OutOfService, fixes.ForceDeletePods} {
			if plan := planFor(w, id, n1); plan != nil && len(plan.Guards) > len(worst) {
				t.Errorf("seed %d: %s asks %q, and delete-node only %q", seed, id, plan.Guards, worst)
			}
		}
	}
}

func TestAPodThatToleratesTheTaintGetsAFixThatFreesIt(t *testing.T) {
	for want, toleration := range map[string]corev1.Toleration{
		fixes.OutOfService:    {Key: "dedicated", Operator: corev1.TolerationOpExists},
		fixes.ForceDeletePods: {Effect: corev1.TaintEffectNoExecute, Operator: corev1.TolerationOpExists},
		fixes.DeleteNode:      {Operator: corev1.TolerationOpExists},
	} {
		w := ruletest.New()
		w.App("db", "n1", ruletest.Stateful, func(p *watch.Pod) {
			p.Constraints = &watch.Constraints{Tolerations: []corev1.Toleration{toleration}}
		})
		w.Silence("n1")
		first(t, w, want)
	}
}
