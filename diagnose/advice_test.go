package diagnose_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// GKE admits the system's priority classes only in namespaces that have a quota for them.
const limitedPriorities = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
- name: ResourceQuota
  configuration:
    apiVersion: apiserver.config.k8s.io/v1
    kind: ResourceQuotaConfiguration
    limitedResources:
    - resource: pods
      matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-node-critical]}]
`

func TestThePriorityPatchIsNotAppliedWhereAQuotaForbidsIt(t *testing.T) {
	t.Parallel()
	admission := filepath.Join(t.TempDir(), "admission.yaml")
	if err := os.WriteFile(admission, []byte(limitedPriorities), 0o600); err != nil {
		t.Fatal(err)
	}
	p := lab.Start(t, lab.New, lab.Options{APIFlags: []string{"--admission-control-config-file=" + admission}})
	failures := lab.Failures()
	failures[slices.IndexFunc(failures, func(sc demo.Scenario) bool { return sc.Cause == "node-full" })].Stage(p.Stage)
	w := lab.Watch(t, p.Target(lab.Admin))
	agent := watch.Ref{Kind: watch.KindDaemonSet, Namespace: "full", Name: "agent"}
	var offer finding.Offer
	lab.Await(t, func() error {
		about := new(diagnose.Engine).Diagnose(w.Snapshot(15 * time.Second)).FindingsAbout(agent)
		if len(about) == 0 || about[0].Rule != "node-full" {
			return errors.New("the node is not full yet")
		}
		i := slices.IndexFunc(about[0].Fixes, func(o finding.Offer) bool { return o.ID == fixes.RaisePriority })
		offer = about[0].Fixes[i]
		return nil
	})
	classAfterPasting := func() string {
		t.Log(p.RunShell(offer.Command)) // the DaemonSet shows the result
		return p.Kubectl("get", "daemonset", "agent", "-n", "full", "-o", "jsonpath={.spec.template.spec.priorityClassName}")
	}
	if class := classAfterPasting(); class != "" {
		t.Fatalf("it set the forbidden class %s", class)
	}

	fixer := &apply.Fixer{Config: w.Config, Latest: func() *diagnose.Diagnosis {
		return new(diagnose.Engine).Diagnose(w.Snapshot(15 * time.Second))
	}}
	if _, err := fixer.Plan(t.Context(), offer); err == nil || !strings.Contains(err.Error(), "may not use the class") {
		t.Errorf("the plan says %v", err)
	}

	scope := corev1.ScopedResourceSelectorRequirement{
		ScopeName: corev1.ResourceQuotaScopePriorityClass, Operator: "In", Values: []string{"system-node-critical"},
	}
	p.Check(p.Client.CoreV1().ResourceQuotas("full").Create(t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "critical"},
		Spec: corev1.ResourceQuotaSpec{
			Hard:          corev1.ResourceList{corev1.ResourcePods: resource.MustParse("10")},
			ScopeSelector: &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{scope}},
		},
	}, metav1.CreateOptions{}))
	lab.Await(t, func() error {
		if p.Refuses("full", "trial", func(spec *corev1.PodSpec) { spec.PriorityClassName = scope.Values[0] }, "quota") {
			return errors.New("admission has not seen the quota")
		}
		return nil
	})
	if plan, err := fixer.Plan(t.Context(), offer); err != nil || len(plan.ReasonsToTypeName) > 0 {
		t.Errorf("with a quota, the plan is %+v: %v", plan, err)
	}
	if class := classAfterPasting(); class != scope.Values[0] {
		t.Errorf("with a quota, it set %q", class)
	}
}
