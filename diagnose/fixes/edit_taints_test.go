package fixes_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func planTaints(t *testing.T, w *ruletest.World, edits ...string) *fixes.Plan {
	t.Helper()
	chore, err := fixes.TaintChore(edits)
	return planChore(t, w, chore, err)
}

func dedicatedTo(value string) func(*watch.Node) {
	return func(n *watch.Node) {
		n.Taints = []corev1.Taint{{Key: "dedicated", Value: value, Effect: corev1.TaintEffectNoSchedule}}
	}
}

func TestOnlyATaintThatEvictsNeedsTheName(t *testing.T) {
	w := ruletest.New()
	w.App("web", "n1")
	keepsOff := planTaints(t, w, "dedicated=gpu:NoSchedule")
	guarded(t, keepsOff, "")
	hasEffect(t, keepsOff, "DaemonSet ns/agent keeps its pod there, but no new one can start")
	evicts := planTaints(t, w, "dedicated=gpu:NoExecute")
	guarded(t, evicts, "evicts pods, whatever their budgets")
	hasEffect(t, evicts, "DaemonSet ns/agent is deleted there at once")
	hasEffect(t, evicts, "evicts ")
}

func TestATolerationThatRunsOutSparesNoPod(t *testing.T) {
	for seconds, guard := range map[*int64]string{nil: "", new(int64(60)): "it evicts pods"} {
		w := ruletest.New()
		w.App("web", "n1", func(p *watch.Pod) {
			toleration := corev1.Toleration{Key: "repair", Operator: corev1.TolerationOpExists, TolerationSeconds: seconds}
			p.Constraints = &watch.Constraints{Tolerations: []corev1.Toleration{toleration}}
		})
		guarded(t, planTaints(t, w, "repair:NoExecute"), guard)
	}
}

func TestATaintIsVerifiedByItsValue(t *testing.T) {
	w := ruletest.New()
	w.Edit("n1", dedicatedTo("db"))
	verifies(t, w, planTaints(t, w, "dedicated=gpu:NoSchedule").Result, func() { w.Edit("n1", dedicatedTo("gpu")) })
	exchange := planTaints(t, w, "dedicated-", "other:NoSchedule")
	hasEffect(t, exchange, "pods that do not tolerate dedicated=gpu:NoSchedule may land there")
	verifies(t, w, exchange.Result, func() {
		w.Edit("n1", func(n *watch.Node) { n.Taints = []corev1.Taint{{Key: "other", Effect: corev1.TaintEffectNoSchedule}} })
	})
}

func TestRemovingAControllersTaintNeedsTheName(t *testing.T) {
	w := ruletest.New()
	w.Edit("n1", ruletest.Tainted(corev1.TaintNodeDiskPressure))
	guarded(t, planTaints(t, w, corev1.TaintNodeDiskPressure+"-"), "a controller may put it back")
}

func TestMistypedTaintsAreRefused(t *testing.T) {
	for edit, says := range map[string]string{
		"dedicated=gpu":                             "must end in :NoSchedule",
		"dedicated=gpu:NoSchedle":                   "NoSchedule?",
		"--all:NoSchedule":                          "no valid key",
		corev1.TaintNodeOutOfService + ":NoExecute": "first checks that the machine is off",
	} {
		if _, err := fixes.TaintChore([]string{edit}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gives %v", edit, err)
		}
	}
}
