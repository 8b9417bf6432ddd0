// Package fakenode acts the part of kubelets against any API server.
//
// A [Stage] registers nodes, keeps their heartbeats going, admits and "runs"
// the pods bound to them, and serves their logs and statistics. No container
// ever starts. Scripts then make a [Kubelet] misbehave as real ones do.
package fakenode

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"kubevitals/watch"
	"kubevitals/watch/process"
)

// PoolLabel is on every simulated node. Its value is the part of the node's name before the last dash.
const PoolLabel = "pool"

// A Stage simulates nodes on one cluster. Its methods keep their first error for
// [Stage.Err], so that scripts read as stories.
type Stage struct {
	Client kubernetes.Interface
	// Minor is the server's minor version, as 34 for 1.34.
	Minor int
	// Grace is the cluster's node grace period. Kubelets beat five times in it.
	Grace time.Duration
	// Listen makes each new kubelet serve HTTPS on loopback.
	Listen bool
	// EditNode, if set, edits each new node first.
	EditNode func(*corev1.Node)

	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
	mu       sync.Mutex
	kubelets map[string]*Kubelet
	err      error
}

// New starts a stage. Close ends it.
func New(config *rest.Config, grace time.Duration) (*Stage, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // no rate limit
	config.ContentType = "application/json"
	config.WarningHandler = rest.NoWarnings{}
	config.UserAgent = "kubelet"
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	info, err := client.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	v, err := version.ParseGeneric(info.GitVersion)
	if err != nil {
		return nil, err
	}
	s := &Stage{Client: client, Minor: int(v.Minor()), Grace: grace, kubelets: map[string]*Kubelet{}}
	s.ctx, s.stop = context.WithCancel(context.Background())

	s.runPods()
	return s, nil
}

// Close stops every kubelet and script.
func (s *Stage) Close() {
	s.stop()
	s.running.Wait()
}

// Context is done once the stage is closed.
func (s *Stage) Context() context.Context { return s.ctx }

// Go runs a script in the background. The script must return once Sleep returns false.
func (s *Stage) Go(script func()) { s.running.Go(process.Guard(script)) }

// Sleep waits for d, and returns false if the stage closes first.
func (s *Stage) Sleep(d time.Duration) bool {
	select {
	case <-s.ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// Until polls, and reports whether the condition came true before the stage closed.
func (s *Stage) Until(condition func() bool) bool {
	for !condition() {
		if !s.Sleep(200 * time.Millisecond) {
			return false
		}
	}
	return true
}

// Check keeps err if it is the stage's first. The unused argument lets a client's call be passed as it is.
func (s *Stage) Check(_ any, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil && s.ctx.Err() == nil {
		s.err = err
	}
}

// Err is the first thing that went wrong in a script.
func (s *Stage) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Kubelet returns the kubelet of a node, or nil.
func (s *Stage) Kubelet(node string) *Kubelet {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kubelets[node]
}

// Pool starts count nodes, called NAME-1, NAME-2 and so on, and creates the namespace NAME.
func (s *Stage) Pool(name string, count int, edits ...func(i int, n *corev1.Node)) []*Kubelet {
	s.Check(s.Client.CoreV1().Namespaces().
		Create(s.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
	pool := make([]*Kubelet, count)
	for i := range pool {
		pool[i] = s.Node(fmt.Sprintf("%s-%d", name, i+1), func(n *corev1.Node) {
			for _, edit := range edits {
				edit(i, n)
			}
		})
	}
	return pool
}

// conflictPauses outlast an old server's cache. While that is behind, even a write with no precondition may conflict.
var conflictPauses = wait.Backoff{Duration: 20 * time.Millisecond, Factor: 2, Steps: 10}

// Patch applies a JSON merge patch to a node, a namespace or a DaemonSet, as the named client.
func (s *Stage) Patch(manager string, ref watch.Ref, patch string) {
	client := s.Client.CoreV1().RESTClient()
	if ref.Kind == watch.KindDaemonSet {
		client = s.Client.AppsV1().RESTClient()
	}
	s.Check(nil, retry.RetryOnConflict(conflictPauses, func() error {
		return client.Patch(types.MergePatchType).Resource(strings.ToLower(ref.Kind)+"s").
			NamespaceIfScoped(ref.Namespace, ref.Namespace != "").
			Name(ref.Name).Param("fieldManager", manager).Body([]byte(patch)).Do(s.ctx).Error()
	}))
}

// Pod creates a pod with no controller, bound to the node.
func (s *Stage) Pod(namespace, name, node string, edits ...func(*corev1.Pod)) {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}}, Spec: podSpec(name),
	}
	p.Spec.NodeName = node
	for _, edit := range edits {
		edit(p)
	}
	s.Check(s.Client.CoreV1().Pods(namespace).Create(s.ctx, p, metav1.CreateOptions{}))
}

// Runs reports whether the pod has started.
func (s *Stage) Runs(namespace, name string) bool {
	p, err := s.Client.CoreV1().Pods(namespace).Get(s.ctx, name, metav1.GetOptions{})
	return err == nil && p.Status.Phase == corev1.PodRunning
}

// Refuses reports whether admission would refuse such a pod, for that reason. Its dry run needs Kubernetes 1.13.
func (s *Stage) Refuses(namespace, name string, edit func(*corev1.PodSpec), reason string) bool {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}}, Spec: podSpec(name),
	}
	edit(&p.Spec)
	_, err := s.Client.CoreV1().Pods(namespace).Create(s.ctx, p, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err != nil && strings.Contains(err.Error(), reason)
}

// RecordWarning records an event, as a kubelet does.
func (s *Stage) RecordWarning(about corev1.ObjectReference, reason, message string) {
	s.Check(s.Client.CoreV1().Events(cmp.Or(about.Namespace, metav1.NamespaceDefault)).Create(s.ctx, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{GenerateName: about.Name + "."}, InvolvedObject: about, Type: corev1.EventTypeWarning,
		Reason: reason, Message: message, FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
	}, metav1.CreateOptions{}))
}

// AnnounceGrace creates the pod through which kubeadm's clusters show their grace period. The pod has no node,
// and names a scheduler that does not exist, so it never runs.
func (s *Stage) AnnounceGrace() {
	s.Pod(metav1.NamespaceSystem, "kube-controller-manager", "", func(p *corev1.Pod) {
		p.Spec.SchedulerName = "none"
		p.Spec.Containers[0].Command = []string{"kube-controller-manager", "--node-monitor-grace-period=" + s.Grace.String()}
	})
}

func podSpec(name string) corev1.PodSpec {
	return corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "registry.example/" + name + ":1"}}}
}
