package apply

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

// quietNode starts one node and silences it.
func (b *bench) quietNode() (*fakenode.Kubelet, finding.Offer) {
	k := b.cluster.Pool(b.pool, 1)[0]
	k.Stall()
	return k, b.awaitOffer(b.node("1"), "node-silent", fixes.DeleteNode)
}

func TestDeleteNodeOfAManagedMachineHasNoUndo(t *testing.T) {
	p := newPool(t, "managed")
	b := newBench(t, p, demo.Scenario{})
	p.Pool(b.pool, 1, func(_ int, n *corev1.Node) {
		n.Annotations = map[string]string{"cluster.x-k8s.io/machine": "m"}
	})[0].Die()
	offer := b.awaitOffer(b.node("1"), "node-silent", fixes.DeleteNode)
	plan := b.plan(offer)
	if !strings.Contains(offer.Cost, "destroy") ||
		!strings.Contains(fmt.Sprint(plan.ReasonsToTypeName), "Cluster API manages") ||
		!strings.HasPrefix(plan.Reversal, "no") {
		t.Errorf("it costs %q, with the guards %q and the undo %q", offer.Cost, plan.ReasonsToTypeName, plan.Reversal)
	}
	out := b.apply(plan, "Verified")
	if _, err := b.Undo(t.Context(), ""); out.Undoable || err == nil ||
		!strings.Contains(err.Error(), "may have destroyed") {
		t.Errorf("undoable is %v, and undo says %v", out.Undoable, err)
	}
}

// dedicateOldNode gives a renamed machine's old Node a zone, and a taint as a person would set.
// It first waits for the controller to lift a new node's taint, since an old controller would lift ours with it.
func (b *bench) dedicateOldNode() {
	b.awaitNodes(1)
	b.cluster.Patch("kubectl", b.node("1"), `{"metadata":{"labels":{"topology.kubernetes.io/zone":"a"}},`+
		`"spec":{"taints":[{"key":"dedicated","value":"pay","effect":"NoSchedule"}]}}`)
}

func TestUndoOfDeleteNodeRecreatesIt(t *testing.T) {
	p := newPool(t, "renamed")
	b := newBench(t, p, demo.RenamedMachine)
	b.dedicateOldNode()
	offer := b.awaitOffer(b.node("1"), "stale-node", fixes.DeleteNode)
	b.apply(b.plan(offer), "Verified: renamed-1 is gone")
	b.undo()
	if again := p.Kubelet("renamed-1").StoredNode(); again == nil || again.Labels["team"] != "payments" ||
		string(again.UID) == offer.UID {
		t.Fatalf("undo made %v", again)
	}
	lab.Await(t, func() error {
		offer = b.awaitOffer(b.node("1"), "", fixes.DeleteNode)
		if offer.UID != string(p.Kubelet("renamed-1").StoredNode().UID) {
			return errors.New("the new Node has not been seen")
		}
		return nil
	})
}

func TestRestoreNodeCopiesOnlyWhatPeopleSet(t *testing.T) {
	p := newPool(t, "new-node")
	b := newBench(t, p, demo.RenamedMachine)
	b.dedicateOldNode()
	b.apply(b.plan(b.awaitOffer(b.node("1"), "stale-node", fixes.DeleteNode)), "Verified")
	restore := b.awaitOffer(b.node("new"), "", fixes.RestoreNode)
	if back := b.ReturnedNodes(b.Latest()); len(back) != 1 ||
		!slices.Equal(back[0].Lacks, []string{"team=payments", "the taint dedicated"}) {
		t.Errorf("returned: %+v", back)
	}
	b.apply(b.plan(restore), "Verified")
	newNode := p.Kubelet("new-node-new").StoredNode()
	if newNode.Labels["team"] != "payments" || newNode.Annotations["rack"] != "b12" || len(newNode.Spec.Taints) != 1 ||
		newNode.Spec.Taints[0].Key != "dedicated" ||
		newNode.Labels[corev1.LabelHostname] != "new-node-new" || newNode.Labels[corev1.LabelTopologyZone] != "" ||
		len(b.ReturnedNodes(b.Latest())) > 0 {
		t.Errorf("restored %v, %v, %v", newNode.Labels, newNode.Annotations, newNode.Spec.Taints)
	}
	b.undo()
	newNode = p.Kubelet("new-node-new").StoredNode()
	if newNode.Labels["team"] != "" || len(newNode.Spec.Taints) > 0 {
		t.Errorf("undo left %v, %v", newNode.Labels, newNode.Spec.Taints)
	}
}

func TestDeleteNodeIsRefusedIfTheNodeComesBack(t *testing.T) {
	p := newPool(t, "returns")
	b := newBench(t, p, demo.Scenario{})
	k, offer := b.quietNode()
	plan := b.plan(offer)
	if out := b.applyOnce(t.Context(), plan, false, nil); !strings.Contains(out.Text, "many nodes are silent") {
		t.Errorf("without the name: %s", out.Text)
	}
	k.Resume()
	b.apply(plan, "nothing was changed")
	if k.StoredNode() == nil {
		t.Error("a node that came back was deleted")
	}
}

func TestDeleteNodeSparesANewNodeOfTheSameName(t *testing.T) {
	p := newPool(t, "replaced")
	b := newBench(t, p, demo.Scenario{})
	k, offer := b.quietNode()
	plan := b.plan(offer)
	// At the last possible moment: after every check, with the delete already on its way.
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodDelete {
			p.Check(nil, p.Client.CoreV1().Nodes().Delete(r.Context(), k.Name, metav1.DeleteOptions{}))
			k.Register()
		}
		next.ServeHTTP(w, r)
	})
	b.apply(plan, "nothing was changed.*replaced")
	if k.StoredNode() == nil {
		t.Error("the new Node was deleted")
	}
}

func TestDeleteNodeStopsAtTheFirstRefusal(t *testing.T) {
	p := newPool(t, "batch")
	b := newBench(t, p, demo.Scenario{})
	nodes := p.Pool(b.pool, 3, func(i int, n *corev1.Node) {
		if i == 2 {
			n.Labels["node-role.kubernetes.io/master"] = ""
		}
	})
	var offers []finding.Offer
	for _, k := range nodes {
		offers = append(offers, b.awaitOffer(watch.NodeRef(k.Name), "", fixes.DeleteNode))
	}
	lab.Await(t, func() error {
		if !fixes.ManySilent(b.Latest().Snapshot, "batch-1") {
			return errors.New("the lost nodes are not silent yet")
		}
		return nil
	})
	plan := b.plan(offers...)
	if !slices.Contains(plan.ReasonsToTypeName, "batch-1 is Ready") ||
		!slices.Contains(plan.ReasonsToTypeName, "batch-3 is a control-plane node") || plan.Phrase != "3 nodes" {
		t.Errorf("guards %q, phrase %q", plan.ReasonsToTypeName, plan.Phrase)
	}
	p.Patch("kubectl", b.node("2"), `{"metadata":{"labels":{"added":"since"}}}`)
	b.apply(plan, "Stopped after 1 of 3 steps.*Done: delete Node batch-1")
	if nodes[1].StoredNode() == nil || nodes[2].StoredNode() == nil {
		t.Error("it went on after a refusal")
	}
}

func TestUndoOfDeleteNodeByKubectl(t *testing.T) {
	p := newPool(t, "pasted-node")
	b := newBench(t, p, demo.Scenario{})
	k := p.Pool(b.pool, 1, func(_ int, n *corev1.Node) {
		n.Annotations = map[string]string{"note": `it's "100%" $HOME \n`}
	})[0]
	k.Die()
	b.apply(b.plan(b.awaitOffer(b.node("1"), "node-silent", fixes.DeleteNode)), "Verified")
	b.undoByPasting()
	if k.StoredNode().Annotations["note"] != `it's "100%" $HOME \n` {
		t.Errorf("kubectl made %v", k.StoredNode().Annotations)
	}
}
