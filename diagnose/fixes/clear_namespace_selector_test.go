package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
)

func TestClearingTheSelectorAlsoReplacesThePodThatCarriesIt(t *testing.T) {
	w := conflicted()
	w.Neighbour("n2", func(p *watch.Pod) { p.Namespace = "ns" })
	const patch = `{"metadata":{"annotations":{"` + watch.SelectorAnnotation + `":""}}}`
	d := offered(t, w, fixes.ClearNamespaceSelector, w.Agent.Ref(), patch, "also affects 1 other workload")
	if len(d.Delete) != 1 || d.Delete[0].Node != "n1" {
		t.Errorf("it deletes %v", d.Delete)
	}
	verifies(t, w, d, func() {
		w.Annotate(map[string]string{watch.SelectorAnnotation: ""})
		w.Replace("n1")
	})
}
