package foresee_test

import (
	"fmt"
	"strings"
	"testing"

	"kubevitals/diagnose/foresee"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
	"kubevitals/watch/proposal"
	"kubevitals/watch/source"
)

// These tests are of a dump, with no server to ask. Those of package apply hold the forecast to a real cluster.

func agentWith(podSpec string) string {
	return `{"apiVersion": "apps/v1", "kind": "DaemonSet",
  "metadata": {"name": "agent", "namespace": "ns", "uid": "agent"},
  "spec": {"template": {"spec": {` + podSpec + `"containers": [{"name": "main", "image": "agent"}]}}}}`
}

func check(t *testing.T, w *ruletest.World, manifest, want string) {
	t.Helper()
	manifests, err := proposal.Read(proposal.Sources{Paths: []string{"-"}, Stdin: strings.NewReader(manifest)})
	if err != nil {
		t.Fatal(err)
	}
	w.Judge()
	forecast := foresee.Predict(w.Latest.View(), foresee.NewChange(w.Latest.Snapshot, manifests))
	got := fmt.Sprint(forecast.Verdict(), forecast.Problems, forecast.Unchecked)
	for _, d := range forecast.DaemonSets {
		got += fmt.Sprint(d.Summary(), d.Problems)
	}
	if !strings.Contains(got, want) {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestATaintThatBecomesNoExecuteEvicts(t *testing.T) {
	w := ruletest.New()
	w.App("db", "n1")
	w.Edit("n1", ruletest.Tainted("team"))
	const node = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"},
  "spec": {"taints": [{"key": "team", "effect": %q}]}}`
	check(t, w, fmt.Sprintf(node, "NoSchedule"), "it changes no DaemonSet")
	check(t, w, fmt.Sprintf(node, "NoExecute"), "would evict from n1, whatever their budgets: apps/db-n1")
}

func TestAFieldThatIsLeftOutChangesTheTemplate(t *testing.T) {
	w := ruletest.New()
	w.Edit("n1", ruletest.Tainted("team"))
	tolerant := agentWith(`"tolerations": [{"operator": "Exists"}],`)
	w.SetObjectJSON(source.Named(watch.DaemonSets), tolerant)
	check(t, w, tolerant, "would run on 6 of 6 nodes[]")
	check(t, w, agentWith(""), "would run on 5 of 6 nodes; loses 1; restarts 5")
}

func TestALabelsOldAndNewNameTogetherAreNoTypo(t *testing.T) {
	w := ruletest.New()
	w.Edit("n1", ruletest.Labelled("node-role.kubernetes.io/control-plane", ""))
	onRoles := func(roles ...string) string {
		var terms []string
		for _, role := range roles {
			terms = append(terms, `{"matchExpressions": [{"key": "node-role.kubernetes.io/`+role+`", "operator": "Exists"}]}`)
		}
		return agentWith(`"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
  {"nodeSelectorTerms": [` + strings.Join(terms, ",") + `]}}},`)
	}
	check(t, w, onRoles("master"), "did you mean node-role.kubernetes.io/control-plane")
	check(t, w, onRoles("master", "control-plane"), "no problem foreseen")
}

func TestAStricterNamespaceIsNotApprovedUnseen(t *testing.T) {
	const namespace = `{"apiVersion": "v1", "kind": "Namespace",
  "metadata": {"name": "ns", "labels": {"pod-security.kubernetes.io/enforce": %q}}}`
	check(t, ruletest.New(), fmt.Sprintf(namespace, "privileged"), "it changes no DaemonSet")
	check(t, ruletest.New(), fmt.Sprintf(namespace, "restricted"), "too little to tell")
}
