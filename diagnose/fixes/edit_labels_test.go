package fixes_test

import (
	"strings"
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func planLabels(t *testing.T, w *ruletest.World, edits ...string) *fixes.Plan {
	t.Helper()
	chore, err := fixes.LabelChore(edits)
	return planChore(t, w, chore, err)
}

func TestALabelsPlanSaysWhatItDoesToDaemonSets(t *testing.T) {
	w := ruletest.New()
	w.EditAgent(func(d *watch.DaemonSet) { d.Selector = map[string]string{"role": "ingress"} })
	hasEffect(t, planLabels(t, w, "team=payments"), "no pod starts or stops")
	hasEffect(t, planLabels(t, w, "role=web"), "DaemonSet ns/agent is deleted there at once")
	removal := planLabels(t, w, "role-")
	hasEffect(t, removal, "DaemonSet ns/agent is deleted there at once")
	guarded(t, removal, "")
	verifies(t, w, removal.Result, func() {
		w.Edit("n1", func(n *watch.Node) { delete(n.Labels, "role") })
		w.DeletePod("n1")
	})
	hasEffect(t, planLabels(t, w, "role=ingress"), "DaemonSet ns/agent starts there")
}

func TestALabelThatTakesTheNetworkPluginAwayNeedsTheName(t *testing.T) {
	w := ruletest.New()
	w.EditAgent(func(d *watch.DaemonSet) {
		ruletest.NetworkPlugin(d)
		d.Selector = map[string]string{"role": "ingress"}
	})
	guarded(t, planLabels(t, w, "role-"), "may not work without DaemonSet ns/agent")
	guarded(t, planLabels(t, w, "team=payments"), "")
}

func TestALabelThatIsAlreadySoWritesNothing(t *testing.T) {
	if plan := planLabels(t, ruletest.New(), "role=ingress", "absent-"); len(plan.Writes) > 0 {
		t.Errorf("it writes %v", plan.Writes)
	}
}

func TestMistypedLabelsAreRefused(t *testing.T) {
	for edit, says := range map[string]string{
		"team": "neither key=value nor key-", "--all=x": "no valid key", "=x": "no valid key", "a=b c": "no valid value",
	} {
		if _, err := fixes.LabelChore([]string{edit}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gives %v", edit, err)
		}
	}
}

func TestRemovingALabelOfKubernetesNeedsTheName(t *testing.T) {
	for key, guard := range map[string]string{"rack": "", "topology.kubernetes.io/zone": "volumes, controllers"} {
		w := ruletest.New()
		w.Edit("n1", func(n *watch.Node) { n.Labels[key] = "a" })
		chore, err := fixes.LabelChore([]string{key + "-"})
		guarded(t, planChore(t, w, chore, err), guard)
	}
}
