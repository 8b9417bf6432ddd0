package diagnose

import (
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/watch"
)

func TestSelectorConflict(t *testing.T) {
	tellTwice(t, "selector-conflict", "its namespace adds type=user, which 1 target node lacks: n1", func(w *world, sick bool) {
		for name := range w.pods {
			w.edit(name, labelled("type", pick(sick && name == "n1", "infra", "user")))
		}
		w.annotate(map[string]string{watch.OpenShiftSelectorAnnotation: "type=user"})
		w.replace("n1", selecting("type", "user"), unschedulable)
	})
}

func TestWhereAnAddedSelectorComesFrom(t *testing.T) {
	const upstream, openShift = watch.SelectorAnnotation, watch.OpenShiftSelectorAnnotation
	for _, c := range []struct {
		annotations  map[string]string
		says, remedy string
	}{
		{map[string]string{upstream: "type=user", openShift: "type=other"}, "its namespace adds type=user", NarrowSelector},
		{nil, "the cluster default adds type=user", NarrowSelector},
		{map[string]string{upstream: "", openShift: "type=user"}, "no longer has", DeletePods},
	} {
		w := newWorld()
		w.annotate(c.annotations)
		w.replace("n1", selecting("type", "user"), unschedulable)
		for _, name := range []string{"n2", "n3", "n4", "n5", "n6"} {
			w.edit(name, labelled("type", "user"))
		}
		w.pass(time.Second)
		if f := w.latest.Findings[0]; !strings.Contains(f.Summary, c.says) || f.Remedies[0].ID != c.remedy || (f.Confidence == Certain) != (c.annotations != nil) {
			t.Errorf("%v: got %s, %s, %s", c.annotations, f.Summary, f.Confidence, f.Remedies[0].ID)
		}
	}
}

func TestAVendorControllerThatOnlyShrinksDesired(t *testing.T) {
	w := newWorld()
	w.annotate(map[string]string{watch.OpenShiftSelectorAnnotation: "role=ingress"})
	w.join("infra", labelled("role", "infra"))
	w.pass(time.Minute)
	if f := w.latest.Findings[0]; f.Rule != "selector-conflict" || f.Severity != Warning || !slices.Equal(f.Nodes, []string{"infra"}) {
		t.Errorf("got%s", list(w.latest.Findings))
	}
}

func TestFixesCoverNodesWhosePodsPredateTheSelector(t *testing.T) {
	w := newWorld()
	for _, name := range []string{"n4", "n5", "n6"} {
		w.edit(name, labelled("type", "user"))
	}
	w.annotate(map[string]string{watch.SelectorAnnotation: "type=user"})
	covers := func(id string) {
		t.Helper()
		w.pass(time.Second)
		offers := w.latest.Offers(w.agent.Ref())
		if i := slices.IndexFunc(offers, func(o Offer) bool { return o.ID == id }); i < 0 || !slices.Equal(offers[i].Nodes, []string{"n1", "n2", "n3"}) {
			t.Errorf("no %s for n1 to n3 in %+v", id, offers)
		}
	}
	covers(ClearNamespaceSelector)
	covers(LabelNodes)
	w.replace("n1", selecting("type", "user"), unschedulable)
	covers(LabelNodes)
	covers(ExcludeNodes)
}
