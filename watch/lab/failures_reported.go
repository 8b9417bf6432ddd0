package lab

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
)

// reportedFailures holds failures retold from public issue trackers, each with its source.
//
// Each is a demo.Scenario. Pool names its namespace and nodes, and Script stages it there: s.Pool makes simulated
// nodes, and returns their kubelets. Cause is the rule that must find it, Says is text that the finding's summary must
// contain, and Symptoms are the rules expected under it. Lasting is how long the failure must have lasted to be
// reported, and Since is the first minor version of Kubernetes that can show it (14 means 1.14).
func reportedFailures() []demo.Scenario {
	return []demo.Scenario{
		// kubernetes/kubernetes#92903
		{Pool: "sandbox", Cause: "daemonset-short", Says: "FailedCreatePodSandBox", Lasting: 6 * time.Minute,
			Script: func(s *fakenode.Stage, pool string) {
				var once sync.Once
				s.Pool(pool, 2)[0].OnPod(func(p *corev1.Pod) bool {
					fakenode.Run(p, corev1.ContainerStatus{
						State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}},
					})
					p.Status.Phase = corev1.PodPending
					once.Do(func() {
						s.RecordWarning(corev1.ObjectReference{Kind: "Pod", Namespace: pool, Name: p.Name, UID: p.UID},
							"FailedCreatePodSandBox",
							"Failed to create pod sandbox: the network plugin failed to set up the pod")
					})
					return true
				})
				s.DaemonSet(pool, "agent")
			}},
		// kubernetes/kubernetes#42398
		{Pool: "barred", Cause: "selector-matches-nothing", Says: "role=master", Lasting: 6 * time.Minute,
			Script: func(s *fakenode.Stage, pool string) {
				s.Pool(pool, 2, func(_ int, n *corev1.Node) {
					n.Spec.Taints = []corev1.Taint{{Key: "role", Value: "master", Effect: corev1.TaintEffectNoSchedule}}
				})
				s.DaemonSet(pool, "agent")
			}},
		// kubernetes/kubernetes#71466
		{Pool: "unplaced", Cause: "daemonset-short", Says: "scheduler", Symptoms: []string{"node-not-ready"}, Since: 12,
			Lasting: 6 * time.Minute, Script: func(s *fakenode.Stage, pool string) {
				s.Pool(pool, 1)[0].Condition(corev1.NodeReady, corev1.ConditionFalse, "KubeletNotReady", noNetwork)
				s.DaemonSet(pool, "calico", networkPlugin, func(p *corev1.PodSpec) { p.SchedulerName = "overlooks-it" })
			}},
		// kubernetes-sigs/kubespray#5689
		{Pool: "noproxy", Cause: "api-connection-lost", Says: "connection refused",
			Script: func(s *fakenode.Stage, pool string) {
				k := s.Pool(pool, 1)[0]
				k.Stall()
				k.Logf("kubelet_node_status.go",
					"Unable to register node %q with API server: dial tcp 127.0.0.1:6443: connect: connection refused", k.Name)
				k.Logf("kubelet.go", "node %q not found", k.Name)
			}},
		// siderolabs/talos#9984
		notReady("runtime", "runtime is down", "container runtime is down"),
		// snowdrop/k8s-infra#177
		notReady("csinode", "CSINode", "Failed to initialize CSINode: the server could not find the requested resource"),
		// kubernetes/kubernetes#44650
		{Pool: "nocidr", Cause: "no-pod-range", Says: "no podCIDR", Symptoms: []string{"node-not-ready"},
			Lasting: 6 * time.Minute, Script: func(s *fakenode.Stage, pool string) {
				s.Pool(pool, 1)[0].Condition(corev1.NodeReady, corev1.ConditionFalse, "KubeletNotReady", "runtime network "+
					"not ready: NetworkReady=false: Kubenet does not have netConfig. This is most likely due to lack of PodCIDR")
			}},
		// kubernetes/kubernetes#59197: a restarted kubelet is NotReady until it has asked its runtime once.
		// It has no Cause, since all is well.
		{Pool: "restart", Script: func(s *fakenode.Stage, pool string) {
			k := s.Pool(pool, 1)[0]
			s.Pod(pool, "web", k.Name)
			s.Go(func() {
				s.Sleep(2 * time.Second)
				s.RecordWarning(corev1.ObjectReference{Kind: "Node", Name: k.Name}, "Starting", "Starting kubelet.")
				s.Sleep(time.Second)
				k.Condition(corev1.NodeReady, corev1.ConditionFalse, "KubeletNotReady", "container runtime is down")
				s.Sleep(3 * time.Second)
				k.Condition(corev1.NodeReady, corev1.ConditionTrue, "KubeletReady", "")
			})
		}},
		// kubernetes/kubernetes#63465
		{Pool: "hung", Cause: "node-not-ready", Says: "PLEG", Symptoms: []string{"rollout-stalled"}, Lasting: 6 * time.Minute,
			Script: func(s *fakenode.Stage, pool string) {
				nodes := s.Pool(pool, 3)
				d := s.DaemonSet(pool, "agent", func(p *corev1.PodSpec) {
					p.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
				})
				s.Go(func() {
					s.Until(s.HasReadyPods(d, 3))
					nodes[0].OnPod(func(p *corev1.Pod) bool { return true }) // this kubelet can stop no pod
					nodes[0].Condition(corev1.NodeReady, corev1.ConditionFalse, "KubeletNotReady",
						"PLEG is not healthy: pleg was last seen active 4m ago")
					s.Sleep(3 * time.Second)
					s.Patch("kubectl", d, `{"spec":{"template":{"metadata":{"annotations":{"release":"2"}}}}}`)
				})
			}},
		// kubernetes/kubernetes#72593, with a DaemonSet's pods
		{Pool: "sysctl", Cause: "daemonset-hot-loop", Says: "SysctlForbidden", Since: 12,
			Script: func(s *fakenode.Stage, pool string) {
				s.Pool(pool, 1)[0].OnPod(func(p *corev1.Pod) bool {
					fakenode.Reject(p, "SysctlForbidden", `Pod forbidden sysctl: "net.core.somaxconn" not allowlisted`)
					return p.DeletionTimestamp == nil // false leaves a deleted pod to the kubelet, which removes it
				})
				s.DaemonSet(pool, "agent")
			}},
	}
}

// notReady is a scenario with one node, whose kubelet reports NotReady with the message. pool and says are the
// scenario's Pool and Says.
func notReady(pool, says, message string) demo.Scenario {
	return demo.Scenario{Pool: pool, Cause: "node-not-ready", Says: says, Lasting: 6 * time.Minute,
		Script: func(s *fakenode.Stage, pool string) {
			s.Pool(pool, 1)[0].Condition(corev1.NodeReady, corev1.ConditionFalse, "KubeletNotReady", message)
		}}
}

// networkPlugin makes a pod look like a CNI plugin's.
func networkPlugin(p *corev1.PodSpec) {
	p.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	p.Volumes = []corev1.Volume{
		{Name: "conf", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/etc/cni/net.d"}}},
	}
}
