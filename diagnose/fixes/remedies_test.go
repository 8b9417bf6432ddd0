package fixes_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

var n1 = watch.NodeRef("n1")

func cluster(w *ruletest.World) fixes.Cluster {
	w.Judge()
	return fixes.Cluster{Snapshot: w.Latest.Snapshot, Table: w.Latest.Table}
}

// draft returns the remedy's plan for an object, or nil if it is not on offer.
func draft(w *ruletest.World, id string, object watch.Ref) *fixes.Draft {
	d := &fixes.Draft{Cluster: cluster(w), Subjects: []string{object.Name}}
	offers := w.Latest.Offers(object)
	i := slices.IndexFunc(offers, func(o finding.Offer) bool { return o.ID == id })
	if i < 0 {
		return nil
	}
	remedy, _ := fixes.Find(id)
	d.Offer = offers[i]
	remedy.Plan(d)
	return d
}

// offered demands an offer with this merge patch, whose plan says that.
func offered(t *testing.T, w *ruletest.World, id string, object watch.Ref, patch, says string) *fixes.Draft {
	t.Helper()
	d := draft(w, id, object)
	if d == nil {
		t.Fatalf("%s is not offered for %s; the findings are%s", id, object, ruletest.List(w.Latest.Findings))
	}
	if got, _ := json.Marshal(d.Offer.Patch); string(got) != patch {
		t.Errorf("the patch is %s, want %s", got, patch)
	}
	if words := strings.Join(append(d.Effects, d.Offer.Cost), "\n"); !strings.Contains(words, says) {
		t.Errorf("the plan lacks %q:\n%s", says, words)
	}
	return d
}

const noPatch = "null"

func withheld(t *testing.T, w *ruletest.World, id string, object watch.Ref, when string) {
	t.Helper()
	if draft(w, id, object) != nil {
		t.Errorf("%s is offered %s; the findings are%s", id, when, ruletest.List(w.Latest.Findings))
	}
}

// verifies demands that the plan's promise is kept after the change, and not before.
func verifies(t *testing.T, w *ruletest.World, d *fixes.Draft, change func()) {
	t.Helper()
	if kept, figures := d.Result(cluster(w)); kept {
		t.Errorf("before any change, it is verified: %s", figures)
	}
	change()
	w.Pass(5 * time.Second)
	if kept, figures := d.Result(cluster(w)); !kept {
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

func TestEveryRemedyIsDescribedAndTested(t *testing.T) {
	for _, r := range fixes.All() {
		if r.Plan == nil || len(r.Rights) == 0 || r.Helps != 0 && r.For == nil {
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
	if all := w.Latest.Findings; len(all) == 0 || len(all[0].Remedies) == 0 || all[0].Remedies[0].ID != id {
		t.Errorf("%s does not come first for%s", id, ruletest.List(all))
	}
}

func guarded(t *testing.T, d *fixes.Draft, says string) {
	t.Helper()
	if got := strings.Join(d.Guards, "\n"); (got == "") != (says == "") || !strings.Contains(got, says) {
		t.Errorf("%s has the guards %q, want %q", d.Offer.ID, got, says)
	}
}

func onServer(w *ruletest.World, minor int) {
	w.See(watch.Observation{Server: &watch.Server{Minor: minor}})
}
