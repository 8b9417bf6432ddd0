package fixes_test

import (
	"slices"
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestDeleteNodePromisesNoUndoForAManagedMachine(t *testing.T) {
	w := ruletest.New()
	plan := offered(t, w, fixes.DeleteNode, n1, noPatch, "its labels and taints are saved")
	if !slices.Equal(deleted(plan), []string{w.Nodes["n1"].UID}) {
		t.Errorf("it writes %v", plan.Writes)
	}
	w.Edit("n1", func(n *watch.Node) { n.Manager = "Karpenter" })
	offered(t, w, fixes.DeleteNode, n1, noPatch, "Karpenter may then destroy the machine; there is no undo")
}

func TestDeleteNodePromisesNoUndoForAnEtcdMemberThatGoesWithIt(t *testing.T) {
	w := ruletest.New()
	w.Edit("n1", func(n *watch.Node) { n.EtcdRemover = "k3s" })
	offered(t, w, fixes.DeleteNode, n1, noPatch, "k3s then removes its etcd member; there is no undo")
}
