package demo

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
	"kubevitals/watch/demo/fakenode"
)

// Each Scenario here has a Script that stages a failure, with the rule that must find it (Cause) and words of that
// finding's summary (Says). s.Pool makes simulated nodes and returns their kubelets. Stall stops a kubelet's
// heartbeats, Freeze also stops its answers, Die switches its machine off, and Resume undoes all three.
// s.Sleep returns false once the stage has ended, and s.Check keeps the first error and ignores its other argument.
// A function given to OnPod returns true if it has set the pod's status, and false to let the pod run as usual.

// Incidents returns the demo's main failures, each in a pool of nodes of its own, and a healthy pool beside them.
func Incidents() []Scenario {
	return []Scenario{
		stalledHeartbeat, changedIdentity, RenamedMachine, NamespaceSelector, impossiblePhase, starvedNode, Healthy,
	}
}

// stalledHeartbeat is a kubelet that now and then pauses between reading its
// Node and writing the status, for longer than the grace.
var stalledHeartbeat = Scenario{Pool: "web", Cause: "status-stall", Says: "paused",
	Script: func(s *fakenode.Stage, pool string) {
		k := s.Pool(pool, 2)[0]
		s.Pod(pool, "storefront", k.Name)
		s.Pod(pool, "checkout", k.Name)
		k.LogRound(time.Now().Add(-time.Minute), stallLength(s)) // logs a read and a write with that pause between them
		s.Go(func() {
			for wait := time.Second; s.Sleep(wait); wait = 3 * s.Grace {
				stallOnce(s, k)
			}
		})
	}}

func stallLength(s *fakenode.Stage) time.Duration { return s.Grace + 4600*time.Millisecond }

func stallOnce(s *fakenode.Stage, k *fakenode.Kubelet) {
	k.Stall()
	s.Sleep(stallLength(s))
	k.LogRound(time.Now(), stallLength(s))
	k.Resume()
}

// changedIdentity is a configuration run that sets nodeIP on three nodes. Their
// kubelets may not replace their Nodes, and wait until someone else deletes them.
var changedIdentity = Scenario{Pool: "db", Cause: "identity-changed", Says: "3 nodes",
	Symptoms: []string{"node-silent"}, Script: func(s *fakenode.Stage, pool string) {
		setID := func(n *corev1.Node, id string) { n.Spec.DoNotUseExternalID = id }
		for i, k := range s.Pool(pool, 3, func(_ int, n *corev1.Node) { setID(n, n.Name) }) {
			s.Patch("kubectl", watch.NodeRef(k.Name), `{"metadata":{"labels":{"disk":"fast"}}}`)
			k.Stall()
			address := fmt.Sprintf("192.0.2.%d", 7+i)
			complain := func() {
				// Like a real kubelet, this prints the two IDs swapped: the address is the new one.
				k.Logf("kubelet.go", "Previously %q had externalID %q; now it is %q; will delete and recreate.", k.Name,
					address, k.Name)
				k.Logf("kubelet.go", "Unable to delete old node: User \"system:node:%s\" cannot delete nodes at the cluster scope",
					k.Name)
			}
			s.Go(func() {
				complain()
				for s.Sleep(2 * time.Second) {
					if k.StoredNode() == nil {
						k.Register(func(n *corev1.Node) { setID(n, address) })
						return
					}
					complain()
				}
			})
		}
	}}

// RenamedMachine is a machine that returns under a new name and leaves its Node behind.
var RenamedMachine = Scenario{Pool: "app", Cause: "stale-node", Says: "app-new", Symptoms: []string{"node-silent"},
	Script: func(s *fakenode.Stage, pool string) {
		old := s.Pool(pool, 2)[0]
		s.Patch("kubectl", watch.NodeRef(old.Name),
			`{"metadata":{"labels":{"team":"payments"},"annotations":{"rack":"b12"}}}`)
		s.Pod(pool, "ledger", old.Name)
		info := old.StoredNode().Status.NodeInfo
		old.Die()
		s.Node(pool+"-new", func(n *corev1.Node) {
			n.Status.NodeInfo.MachineID = info.MachineID
			n.Status.NodeInfo.SystemUUID = info.SystemUUID
		})
	}}

// NamespaceSelector is a namespace that adds a selector which half of a
// DaemonSet's nodes lack. Before 1.12 that is a loop; since, pods stay Pending.
var NamespaceSelector = Scenario{Pool: "logging", Cause: "selector-conflict", Says: "type=user",
	Symptoms: []string{"daemonset-short"}, Script: func(s *fakenode.Stage, pool string) {
		s.Pool(pool, 6, func(i int, n *corev1.Node) {
			if i < 3 {
				n.Labels["type"] = "user"
			}
		})
		RestrictNamespace(s, pool, "type=user")
		s.DaemonSet(pool, "fluentd")
	}}

// RestrictNamespace gives the namespace a selector, and waits until admission knows of it.
func RestrictNamespace(s *fakenode.Stage, namespace, selector string) {
	s.Patch("kubectl", watch.Ref{Kind: watch.KindNamespace, Name: namespace},
		fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, watch.SelectorAnnotation, selector))
	pods := s.Client.CoreV1().Pods(namespace)
	s.Until(func() bool {
		probe := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "probe-"},
			Spec:       corev1.PodSpec{SchedulerName: "none", Containers: []corev1.Container{{Name: "main", Image: "none"}}},
		}
		probe, err := pods.Create(s.Context(), probe, metav1.CreateOptions{})
		s.Check(nil, err)
		if err == nil {
			s.Check(nil, pods.Delete(s.Context(), probe.Name, metav1.DeleteOptions{}))
		}
		return err != nil || len(probe.Spec.NodeSelector) > 0
	})
}

// impossiblePhase is a pod that is deleted, fails, and is reported Succeeded just before it goes.
var impossiblePhase = Scenario{Pool: "batch", Cause: "illegal-phase", Says: "Failed to Succeeded",
	Script: func(s *fakenode.Stage, pool string) {
		k := s.Pool(pool, 1)[0]
		s.Go(func() {
			for wait := time.Duration(0); s.Sleep(wait); wait = 3 * s.Grace {
				reversePhaseOnce(s, pool, k)
			}
		})
	}}

func reversePhaseOnce(s *fakenode.Stage, namespace string, k *fakenode.Kubelet) {
	k.OnPod(func(p *corev1.Pod) bool {
		if p.Name != "migrate" || p.DeletionTimestamp == nil || p.Status.Phase == corev1.PodSucceeded {
			return false
		}
		if p.Status.Phase == corev1.PodFailed { // the container is removed, and its state with it
			p.Status.Phase = corev1.PodSucceeded
			p.Status.ContainerStatuses[0].State.Terminated = &corev1.ContainerStateTerminated{}
			return true
		}
		fakenode.Run(p, corev1.ContainerStatus{
			State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 2, Reason: "Error"}},
		})
		p.Status.Phase = corev1.PodFailed
		return true
	})
	s.Pod(namespace, "migrate", k.Name, func(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyNever })
	s.Sleep(3 * time.Second)
	deletePod(s, namespace, "migrate")
}

// starvedNode is a build pod whose many small writes use up a volume's IOPS.
var starvedNode = Scenario{Pool: "ci", Cause: "node-starved", Says: "ci/build",
	Script: func(s *fakenode.Stage, pool string) {
		k := s.Pool(pool, 2)[0]
		s.Go(func() {
			for wait := time.Duration(0); s.Sleep(wait); wait = 3 * s.Grace {
				if n := k.StoredNode(); n != nil && !n.Spec.Unschedulable { // Otherwise builds land elsewhere.
					starveOnce(s, pool, k, 4*s.Grace)
				}
			}
		})
	}}

// starveOnce runs a build that freezes the kubelet for that long.
func starveOnce(s *fakenode.Stage, namespace string, k *fakenode.Kubelet, frozen time.Duration) {
	k.LimitDisk(300) // operations a second
	s.Pod(namespace, "build", k.Name, func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources.Limits = corev1.ResourceList{
			"cpu": resource.MustParse("1"), "memory": resource.MustParse("2Gi"),
		}
	})
	k.SetLoad(namespace+"/build", watch.Load{Ops: 290, Bytes: 4 << 20, CPU: 0.6, Memory: 1 << 30})
	s.Sleep(s.Grace)
	k.Freeze()
	s.Sleep(frozen)
	// A drain may have been first.
	_ = s.Client.CoreV1().Pods(namespace).
		Delete(s.Context(), "build", metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})
	k.SetLoad(namespace+"/build", watch.Load{})
	if k.StoredNode() != nil {
		k.Resume()
	}
}

// Healthy is a look-alike of each incident: a wrong clock, cloned machines, a
// planned reboot, a selector that every node meets, a busy disk with prompt heartbeats,
// a container that keeps exiting, and a pod that fails as it is deleted.
var Healthy = Scenario{Pool: "worker", Script: func(s *fakenode.Stage, pool string) {
	nodes := s.Pool(pool, 4, func(_ int, n *corev1.Node) {
		n.Labels["type"] = "user"
		n.Status.NodeInfo.MachineID = strings.Repeat("c", 32)
	})
	RestrictNamespace(s, pool, "type=user")
	s.DaemonSet(pool, "node-exporter")
	nodes[0].Skew(time.Hour)
	s.Pod(pool, "indexer", nodes[1].Name)
	nodes[1].SetLoad(pool+"/indexer", watch.Load{Ops: 900, Bytes: 5 << 20, CPU: 1, Memory: 1 << 30})
	nodes[2].OnPod(func(p *corev1.Pod) bool {
		exited := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 2, Reason: "Error"}}
		switch {
		case p.Name == "restarter" && p.DeletionTimestamp == nil:
			fakenode.Run(p, corev1.ContainerStatus{State: exited, RestartCount: 5})
		case p.Name == "brief" && p.DeletionTimestamp != nil && p.Status.Phase == corev1.PodRunning:
			fakenode.Run(p, corev1.ContainerStatus{State: exited})
			p.Status.Phase = corev1.PodFailed
		default:
			return false
		}
		return true
	})
	s.Pod(pool, "restarter", nodes[2].Name)
	s.Pod(pool, "brief", nodes[2].Name)
	s.Go(func() {
		s.Sleep(3 * time.Second)
		deletePod(s, pool, "brief")
		rebooted := watch.NodeRef(nodes[3].Name)
		s.Patch("kubectl", rebooted, `{"spec":{"unschedulable":true}}`)
		nodes[3].Report(func(status *corev1.NodeStatus) { status.NodeInfo.BootID = "rebooted" })
		s.Patch("kubectl", rebooted, `{"spec":{"unschedulable":null}}`)
	})
}}

// deletePod returns once the name is free again.
func deletePod(s *fakenode.Stage, namespace, name string) {
	pods := s.Client.CoreV1().Pods(namespace)
	_ = pods.Delete(s.Context(), name, metav1.DeleteOptions{}) // a drain may have been first
	s.Until(func() bool {
		_, err := pods.Get(s.Context(), name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}
