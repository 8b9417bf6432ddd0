package fixes_test

import (
	"slices"
	"testing"

	"kubevitals/diagnose/fixes"
)

func TestDeletePodsTakesOnlyTheStuckOnes(t *testing.T) {
	w := crashing("n1")
	plan := offered(t, w, fixes.DeletePods, w.Agent.Ref(), noPatch, "the controller makes new ones")
	if !slices.Equal(deleted(plan), []string{w.Pods["n1"].UID}) {
		t.Errorf("it deletes %v", deleted(plan))
	}
	verifies(t, w, plan.Result, func() { w.Replace("n1") })
	withheld(t, w, fixes.DeletePods, w.Agent.Ref(), "when all pods are well")

	plan = offered(t, w, fixes.DeletePods, w.Pods["n2"].Ref(), noPatch, "its containers are stopped")
	if !slices.Equal(deleted(plan), []string{w.Pods["n2"].UID}) {
		t.Errorf("for one pod, the plan is %+v", plan)
	}
}
