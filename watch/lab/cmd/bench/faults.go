//go:build linux

package main

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// This file stages faults on the farm. The DaemonSets are numbered: first globalDaemonSets that run on every node, and
// then one for each pool of nodes.

// A fault is a failure whose cause the dashboard must show.
type fault struct {
	name string
	// says is a pattern for the cause on the screen.
	says string
	// stage begins the fault, and returns what ends it.
	stage func(*farm) (undo func())
}

var faults = []fault{
	{"one pool's DaemonSet crashes", "crashing on", func(f *farm) func() {
		return f.editPods(globalDaemonSets, f.firstPool, func(_ int, p *corev1.Pod) { crash(p) })
	}},
	{"a DaemonSet crashes on most nodes", "crashing on", func(f *farm) func() {
		return f.editPods(0, f.firstDaemon, func(node int, p *corev1.Pod) {
			if !isOddOneOut(node) {
				crash(p)
			}
		})
	}},
	{"a selector conflict on 1 node in 8", "adds type=user", func(f *farm) func() {
		return f.editPods(0, f.firstDaemon, func(node int, p *corev1.Pod) {
			p.Spec.NodeSelector = map[string]string{"type": "user"}
			if isOddOneOut(node) {
				leavePending(p, "node(s) didn't match Pod's node affinity/selector")
			}
		})
	}},
	{"no room on 1 node in 8", "(?i)cpu is missing|insufficient cpu", func(f *farm) func() {
		return f.editPods(0, f.firstDaemon, func(node int, p *corev1.Pod) {
			if isOddOneOut(node) {
				p.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("2")
				leavePending(p, "Insufficient cpu")
			}
		})
	}},
	{"a machine is back under another name", "same machine", (*farm).renameMachine},
}

// editPods edits copies of the pods of the DaemonSet with that number, and counts them into its status.
func (f *farm) editPods(daemonSet int, pods []*corev1.Pod, edit func(i int, p *corev1.Pod)) (undo func()) {
	ready := 0
	for i, healthy := range pods {
		p := healthy.DeepCopy()
		edit(i, p)
		if p.Status.Phase == corev1.PodRunning && p.Status.ContainerStatuses[0].Ready {
			ready++
		}
		f.commit(f.putPod(p))
	}
	f.countDaemons(func(daemon, desired int) int {
		if daemon == daemonSet {
			return ready
		}
		return desired
	})
	return func() {
		for _, p := range pods {
			f.commit(f.putPod(p))
		}
		f.countDaemons(allReady)
	}
}

func crash(p *corev1.Pod) {
	for i := range p.Status.Conditions {
		if c := &p.Status.Conditions[i]; c.Type == corev1.PodReady {
			c.Status = corev1.ConditionFalse
		}
	}
	c := &p.Status.ContainerStatuses[0]
	c.Ready = false
	c.RestartCount = 9
	c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1}
}

// leavePending makes the pod one that the scheduler cannot place on its node, for that reason.
func leavePending(p *corev1.Pod, reason string) {
	p.Spec.Affinity = requiring(corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
		{Key: metav1.ObjectNameField, Operator: "In", Values: []string{p.Spec.NodeName}},
	}})
	p.Spec.NodeName = ""
	p.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
		Message: "0/1 nodes are available: 1 " + reason + ".", LastTransitionTime: p.CreationTimestamp,
	}}}
}

// renameMachine silences a node, and registers its machine again under another name.
func (f *farm) renameMachine() (undo func()) {
	old := f.nodes[1]
	f.silent.Store(1) // node 1 sends no more heartbeats
	f.commit(remove("leases/" + corev1.NamespaceNodeLease + "/" + old.Name))
	f.setCondition(old, corev1.NodeReady, corev1.ConditionUnknown)
	twin := f.nodes[2].DeepCopy()
	twin.Name = "renamed"
	twin.UID = uuid.NewUUID()
	twin.CreationTimestamp = metav1.Now()
	twin.Status.NodeInfo = old.Status.NodeInfo
	// etcd keeps Nodes under their old name, minions.
	f.commit(f.put("minions/"+twin.Name, "v1", "Node", twin))
	f.countDaemons(func(daemon, desired int) int {
		hasPodThere := daemon < globalDaemonSets || daemon == globalDaemonSets+1
		if hasPodThere {
			return desired - 1
		}
		return desired
	})
	return func() {
		f.silent.Store(-1) // all nodes beat again
		f.commit(remove("minions/"+twin.Name), f.putLease(1))
		f.setCondition(old, corev1.NodeReady, corev1.ConditionTrue)
		f.countDaemons(allReady)
	}
}
