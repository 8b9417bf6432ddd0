package daemonset_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestSelectorConflict(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "selector-conflict",
		"its namespace adds type=user, which 1 target node lacks: n1", func(w *ruletest.World, sick bool) {
			for name := range w.Pods {
				w.Edit(name, ruletest.Labelled("type", ruletest.Pick(sick && name == "n1", "infra", "user")))
			}
			w.Annotate(map[string]string{watch.OpenShiftSelectorAnnotation: "type=user"})
			w.Replace("n1", ruletest.Selecting("type", "user"), ruletest.Unschedulable)
		}, ruletest.Want{Sick: []string{
			"critical selector-conflict ns/agent",
			"  warning daemonset-short ns/agent",
		}})
}

func TestWhereAnAddedSelectorComesFrom(t *testing.T) {
	const upstream, openShift = watch.SelectorAnnotation, watch.OpenShiftSelectorAnnotation
	for _, c := range []struct {
		annotations  map[string]string
		says, remedy string
	}{
		{
			map[string]string{upstream: "type=user", openShift: "type=other"},
			"its namespace adds type=user", fixes.NarrowSelector,
		},
		{nil, "the cluster default adds type=user", fixes.NarrowSelector},
		{map[string]string{upstream: "", openShift: "type=user"}, "no longer has", fixes.DeletePods},
	} {
		w := ruletest.New()
		w.Annotate(c.annotations)
		w.Replace("n1", ruletest.Selecting("type", "user"), ruletest.Unschedulable)
		for _, name := range []string{"n2", "n3", "n4", "n5", "n6"} {
			w.Edit(name, ruletest.Labelled("type", "user"))
		}
		w.Pass(time.Second)
		if f := w.Latest.Findings[0]; !strings.Contains(f.Summary, c.says) || f.Fixes[0].ID != c.remedy ||
			(f.Confidence == finding.Certain) != (c.annotations != nil) {
			t.Errorf("%v: got %s, %s, %s", c.annotations, f.Summary, f.Confidence, f.Fixes[0].ID)
		}
	}
}

func TestAVendorControllerThatOnlyShrinksDesired(t *testing.T) {
	w := ruletest.New()
	w.Annotate(map[string]string{watch.OpenShiftSelectorAnnotation: "role=ingress"})
	w.Join("infra", ruletest.Labelled("role", "infra"))
	w.Pass(time.Minute)
	if f := w.Latest.Findings[0]; f.Rule != "selector-conflict" || f.Severity != finding.Warning ||
		!slices.Equal(f.Nodes, []string{"infra"}) {
		t.Errorf("got%s", ruletest.List(w.Latest.Findings))
	}
}

func TestFixesCoverNodesWhosePodsPredateTheSelector(t *testing.T) {
	w := ruletest.New()
	for _, name := range []string{"n4", "n5", "n6"} {
		w.Edit(name, ruletest.Labelled("type", "user"))
	}
	w.Annotate(map[string]string{watch.SelectorAnnotation: "type=user"})
	covers := func(id string) {
		t.Helper()
		w.Pass(time.Second)
		offers := w.Latest.Offers(w.Agent.Ref())
		if i := slices.IndexFunc(offers, func(o finding.Offer) bool { return o.ID == id }); i < 0 ||
			!slices.Equal(offers[i].Nodes, []string{"n1", "n2", "n3"}) {
			t.Errorf("no %s for n1 to n3 in %+v", id, offers)
		}
	}
	covers(fixes.ClearNamespaceSelector)
	covers(fixes.LabelNodes)
	w.Replace("n1", ruletest.Selecting("type", "user"), ruletest.Unschedulable)
	covers(fixes.LabelNodes)
	covers(fixes.ExcludeNodes)
}
