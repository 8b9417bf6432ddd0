package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
)

func TestDeletePodsTakesOnlyTheStuckOnes(t *testing.T) {
	w := crashing("n1")
	d := offered(t, w, fixes.DeletePods, w.Agent.Ref(), noPatch, "the controller makes new ones")
	if len(d.Delete) != 1 || d.Delete[0].Node != "n1" {
		t.Errorf("it deletes %v", d.Delete)
	}
	verifies(t, w, d, func() { w.Replace("n1") })
	withheld(t, w, fixes.DeletePods, w.Agent.Ref(), "when all pods are well")

	d = offered(t, w, fixes.DeletePods, w.Pods["n2"].Ref(), noPatch, "its containers are stopped")
	if d.Operation != fixes.RemovePod || d.Offer.UID != w.Pods["n2"].UID {
		t.Errorf("for one pod, the plan is %+v", d)
	}
}
