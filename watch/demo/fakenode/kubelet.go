package fakenode

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"kubevitals/watch"
)

// A Kubelet simulates one node.
type Kubelet struct {
	Name  string
	stage *Stage

	beating sync.Mutex // held for the whole of a heartbeat

	mu     sync.Mutex
	node   *corev1.Node // the Node as the kubelet reports it
	dirty  bool         // node's status has not been written since it changed
	silent bool         // the kubelet writes nothing
	// unreachable is the API server's error on calling the kubelet, or empty if the kubelet answers.
	unreachable string
	// cutOff is when the kubelet's own requests began to get no answer.
	cutOff time.Time
	skew   time.Duration
	onPod  func(*corev1.Pod) bool
	endpoints
}

// Node registers a healthy node with a loopback address, and starts its kubelet.
func (s *Stage) Node(name string, edits ...func(*corev1.Node)) *Kubelet {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	room := corev1.ResourceList{
		"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("110"),
	}
	// The node "web-3" is in the pool "web".
	pool := name[:max(0, strings.LastIndex(name, "-"))]
	n := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", PoolLabel: pool,
		}},
		Status: corev1.NodeStatus{
			Capacity: room, Allocatable: room,
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			NodeInfo: corev1.NodeSystemInfo{
				MachineID: id[:32], SystemUUID: id[32:], BootID: id[16:48], OperatingSystem: "linux",
				KubeletVersion: fmt.Sprintf("v1.%d.0", s.Minor),
			},
			Conditions: []corev1.NodeCondition{
				{Type: corev1.NodeMemoryPressure, Status: "False", Reason: "KubeletHasSufficientMemory"},
				{Type: corev1.NodeDiskPressure, Status: "False", Reason: "KubeletHasNoDiskPressure"},
				{Type: corev1.NodeReady, Status: "True", Reason: "KubeletReady", Message: "kubelet is posting ready status"},
			},
		},
	}
	k := &Kubelet{Name: name, stage: s, node: n}
	// The empty key holds the load of the system itself, apart from any pod.
	k.load = map[string]watch.Load{"": {Ops: 12, Bytes: 200 << 10, CPU: 0.4, Memory: 3 << 30}}
	if s.Listen {
		n.Status.DaemonEndpoints.KubeletEndpoint.Port = k.listen()
	}
	if s.EditNode != nil {
		s.EditNode(n)
	}
	for _, edit := range edits {
		edit(n)
	}
	s.mu.Lock()
	s.kubelets[name] = k
	s.mu.Unlock()
	k.Logf("kubelet.go", "Starting kubelet main sync loop.")
	k.Register()
	s.Go(func() {
		// It beats five times in a grace period, first after a random wait. Sleep is false once the stage ends.
		for wait := rand.N(s.Grace / 5); s.Sleep(wait); wait = s.Grace / 5 {
			_ = k.beat() // like a real kubelet, it tries again next time
		}
	})
	return k
}

// Register creates the Node, as a kubelet does when it starts, and sends a heartbeat at once.
func (k *Kubelet) Register(edits ...func(*corev1.Node)) {
	k.mu.Lock()
	for _, edit := range edits {
		edit(k.node)
	}
	n := k.node.DeepCopy()
	n.Status = k.status(nil)             // the API has no conditions yet
	for i := range n.Status.Conditions { // only the demo's server lets a node be older than its registration
		n.Status.Conditions[i].LastTransitionTime = cmp.Or(n.CreationTimestamp, n.Status.Conditions[i].LastTransitionTime)
	}
	k.mu.Unlock()
	k.stage.Check(k.stage.Client.CoreV1().Nodes().Create(k.stage.ctx, n, metav1.CreateOptions{}))
	k.Resume()
}

// Stall stops the kubelet's heartbeats and its work on pods. The kubelet still serves its log.
func (k *Kubelet) Stall() { k.set(func() { k.silent = true }) }

// Die switches the machine off.
func (k *Kubelet) Die() { k.fail("dial tcp 127.0.0.1:10250: connect: no route to host") }

// Stop ends the kubelet's process, on a machine that stays up.
func (k *Kubelet) Stop() { k.fail("dial tcp 127.0.0.1:10250: connect: connection refused") }

// Freeze leaves the kubelet's port open, with nothing answering.
func (k *Kubelet) Freeze() { k.fail("net/http: TLS handshake timeout") }

// CutOff drops the kubelet's packets to the API server. The kubelet still answers requests.
func (k *Kubelet) CutOff() {
	k.set(func() {
		k.silent = true
		k.cutOff = time.Now()
	})
}

// fail silences the kubelet, and makes the API server fail to reach it with the given error.
func (k *Kubelet) fail(why string) {
	k.set(func() {
		k.silent = true
		k.unreachable = why
	})
}

// Resume undoes Stall, Die, Stop, Freeze and CutOff, with a heartbeat at once.
// Like any error of a script, that of the heartbeat goes to the stage's Check, which ignores its first argument.
func (k *Kubelet) Resume() {
	k.set(func() {
		k.silent = false
		k.unreachable = ""
		k.cutOff = time.Time{}
		k.dirty = true
	})
	k.stage.Check(nil, k.beat())
}

// Skew sets the node's clock off by d.
func (k *Kubelet) Skew(d time.Duration) { k.set(func() { k.skew = d }) }

// OnPod lets a script set pods' status. If handle returns false, the pod runs as usual. If it returns true, the kubelet
// neither starts nor removes the pod.
func (k *Kubelet) OnPod(handle func(*corev1.Pod) bool) { k.set(func() { k.onPod = handle }) }

// Report changes the node's status, and writes it at once.
func (k *Kubelet) Report(edit func(*corev1.NodeStatus)) {
	k.set(func() {
		edit(&k.node.Status)
		k.dirty = true
	})
	k.stage.Check(nil, k.beat())
}

// Condition reports a condition.
func (k *Kubelet) Condition(kind corev1.NodeConditionType, status corev1.ConditionStatus, reason, message string) {
	k.Report(func(s *corev1.NodeStatus) {
		s.Conditions = slices.DeleteFunc(s.Conditions, func(c corev1.NodeCondition) bool { return c.Type == kind })
		s.Conditions = append(s.Conditions,
			corev1.NodeCondition{Type: kind, Status: status, Reason: reason, Message: message})
	})
}

// StoredNode reads the kubelet's Node from the API. It returns nil if there is none.
func (k *Kubelet) StoredNode() *corev1.Node {
	n, err := k.stage.Client.CoreV1().Nodes().Get(k.stage.ctx, k.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return n
}

// set changes the kubelet's state. It waits for a heartbeat in flight, so that no heartbeat follows Stall.
func (k *Kubelet) set(change func()) {
	k.beating.Lock()
	defer k.beating.Unlock()
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
}

// status returns the node's status with the times of its conditions set, given the conditions that the API has.
// The caller holds mu.
func (k *Kubelet) status(stored []corev1.NodeCondition) corev1.NodeStatus {
	status := *k.node.Status.DeepCopy()
	now := metav1.NewTime(time.Now().Add(k.skew))
	for i := range status.Conditions {
		c := &status.Conditions[i]
		c.LastHeartbeatTime = now
		c.LastTransitionTime = now
		for _, was := range stored {
			if was.Type == c.Type && was.Status == c.Status {
				c.LastTransitionTime = was.LastTransitionTime
			}
		}
	}
	return status
}

// beat sends one heartbeat. From 1.14 that is a Lease's renewal, and the status is written only if it has changed.
func (k *Kubelet) beat() error {
	k.beating.Lock()
	defer k.beating.Unlock()
	k.mu.Lock()
	silent := k.silent
	dirty := k.dirty
	now := time.Now().Add(k.skew)
	k.mu.Unlock()
	if silent {
		return nil
	}
	s := k.stage
	if s.Minor >= 14 {
		if err := k.renew(now); err != nil || !dirty {
			return err
		}
	}
	return retry.RetryOnConflict(conflictPauses, func() error {
		n, err := s.Client.CoreV1().Nodes().Get(s.ctx, k.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		k.mu.Lock()
		n.Status = k.status(n.Status.Conditions)
		k.mu.Unlock()
		_, err = s.Client.CoreV1().Nodes().UpdateStatus(s.ctx, n, metav1.UpdateOptions{})
		if err == nil {
			k.mu.Lock()
			k.dirty = false
			k.mu.Unlock()
			const pause = 0 // between the read and the write that are logged
			k.LogRound(time.Now(), pause)
		}
		return err
	})
}

// renew renews the node's Lease, or creates it.
func (k *Kubelet) renew(now time.Time) error {
	s := k.stage
	leases := s.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: k.Name}, Spec: coordinationv1.LeaseSpec{
		HolderIdentity: &k.Name, LeaseDurationSeconds: new(int32(s.Grace.Seconds() * 4 / 5)), // four heartbeats
		RenewTime: &metav1.MicroTime{Time: now},
	}}
	patch, err := json.Marshal(map[string]any{"spec": lease.Spec})
	if err != nil {
		return err
	}
	_, err = leases.Patch(s.ctx, k.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		_, err = leases.Create(s.ctx, lease, metav1.CreateOptions{})
	}
	return err
}
