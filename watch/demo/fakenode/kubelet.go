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

// A Kubelet plays one node.
type Kubelet struct {
	Name  string
	stage *Stage

	beating sync.Mutex // held for the whole of a heartbeat

	mu     sync.Mutex
	node   *corev1.Node // as it reports itself
	dirty  bool
	silent bool // it writes nothing
	// unreachable is the API server's error on calling it, or empty if it answers.
	unreachable string
	// cutOff is when its own requests began to get no answer.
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
	n := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", PoolLabel: name[:max(0, strings.LastIndex(name, "-"))],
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
	k.load = map[string]watch.Load{"": {Ops: 12, Bytes: 200 << 10, CPU: 0.4, Memory: 3 << 30}}
	if s.Listen {
		n.Status.DaemonEndpoints.KubeletEndpoint.Port = k.listen()
	}
	if s.Dress != nil {
		s.Dress(n)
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
		for wait := rand.N(s.Grace / 5); s.Sleep(wait); wait = s.Grace / 5 {
			_ = k.beat() // as a real one, it tries again next time
		}
	})
	return k
}

// Register creates the Node, as a kubelet does when it starts, and beats at once.
func (k *Kubelet) Register(edits ...func(*corev1.Node)) {
	k.mu.Lock()
	for _, edit := range edits {
		edit(k.node)
	}
	n := k.node.DeepCopy()
	n.Status = k.status(nil)
	for i := range n.Status.Conditions { // only the demo's server lets a node be older than its registration
		n.Status.Conditions[i].LastTransitionTime = cmp.Or(n.CreationTimestamp, n.Status.Conditions[i].LastTransitionTime)
	}
	k.mu.Unlock()
	k.stage.Check(k.stage.Client.CoreV1().Nodes().Create(k.stage.ctx, n, metav1.CreateOptions{}))
	k.Resume()
}

// Stall stops its heartbeats and its work on pods. It still serves its log.
func (k *Kubelet) Stall() { k.set(func() { k.silent = true }) }

// Die switches its machine off.
func (k *Kubelet) Die() { k.fail("dial tcp 127.0.0.1:10250: connect: no route to host") }

// Stop ends its process, on a machine that stays up.
func (k *Kubelet) Stop() { k.fail("dial tcp 127.0.0.1:10250: connect: connection refused") }

// Freeze leaves its port open, with nothing answering.
func (k *Kubelet) Freeze() { k.fail("net/http: TLS handshake timeout") }

// CutOff drops its packets to the API server. It still answers.
func (k *Kubelet) CutOff() { k.set(func() { k.silent, k.cutOff = true, time.Now() }) }

func (k *Kubelet) fail(why string) { k.set(func() { k.silent, k.unreachable = true, why }) }

// Resume undoes any of those, with a heartbeat at once.
func (k *Kubelet) Resume() {
	k.set(func() { k.silent, k.unreachable, k.cutOff, k.dirty = false, "", time.Time{}, true })
	k.stage.Check(nil, k.beat())
}

// Skew sets its clock off by d.
func (k *Kubelet) Skew(d time.Duration) { k.set(func() { k.skew = d }) }

// OnPod lets a script set pods' status. If it returns false, the pod runs as usual.
func (k *Kubelet) OnPod(handle func(*corev1.Pod) bool) { k.set(func() { k.onPod = handle }) }

// Report changes what it says of itself, at once.
func (k *Kubelet) Report(edit func(*corev1.NodeStatus)) {
	k.set(func() { edit(&k.node.Status); k.dirty = true })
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

// Stored reads its Node from the API. It is nil if there is none.
func (k *Kubelet) Stored() *corev1.Node {
	n, err := k.stage.Client.CoreV1().Nodes().Get(k.stage.ctx, k.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return n
}

// set waits for a heartbeat in flight, so that none follows Stall.
func (k *Kubelet) set(change func()) {
	k.beating.Lock()
	defer k.beating.Unlock()
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
}

// status stamps its conditions. The caller holds mu.
func (k *Kubelet) status(stored []corev1.NodeCondition) corev1.NodeStatus {
	status, now := *k.node.Status.DeepCopy(), metav1.NewTime(time.Now().Add(k.skew))
	for i := range status.Conditions {
		c := &status.Conditions[i]
		c.LastHeartbeatTime, c.LastTransitionTime = now, now
		for _, was := range stored {
			if was.Type == c.Type && was.Status == c.Status {
				c.LastTransitionTime = was.LastTransitionTime
			}
		}
	}
	return status
}

func (k *Kubelet) beat() error {
	k.beating.Lock()
	defer k.beating.Unlock()
	k.mu.Lock()
	silent, dirty, now := k.silent, k.dirty, time.Now().Add(k.skew)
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
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		n, err := s.Client.CoreV1().Nodes().Get(s.ctx, k.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		k.mu.Lock()
		n.Status = k.status(n.Status.Conditions)
		k.mu.Unlock()
		if _, err = s.Client.CoreV1().Nodes().UpdateStatus(s.ctx, n, metav1.UpdateOptions{}); err == nil {
			k.mu.Lock()
			k.dirty = false
			k.mu.Unlock()
			k.LogRound(time.Now(), 0)
		}
		return err
	})
}

func (k *Kubelet) renew(now time.Time) error {
	s := k.stage
	leases := s.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: k.Name}, Spec: coordinationv1.LeaseSpec{
		HolderIdentity: &k.Name, LeaseDurationSeconds: new(int32(s.Grace.Seconds() * 4 / 5)),
		RenewTime: &metav1.MicroTime{Time: now},
	}}
	patch, err := json.Marshal(map[string]any{"spec": lease.Spec})
	if err != nil {
		return err
	}
	if _, err = leases.Patch(s.ctx, k.Name, types.MergePatchType, patch,
		metav1.PatchOptions{}); apierrors.IsNotFound(err) {
		_, err = leases.Create(s.ctx, lease, metav1.CreateOptions{})
	}
	return err
}
