package demo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/words"
)

// A cloud is a managed cluster on an ordinary morning: an upgrade half done, a cordon, and a slow rollout.
type cloud struct {
	// Each node has the given number of daemon pods, and about the given number of application pods.
	nodes, daemons, apps int
	// outage makes one zone go silent, and tour plays the tour. Either takes the place of the morning's changes.
	outage, tour bool
}

var (
	// cloudPools are dealt to the nodes in turn. memory is in GiB. The pool general is partly upgraded.
	cloudPools = []struct {
		name, version, machine string
		cpu, memory            int64
	}{
		{"general", "v1.34.1-eks-113cf36", "m6i.2xlarge", 8, 32}, {"general", "v1.34.1-eks-113cf36", "m6i.2xlarge", 8, 32},
		{"general", "v1.33.5-eks-ba24e9c", "m6i.2xlarge", 8, 32}, {"memory", "v1.34.1-eks-113cf36", "r6i.2xlarge", 8, 64},
		{"batch", "v1.34.1-eks-113cf36", "c6i.4xlarge", 16, 32},
	}
	// cloudDaemons holds each DaemonSet's namespace and name.
	cloudDaemons = [][2]string{
		{"kube-system", "kube-proxy"}, {"kube-system", "aws-node"}, {"kube-system", "ebs-csi-node"},
		{"monitoring", "node-exporter"}, {"logging", "fluent-bit"},
	}
	cloudApps = []string{"storefront", "checkout", "catalog", "search", "payments", "mailer"}
)

// scenarios returns the one scenario that builds this cluster on a fakenode.Stage. A large cluster is built in the
// background, since that takes some seconds.
func (c cloud) scenarios() []Scenario {
	return []Scenario{{Script: func(s *fakenode.Stage, _ string) {
		if c.nodes > 100 {
			s.Go(func() { c.stage(s) })
		} else {
			c.stage(s)
		}
	}}}
}

// stage builds the namespaces, nodes, pods and DaemonSets, and starts the trouble a few seconds later.
func (c cloud) stage(s *fakenode.Stage) {
	random := rand.New(rand.NewPCG(7, 7)) // the same cluster every time
	for _, namespace := range []string{"shop", "monitoring", "logging", "ci", "security"} {
		s.Pool(namespace, 0) // a pool of no nodes is only a namespace
	}
	var kubelets []*fakenode.Kubelet
	for i := range c.nodes {
		if open := s.Sleep(0); !open {
			break
		}
		kubelets = append(kubelets, cloudNode(s, i, random))
	}
	for _, k := range kubelets {
		c.fill(s, k, random)
	}
	var lastDaemonSet watch.Ref
	for _, d := range cloudDaemons[:c.daemons] {
		lastDaemonSet = s.DaemonSet(d[0], d[1], everywhere)
	}
	if c.tour {
		// The viewer is to find a calm cluster, and not one whose daemon pods are all being created.
		s.Until(s.HasReadyPods(lastDaemonSet, int32(c.nodes)))
		addDatabase(s, kubelets[databaseNode])
		playTour(s, kubelets)
		return
	}
	s.Go(func() {
		if s.Sleep(4 * time.Second) {
			c.startTrouble(s, kubelets, lastDaemonSet)
		}
	})
}

// everywhere makes a DaemonSet a small one for all nodes.
func everywhere(p *corev1.PodSpec) {
	p.NodeSelector = nil
	p.Containers[0].Resources.Requests = amounts(25, 64<<20)
}

func amounts(millicores, bytes int64) corev1.ResourceList {
	return corev1.ResourceList{
		"cpu":    *resource.NewMilliQuantity(millicores, resource.DecimalSI),
		"memory": *resource.NewQuantity(bytes, resource.BinarySI),
	}
}

func addDatabase(s *fakenode.Stage, k *fakenode.Kubelet) {
	s.Pod("shop", "postgres-0", k.Name, func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "postgres", Controller: new(true)},
		}
		p.Spec.Containers[0].Resources.Requests = amounts(250, 24<<30)
	})
	k.SetLoad("shop/postgres-0", watch.Load{CPU: 0.4, Memory: 21 << 30})
}

// poolLabel names a node's pool on EKS.
const poolLabel = "eks.amazonaws.com/nodegroup"

// startTrouble silences one zone, or else cordons a node and starts a rollout of the DaemonSet.
func (c cloud) startTrouble(s *fakenode.Stage, kubelets []*fakenode.Kubelet, daemonSet watch.Ref) {
	if c.outage {
		// Nodes are dealt into three zones in turn, so every third node is in the same zone.
		for i := 1; i < len(kubelets); i += 3 {
			kubelets[i].Die()
		}
		return
	}
	s.Patch("kubectl", watch.NodeRef(kubelets[7].Name), `{"spec":{"unschedulable":true}}`)
	const noChangeCause = ""
	s.SetImage("helm", daemonSet, "registry.example/"+daemonSet.Name+":2", noChangeCause)
}

// cloudNode starts node number i, named after a made-up address as on EKS, and between 5 hours and 38 days old.
func cloudNode(s *fakenode.Stage, i int, random *rand.Rand) *fakenode.Kubelet {
	pool := cloudPools[i%len(cloudPools)]
	subnet := 32*(1+i%3) + i/90 // each of the three zones has a range of its own
	host := 4 + (i/3%30)*8 + random.IntN(8)
	name := fmt.Sprintf("ip-10-0-%d-%d.eu-west-1.compute.internal", subnet, host)
	k := s.Node(name, func(n *corev1.Node) {
		n.CreationTimestamp = metav1.NewTime(time.Now().Add(-time.Duration(5+random.IntN(900)) * time.Hour)).Rfc3339Copy()
		n.Labels[poolLabel] = pool.name
		n.Labels[corev1.LabelInstanceTypeStable] = pool.machine
		n.Labels["eks.amazonaws.com/capacityType"] = words.Either(pool.name == "batch", "SPOT", "ON_DEMAND")
		n.Spec.ProviderID = fmt.Sprintf("aws:///%s/i-0%016x", n.Labels[corev1.LabelTopologyZone], random.Uint64())
		n.Status.NodeInfo.KubeletVersion = pool.version
		n.Status.NodeInfo.OSImage = "Amazon Linux 2023.9.20251027"
		n.Status.NodeInfo.KernelVersion = "6.12.53-69.119.amzn2023.x86_64"
		n.Status.NodeInfo.ContainerRuntimeVersion = "containerd://2.1.4"
		pods := n.Status.Allocatable["pods"]
		n.Status.Capacity = amounts(1000*pool.cpu, pool.memory<<30)
		n.Status.Allocatable = amounts(1000*pool.cpu-90, pool.memory<<30-1<<30)
		n.Status.Capacity["pods"] = pods
		n.Status.Allocatable["pods"] = pods
		delete(n.Labels, fakenode.PoolLabel)
	})
	// A pod does not start while this returns true, so the new image seems to take a moment to pull.
	k.OnPod(func(p *corev1.Pod) bool {
		return strings.HasSuffix(p.Spec.Containers[0].Image, ":2") && time.Since(p.CreationTimestamp.Time) < 4*time.Second
	})
	return k
}

// fill gives the node pods that request between a quarter and nearly all of its resources.
func (c cloud) fill(s *fakenode.Stage, k *fakenode.Kubelet, random *rand.Rand) {
	count := 1 + c.apps/2 + random.IntN(c.apps)
	// In all, the pods request 2 to 7.4 cores and 8 to 28 GiB.
	cpu := (2000 + random.Int64N(5400)) / int64(count)
	memory := (8<<30 + random.Int64N(20<<30)) / int64(count)
	for range count {
		app := cloudApps[random.IntN(len(cloudApps))]
		const hash = "7c9d6f8b5"
		name := fmt.Sprintf("%s-%s-%05x", app, hash, random.IntN(1<<20))
		s.Pod("shop", name, k.Name, func(p *corev1.Pod) {
			p.CreationTimestamp = metav1.NewTime(time.Now().Add(-time.Duration(20+random.IntN(270)) * time.Minute))
			p.Labels = map[string]string{"app": app, "pod-template-hash": hash}
			p.OwnerReferences = []metav1.OwnerReference{
				{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-" + hash, Controller: new(true)},
			}
			p.Spec.Containers[0].Resources.Requests = amounts(cpu, memory)
			p.Spec.Containers[0].Resources.Limits = amounts(2*cpu, memory*3/2)
			// A pod of that age must not be seen Pending.
			fakenode.Run(p, corev1.ContainerStatus{Ready: true, State: corev1.ContainerState{
				Running: &corev1.ContainerStateRunning{StartedAt: p.CreationTimestamp},
			}})
		})
		k.SetLoad("shop/"+name, watch.Load{
			CPU: float64(cpu) / 1000 * random.Float64(), Memory: float64(memory) * (0.2 + 0.6*random.Float64()),
		})
	}
	k.SetLoad("", watch.Load{Ops: 12, CPU: 0.2, Memory: 800 << 20}) // The empty name is the system's own.
}
