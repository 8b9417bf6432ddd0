package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func typedNode(obj map[string]any) *corev1.Node {
	var n corev1.Node
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj, &n) // a field that does not convert stays empty
	return &n
}

func readyCondition(obj *unstructured.Unstructured) corev1.NodeCondition {
	for _, c := range typedNode(obj.Object).Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c
		}
	}
	return corev1.NodeCondition{}
}

// seesAllPods reports whether an empty node is really empty now.
func seesAllPods(d *diagnose.Diagnosis) bool {
	return workload.SeesAll(d.Snapshot) && d.Streams[watch.Pods].State == watch.Live
}

// ofNode makes a promise that holds only while the node is there.
func ofNode(name string, judge func(*watch.NodeRecord) (kept bool, figures string)) promise {
	return func(d *diagnose.Diagnosis) (bool, string) {
		if n := d.Node(name); n != nil && n.Node != nil {
			return judge(n)
		}
		return false, name + " is gone"
	}
}

// ofPods makes a promise about a node's pods, which holds only while we see them all.
func ofPods(name string, judge func(*watch.NodeRecord) (kept bool, figures string)) promise {
	return func(d *diagnose.Diagnosis) (bool, string) {
		if !seesAllPods(d) {
			return false, "we cannot see the pods on " + name
		}
		return ofNode(name, judge)(d)
	}
}

func (p *planner) deleteNode(ctx context.Context, node *unstructured.Unstructured) error {
	name, uid := node.GetName(), string(node.GetUID())
	check, err := p.stillAs(ctx, node)
	if err != nil {
		return err
	}
	saved := node.DeepCopy()
	saved.SetManagedFields(nil)
	unstructured.RemoveNestedField(saved.Object, "status", "images")
	p.steps = append(p.steps, &step{Verb: remove, Object: refOf(node), UID: uid, Saved: saved.Object, check: check})
	p.guardAgainstLife(node)

	p.countPods(name, "deleted")
	if beating(p.d, name) {
		p.effect("%s: its kubelet will not register again until it is restarted", name)
	}
	if manager := watch.MachineManager(node); manager != "" {
		p.guard(fmt.Sprintf("%s manages %s, and may destroy the machine and its disks once the Node is deleted",
			manager, name))
		p.Reversal = "no: nothing brings back a machine that was destroyed"
	} else if distribution := watch.EtcdRemover(node); distribution != "" {
		p.guard(fmt.Sprintf("%s removes the etcd member of %s once the Node is deleted", distribution, name))
		p.Reversal = "no: nothing brings its etcd member back, and the server must join the cluster again"
	} else if finalizers := node.GetFinalizers(); len(finalizers) > 0 {
		p.warn("%s has the finalizer %s, whose controller may destroy the machine itself", name, words.List(finalizers, 3))
	}
	p.Reversal = cmp.Or(p.Reversal, "the Node is saved: undo recreates it, and restore-node puts its labels, "+
		"annotations and taints on the Node that follows it. "+
		"Its pods do not come back")
	p.promises = append(p.promises, func(d *diagnose.Diagnosis) (bool, string) {
		switch n := d.Node(name); {
		case n == nil || n.Node == nil:
			return true, name + " is gone"
		case n.Node.UID != uid:
			return true, name + " was deleted and has registered again"
		case n.Node.Deleting:
			return false, name + " is being deleted, and waits for its finalizers"
		}
		return false, name + " is still there"
	})
	return nil
}

func (p *planner) countPods(node, fate string) {
	n := p.d.Node(node)
	if n == nil || !seesAllPods(p.d) {
		p.effect("%s: its pods will be %s; we cannot see how many", node, fate)
		return
	}
	var all, bare int
	for _, pod := range n.Pods {
		all++
		if pod.OwnerKind == "" {
			bare++
		}
	}
	p.effect("%s: %s will be %s%s", node, words.Count(all, "pod"), fate, uncontrolled(bare))
}

func uncontrolled(bare int) string {
	if bare == 0 {
		return ""
	}
	return fmt.Sprintf(", %d %s no controller and will not come back", bare, words.Agree(bare, "has", "have"))
}

func (p *planner) outOfService(ctx context.Context, node *unstructured.Unstructured) error {
	name := node.GetName()
	check, err := p.stillAs(ctx, node)
	fence := fixes.OutOfServiceTaint
	taint := map[string]any{"key": fence.Key, "value": fence.Value, "effect": string(fence.Effect)}
	p.patch(node, []change{{Path: []string{"spec", "taints", taintKey(taint)}, After: taint}}).check = check
	p.guardAgainstLife(node)
	p.countPods(name, "deleted by force and their volumes detached")
	p.Reversal = "removes the taint, which we also offer once the machine is back. The pods do not move back"
	p.promises = append(p.promises, ofPods(name, func(n *watch.NodeRecord) (bool, string) {
		// Daemon and static pods commonly tolerate every taint.
		left := len(slices.DeleteFunc(slices.Clone(n.Pods), func(p *watch.Pod) bool {
			return !p.Drainable()
		}))
		return n.Node.HasTaint(corev1.TaintNodeOutOfService) && left == 0,
			fmt.Sprintf("%s is out of service, with %s left on it", name, words.Count(left, "pod"))
	}))
	return err
}

func (p *planner) liftTaint(node *unstructured.Unstructured, taint *corev1.Taint) {
	path := []string{"spec", "taints", taint.Key + ":" + string(taint.Effect)}
	if now := get(node.Object, path); now != nil {
		p.patch(node, []change{{Path: path, Before: now}})
	}
}

// deleteStranded deletes pods of a silent node, each only if the node is still silent.
func (p *planner) deleteStranded(
	ctx context.Context, node *unstructured.Unstructured, pods []*watch.Pod, force bool,
) error {
	unchanged, err := p.stillAs(ctx, node)
	check := func(ctx context.Context, a api, _ *unstructured.Unstructured) error {
		now, err := a.read(ctx, refOf(node), string(node.GetUID()))
		if err == nil {
			err = unchanged(ctx, a, now)
		}
		if err != nil {
			return fmt.Errorf("was not deleted: its node %w", err)
		}
		return nil
	}
	for _, pod := range pods {
		p.steps = append(p.steps, &step{Verb: remove, Object: pod.Ref(), UID: pod.UID, Force: force, check: check})
	}
	if force {
		p.guardAgainstLife(node)
	} else {
		p.guardAgainstPartition(node.GetName())
	}
	return err
}
