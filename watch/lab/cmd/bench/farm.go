//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"

	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

const (
	podsPerNode      = 30
	zones            = 3
	globalDaemonSets = 5  // DaemonSets on every node
	pools            = 45 // and one more for each pool, by affinity
)

// noAudits turns off two features that read all of etcd every few minutes, which would disturb only some measurements.
const noAudits = "--feature-gates=DetectCacheInconsistency=false,SizeBasedListCostEstimate=false"

// A farm writes objects straight into etcd, from where the API server serves
// them like any other. Through the API, 500 heartbeats a second would take a
// core of their own, and 150,000 pods a quarter of an hour.
type farm struct {
	*lab.Plane
	t     lab.T
	ctx   context.Context
	store *http.Client
	// These models were made through the API, so they have its defaults and managed fields.
	node  *corev1.Node
	lease *coordinationv1.Lease
	pod   *corev1.Pod

	size  atomic.Int64 // the number of nodes
	nodes []*corev1.Node
	// firstPool holds the pods of the first pool's DaemonSet.
	firstPool []*corev1.Pod
	// firstDaemon holds the pods of daemon-0, by node. daemonSets counts the DaemonSets so far.
	firstDaemon []*corev1.Pod
	daemonSets  int

	zoneSilent atomic.Bool  // the first zone sends no heartbeats
	silent     atomic.Int64 // the index of a node that sends no heartbeats, or -1
}

// newFarm starts a control plane with no controllers, and with one DaemonSet but no nodes yet; grow adds those.
func newFarm(t lab.T) *farm {
	f := &farm{Plane: lab.Start(t, lab.New, lab.Options{Bare: true, Large: true, APIFlags: []string{noAudits}}), t: t}
	f.Listen = false // The simulated kubelet opens no port.
	f.silent.Store(-1)
	f.dialStore()
	ctx, stop := context.WithCancel(context.Background())
	f.ctx = ctx
	t.Cleanup(stop)
	// Without the pod that announces the lab's grace period, the default grace applies.
	f.must(f.Client.CoreV1().Pods(metav1.NamespaceSystem).Delete(ctx, "kube-controller-manager", metav1.DeleteOptions{}))
	f.makeModels()
	f.DaemonSet("shop", "daemon-0", func(spec *corev1.PodSpec) { spec.NodeSelector = nil })
	f.daemonSets = 1
	// Close stops only the simulated kubelets. They would watch every pod, and slow down this process, which takes the
	// timings.
	f.Close()
	go f.beat()
	return f
}

// makeModels makes a node, its Lease and a pod through the API, keeps copies of them, and deletes them again.
func (f *farm) makeModels() {
	ctx := f.ctx
	core := f.Client.CoreV1()
	k := f.Pool("shop", 1, func(_ int, n *corev1.Node) {
		for i := range 25 {
			n.Status.Images = append(n.Status.Images,
				corev1.ContainerImage{Names: []string{fmt.Sprintf("registry.example/image-%d@sha256:%064d", i, i)}, SizeBytes: 1e8})
		}
	})[0]
	f.Pod("shop", "model", k.Name, addRealisticFields)
	lab.Await(f.t, func() (err error) {
		f.pod, err = core.Pods("shop").Get(ctx, "model", metav1.GetOptions{})
		if err == nil && f.pod.Status.Phase != corev1.PodRunning {
			return errors.New("the model pod does not run yet")
		}
		return err
	})
	k.Die()
	leases := f.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	var err error
	f.node = k.StoredNode()
	f.node.Spec.Taints = nil
	f.lease, err = leases.Get(ctx, k.Name, metav1.GetOptions{})
	f.must(errors.Join(err, leases.Delete(ctx, k.Name, metav1.DeleteOptions{}),
		core.Nodes().Delete(ctx, k.Name, metav1.DeleteOptions{}),
		core.Pods("shop").Delete(ctx, "model", metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))})))
}

// addDaemonSets copies daemon-0 to daemon-1 and so on: first those for every node, and then one for each pool that has
// a node.
func (f *farm) addDaemonSets() {
	daemonSets := f.Client.AppsV1().DaemonSets("shop")
	for ; f.daemonSets < globalDaemonSets+min(pools, len(f.nodes)); f.daemonSets++ {
		d, err := daemonSets.Get(f.ctx, "daemon-0", metav1.GetOptions{})
		f.must(err)
		d.ObjectMeta = metav1.ObjectMeta{Name: fmt.Sprint("daemon-", f.daemonSets)}
		d.Spec.Selector.MatchLabels["app"] = d.Name
		d.Spec.Template.Labels["app"] = d.Name
		if pool := f.daemonSets - globalDaemonSets; pool >= 0 {
			d.Spec.Template.Spec.Affinity = requiring(corev1.NodeSelectorTerm{
				MatchExpressions: []corev1.NodeSelectorRequirement{
					{Key: fakenode.PoolLabel, Operator: "In", Values: []string{fmt.Sprint(pool)}},
				},
			})
		}
		_, err = daemonSets.Create(f.ctx, d, metav1.CreateOptions{})
		f.must(err)
	}
}

func requiring(term corev1.NodeSelectorTerm) *corev1.Affinity {
	selector := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: selector}}
}

// addRealisticFields gives a pod the fields that real pods have, to a size of about 4 kB.
func addRealisticFields(p *corev1.Pod) {
	c := &p.Spec.Containers[0]
	for i := range 12 {
		c.Env = append(c.Env, corev1.EnvVar{
			Name: fmt.Sprint("SERVICE_SETTING_", i), Value: "https://backend.shop.svc.cluster.local:8443/v1",
		})
	}
	for _, name := range []string{"config", "secrets", "cache"} {
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: "/var/run/app/" + name})
		p.Spec.Volumes = append(p.Spec.Volumes,
			corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}})
	}
	room := corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("256Mi")}
	probe := &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(8080)}},
	}
	c.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}
	c.Resources = corev1.ResourceRequirements{Requests: room, Limits: room}
	c.ReadinessProbe = probe
	c.LivenessProbe = probe
	p.Labels = map[string]string{
		"app.kubernetes.io/name": "shop", "app.kubernetes.io/version": "1.2.3", "pod-template-hash": "5d9c7b6f4",
		"team": "retail",
	}
	p.Annotations = map[string]string{
		"prometheus.io/scrape": "true", "prometheus.io/port": "8080", "checksum/config": strings.Repeat("5f", 32),
	}
}

func (f *farm) must(err error) {
	if err != nil && f.ctx.Err() == nil {
		f.t.Fatal(err)
	}
}

func nodeName(i int) string { return fmt.Sprintf("node-%04d", i) }

// newPod returns a copy of the model pod, for the node with that index.
func (f *farm) newPod(node int, ownerKind, owner string) *corev1.Pod {
	p := f.pod.DeepCopy()
	p.Name = owner + "-" + utilrand.String(8)
	p.UID = uuid.NewUUID()
	p.ResourceVersion = ""
	p.Spec.NodeName = nodeName(node)
	p.OwnerReferences = []metav1.OwnerReference{
		{APIVersion: "apps/v1", Kind: ownerKind, Name: owner, UID: types.UID(owner), Controller: new(true)},
	}
	p.Labels["app"] = owner
	if ownerKind == "DaemonSet" {
		p.Labels["pod-template-generation"] = "1"
	}
	p.Status.ContainerStatuses[0].ContainerID = "containerd://" + utilrand.String(64)
	return p
}

func (f *farm) putPod(p *corev1.Pod) etcdOp {
	return f.put("pods/shop/"+p.Name, "v1", "Pod", p)
}

// putLease encodes a write to etcd that renews the Lease of node i. Like putPod, it takes effect with commit.
func (f *farm) putLease(i int) etcdOp {
	l := f.lease.DeepCopy()
	l.Name = nodeName(i)
	l.UID = types.UID(nodeName(i))
	l.ResourceVersion = ""
	l.Spec.LeaseDurationSeconds = new(int32(40))
	l.Spec.RenewTime = new(metav1.NowMicro())
	l.ManagedFields[0].Time = new(metav1.Now())
	return f.put("leases/"+corev1.NamespaceNodeLease+"/"+l.Name, "coordination.k8s.io/v1", "Lease", l)
}

// grow adds nodes with their pods, and waits until the server's cache has them.
func (f *farm) grow(nodes int) {
	old := metav1.NewTime(time.Now().Add(-time.Hour))
	f.node.CreationTimestamp = old
	f.pod.CreationTimestamp = old
	for i := range f.node.Status.Conditions {
		f.node.Status.Conditions[i].LastTransitionTime = old
	}
	for i := int(f.size.Load()); i < nodes; i++ {
		n := f.node.DeepCopy()
		n.Name = nodeName(i)
		n.UID = uuid.NewUUID()
		n.ResourceVersion = ""
		n.Labels[corev1.LabelHostname] = n.Name
		n.Labels[fakenode.PoolLabel] = fmt.Sprint(i % pools)
		n.Labels[corev1.LabelTopologyZone] = fmt.Sprint("zone-", i%zones)
		if !isOddOneOut(i) {
			n.Labels["type"] = "user"
		}
		n.Status.NodeInfo.MachineID = utilrand.String(32)
		n.Status.NodeInfo.SystemUUID = string(uuid.NewUUID())
		f.nodes = append(f.nodes, n)
		ofPool := f.newPod(i, "DaemonSet", fmt.Sprint("daemon-", globalDaemonSets+i%pools))
		if i%pools == 0 {
			f.firstPool = append(f.firstPool, ofPool)
		}
		// etcd keeps Nodes under their old name, minions.
		batch := []etcdOp{f.put("minions/"+n.Name, "v1", "Node", n), f.putLease(i), f.putPod(ofPool)}
		f.firstDaemon = append(f.firstDaemon, f.newPod(i, "DaemonSet", "daemon-0"))
		batch = append(batch, f.putPod(f.firstDaemon[i]))
		for j := 1; j < podsPerNode-1; j++ {
			if j < globalDaemonSets {
				batch = append(batch, f.putPod(f.newPod(i, "DaemonSet", fmt.Sprint("daemon-", j))))
			} else {
				batch = append(batch, f.putPod(f.newPod(i, "ReplicaSet", fmt.Sprint("web-", (i+j)%300))))
			}
		}
		f.commit(batch...)
		f.size.Add(1)
	}
	f.addDaemonSets()
	f.countDaemons(allReady)
	lab.Await(f.t, func() error {
		pods, err := f.Client.CoreV1().Pods("").
			List(f.ctx, metav1.ListOptions{ResourceVersion: "0", FieldSelector: "spec.nodeName=" + nodeName(nodes-1)})
		if err == nil && len(pods.Items) < podsPerNode {
			err = errors.New("the server's cache is behind")
		}
		return err
	})
	time.Sleep(10 * time.Second) // a round of heartbeats
}

// isOddOneOut is true of every eighth node. Those lack the label type=user.
func isOddOneOut(node int) bool { return node%8 == 7 }

func allReady(_, desired int) int { return desired }

// countDaemons writes the DaemonSets' status, as their controller would. ready gives the number of ready pods, from a
// DaemonSet's index and its number of desired pods.
func (f *farm) countDaemons(ready func(daemon, desired int) int) {
	daemonSets := f.Client.AppsV1().DaemonSets("shop")
	for i := range f.daemonSets {
		desired := len(f.nodes)
		if i >= globalDaemonSets {
			// Nodes are dealt to the pools in turn, so the first pools may have one more.
			pool := i - globalDaemonSets
			desired = (len(f.nodes) - pool + pools - 1) / pools
		}
		status := fmt.Appendf(nil, `{"status":{"observedGeneration":1,"desiredNumberScheduled":%d,`+
			`"currentNumberScheduled":%[1]d,"updatedNumberScheduled":%[1]d,"numberReady":%d}}`, desired, ready(i, desired))
		_, err := daemonSets.Patch(f.ctx, fmt.Sprint("daemon-", i), types.MergePatchType, status, metav1.PatchOptions{},
			"status")
		f.must(err)
	}
}

// beat renews every Lease once in 10 s, evenly. With fewer than 100 nodes it renews them more often.
func (f *farm) beat() {
	// One write at a time could not keep up with thousands of nodes on a busy host, and they would really be late.
	var writes errgroup.Group
	writes.SetLimit(64)
	for i, due := 0, time.Now(); f.ctx.Err() == nil; i++ {
		time.Sleep(time.Until(due))
		size := int(f.size.Load())
		due = due.Add(10 * time.Second / time.Duration(max(size, 100)))
		if time.Since(due) > time.Second { // After a stall, do not catch up in a burst.
			due = time.Now()
		}
		if size > 0 {
			i %= size
		}
		inDarkZone := i%zones == 0 && f.zoneSilent.Load()
		if size > 0 && !inDarkZone && int64(i) != f.silent.Load() {
			lease := f.putLease(i)
			writes.Go(func() error {
				f.commit(lease)
				return nil
			})
		}
	}
	_ = writes.Wait() // none returns an error
}

func (f *farm) setCondition(n *corev1.Node, kind corev1.NodeConditionType, status corev1.ConditionStatus) {
	i := slices.IndexFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind })
	n.Status.Conditions[i].Status = status
	n.Status.Conditions[i].LastTransitionTime = metav1.Now()
	f.commit(f.put("minions/"+n.Name, "v1", "Node", n))
}

// setZone silences a third of the nodes and marks them Unknown, or brings them back.
func (f *farm) setZone(ready corev1.ConditionStatus) {
	f.zoneSilent.Store(ready == corev1.ConditionUnknown)
	for i := 0; i < len(f.nodes); i += zones {
		f.setCondition(f.nodes[i], corev1.NodeReady, ready)
	}
}

// storm creates, fails and deletes the given number of daemon pods, at a little over 1,000
// changes a second. Each is a write of its own, as through the API: a watch that
// is resumed could not find its place among changes that share a resourceVersion.
func (f *farm) storm(pods int) {
	const writers = 16
	const podEvery = 2700 * time.Microsecond // Each pod makes three changes.
	var running sync.WaitGroup
	var made atomic.Int64
	began := time.Now()
	for node := range writers {
		running.Go(func() {
			for i := int(made.Add(1)); i <= pods; i = int(made.Add(1)) {
				time.Sleep(time.Until(began.Add(time.Duration(i) * podEvery)))
				p := f.newPod(node%len(f.nodes), "DaemonSet", "daemon-0")
				p.CreationTimestamp = metav1.Now()
				p.Status = corev1.PodStatus{Phase: corev1.PodPending}
				f.commit(f.putPod(p))
				p.Status.Phase = corev1.PodFailed
				f.commit(f.putPod(p))
				f.commit(remove("pods/shop/" + p.Name))
			}
		})
	}
	running.Wait()
}
