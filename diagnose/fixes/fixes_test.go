package fixes_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

var n1 = watch.NodeRef("n1")

func cluster(w *ruletest.World) *facts.View {
	w.Judge()
	return w.Latest.View()
}

// planFor returns the fix's plan for an object, or nil if the fix is not on offer. It panics if the fix refuses.
func planFor(w *ruletest.World, id string, object watch.Ref) *fixes.Plan {
	v := cluster(w)
	offers := w.Latest.Offers(object)
	i := slices.IndexFunc(offers, func(o finding.Offer) bool { return o.ID == id })
	if i < 0 {
		return nil
	}
	return planOf(v, offers[i], &unstructured.Unstructured{})
}

// planChore returns a chore's plan for n1.
func planChore(t *testing.T, w *ruletest.World, chore fixes.Chore, err error) *fixes.Plan {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	node := w.Nodes["n1"]
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: node.Labels}, Spec: corev1.NodeSpec{Taints: node.Taints},
	})
	if err != nil {
		t.Fatal(err)
	}
	v := cluster(w)
	return planOf(v, chore(v, v.Node("n1")), &unstructured.Unstructured{Object: object})
}

func planOf(v *facts.View, o finding.Offer, subject *unstructured.Unstructured) *fixes.Plan {
	subject.SetKind(o.Subject.Kind)
	subject.SetNamespace(o.Subject.Namespace)
	subject.SetName(o.Subject.Name)
	subject.SetUID(types.UID(o.UID))
	p := &fixes.Plan{
		View: v, Offer: o, Subject: subject, Subjects: []string{o.Subject.Name}, Live: stubLive{o}, OfferPatch: o.Patch,
	}
	fix, _ := fixes.Find(o.ID)
	if err := fix.Plan(p); err != nil {
		panic(err)
	}
	return p
}

// stubLive is a server that holds only the revision which the offer goes to, and accepts every dry run.
type stubLive struct {
	offer finding.Offer
}

func (stubLive) Get(watch.Ref) (*unstructured.Unstructured, error)       { return nil, nil }
func (stubLive) DryRunPod(string, *corev1.Pod) error                     { return nil }
func (stubLive) DryRunTemplate(_ watch.Ref, template map[string]any) any { return template }
func (stubLive) Predecessor(string) *unstructured.Unstructured           { return nil }

func (l stubLive) List(schema.GroupVersionResource, string, metav1.ListOptions) ([]unstructured.Unstructured, error) {
	revision := unstructured.Unstructured{Object: map[string]any{"revision": l.offer.Revision}}
	revision.SetOwnerReferences([]metav1.OwnerReference{{UID: types.UID(l.offer.UID), Controller: new(true)}})
	err := unstructured.SetNestedField(revision.Object, "earlier", "data", "spec", "template", "metadata", "name")
	return []unstructured.Unstructured{revision}, err
}

// deleted lists the UIDs of the objects that a plan deletes.
func deleted(p *fixes.Plan) []string {
	var uids []string
	for _, write := range p.Writes {
		if deletion, ok := write.(fixes.Delete); ok {
			uids = append(uids, deletion.UID)
		}
	}
	return uids
}

// offered demands an offer with this merge patch, whose plan says that.
func offered(t *testing.T, w *ruletest.World, id string, object watch.Ref, patch, says string) *fixes.Plan {
	t.Helper()
	plan := planFor(w, id, object)
	if plan == nil {
		t.Fatalf("%s is not offered for %s; the findings are%s", id, object, ruletest.List(w.Latest.Findings))
	}
	if got, _ := json.Marshal(plan.Offer.Patch); string(got) != patch {
		t.Errorf("the patch is %s, want %s", got, patch)
	}
	if words := strings.Join(append(plan.Effects, plan.Offer.Cost), "\n"); !strings.Contains(words, says) {
		t.Errorf("the plan lacks %q:\n%s", says, words)
	}
	return plan
}

const noPatch = "null"

func withheld(t *testing.T, w *ruletest.World, id string, object watch.Ref, when string) {
	t.Helper()
	if planFor(w, id, object) != nil {
		t.Errorf("%s is offered %s; the findings are%s", id, when, ruletest.List(w.Latest.Findings))
	}
}

// verifies demands that a plan's result is reached after the change, and not before.
func verifies(t *testing.T, w *ruletest.World, result fixes.Result, change func()) {
	t.Helper()
	if kept, figures := result(cluster(w)); kept {
		t.Errorf("before any change, it is verified: %s", figures)
	}
	change()
	w.Pass(5 * time.Second)
	if kept, figures := result(cluster(w)); !kept {
		t.Errorf("after the change, it is not verified: %s", figures)
	}
}

// conflicted is a world whose namespace adds type=user, which only n1 lacks.
func conflicted() *ruletest.World {
	w := ruletest.New()
	for name := range w.Nodes {
		if name != "n1" {
			w.Edit(name, ruletest.Labelled("type", "user"))
		}
	}
	w.Annotate(map[string]string{watch.SelectorAnnotation: "type=user"})
	w.Replace("n1", ruletest.Selecting("type", "user"), ruletest.Unschedulable)
	w.Pass(time.Minute)
	return w
}

// crashing is a world in which the agent's pods on these nodes crash.
func crashing(nodes ...string) *ruletest.World {
	w := ruletest.New()
	for _, node := range nodes {
		w.Update(node, ruletest.Container(watch.Container{
			Name: "agent", Waiting: "CrashLoopBackOff", Restarts: 5, Exit: "Error", ExitCode: 1, ExitedAt: w.Now,
		}))
	}
	w.Pass(time.Minute)
	return w
}

func TestEveryFixIsDescribedAndTested(t *testing.T) {
	for _, r := range fixes.All() {
		helpsWithoutOffer := r.Helps != 0 && r.For == nil
		if r.Plan == nil || len(r.Rights) == 0 || helpsWithoutOffer {
			t.Errorf("%s needs a Plan, Rights and, if it Helps, For", r.ID)
		}
		if _, err := os.Stat(strings.ReplaceAll(r.ID, "-", "_") + "_test.go"); err != nil {
			t.Errorf("%s has no test beside it: %v", r.ID, err)
		}
	}
}

var agent = watch.Ref{Kind: watch.KindDaemonSet, Namespace: "ns", Name: "agent"}

// badRollout is a world in which revision 2 has replaced the pod of n1, which crashes.
func badRollout() *ruletest.World {
	w := ruletest.New()
	w.Revise(2)
	w.Replace("n1", ruletest.Crashing)
	w.Pass(time.Minute)
	return w
}

// first demands that the worst finding's first fix is that one.
func first(t *testing.T, w *ruletest.World, id string) {
	t.Helper()
	w.Judge()
	if all := w.Latest.Findings; len(all) == 0 || len(all[0].Fixes) == 0 || all[0].Fixes[0].ID != id {
		t.Errorf("%s does not come first for%s", id, ruletest.List(all))
	}
}

func guarded(t *testing.T, plan *fixes.Plan, says string) {
	t.Helper()
	if got := strings.Join(plan.Guards, "\n"); (got == "") != (says == "") || !strings.Contains(got, says) {
		t.Errorf("%s has the guards %q, want %q", plan.Offer.ID, got, says)
	}
}

func onServer(w *ruletest.World, minor int) {
	w.Observe(watch.Observation{Server: &watch.Server{Minor: minor}})
}

func hasEffect(t *testing.T, plan *fixes.Plan, says string) {
	t.Helper()
	if effects := strings.Join(plan.Effects, "\n"); !strings.Contains(effects, says) {
		t.Errorf("the plan lacks %q:\n%s", says, effects)
	}
}
