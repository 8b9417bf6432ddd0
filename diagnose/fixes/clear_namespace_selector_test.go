package fixes_test

import (
	"slices"
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
)

func TestClearingTheSelectorAlsoReplacesThePodThatCarriesIt(t *testing.T) {
	w := conflicted()
	w.Neighbour("n2", func(p *watch.Pod) { p.Namespace = "ns" })
	const patch = `{"metadata":{"annotations":{"` + watch.SelectorAnnotation + `":""}}}`
	plan := offered(t, w, fixes.ClearNamespaceSelector, w.Agent.Ref(), patch, "also affects 1 other workload")
	if !slices.Equal(deleted(plan), []string{w.Pods["n1"].UID}) {
		t.Errorf("it deletes %v", deleted(plan))
	}
	verifies(t, w, plan.Result, func() {
		w.Annotate(map[string]string{watch.SelectorAnnotation: ""})
		w.Replace("n1")
	})
}
