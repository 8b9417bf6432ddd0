package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/cluster/login"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

// A bench is a fixer for one test's pool, with the steps and assertions that the tests share.
type bench struct {
	*Fixer
	*testing.T
	cluster *testPool
	front   front
	// target is the cluster as it is reached through the front.
	target login.Target
	pool   string
	// ahead has the cluster judged as if its state had lasted that much longer.
	ahead time.Duration
}

// judging is held by one test at a time. Dozens that all judge the whole cluster at once
// would starve the played kubelets, which share this process, and pods would stay Pending.
var judging sync.Mutex

func newBench(t *testing.T, p *testPool, sc demo.Scenario) *bench {
	front, target := p.startFront()
	b := &bench{T: t, cluster: p, front: front, target: target, pool: p.name}
	b.Fixer = &Fixer{UndoLog: &UndoLog{Dir: t.TempDir()}}
	b.startWatching()
	t.Cleanup(func() { // or its loop would go on beside the other tests
		_ = p.Client.AppsV1().DaemonSets(b.pool).Delete(p.Context(), "fluentd", metav1.DeleteOptions{})
	})
	if sc.Pool != "" {
		sc.Pool = b.pool
		sc.Stage(p.Stage)
	}
	return b
}

// startWatching gives the fixer a new view of the cluster.
func (b *bench) startWatching() {
	w := lab.Watch(b.T, b.target)
	w.Await("seeing all with the read-only role", func(s *watch.Snapshot) bool { return len(s.BlindStreams()) == 0 })
	b.Config = w.Config
	b.Latest = func() *diagnose.Diagnosis {
		judging.Lock()
		defer judging.Unlock()
		return new(diagnose.Engine).Diagnose(w.Snapshot(b.ahead))
	}
}

func (b *bench) node(suffix string) watch.Ref { return watch.NodeRef(b.pool + "-" + suffix) }

// awaitOffer returns the fix's offer once the object has a finding of that rule, if any is named.
func (b *bench) awaitOffer(object watch.Ref, rule, id string) (offer finding.Offer) {
	b.Helper()
	lab.Await(b, func() error {
		d := b.Latest()
		offers := b.Offers(d, object)
		i := slices.IndexFunc(offers, func(o finding.Offer) bool { return o.ID == id })
		found := rule == "" || slices.ContainsFunc(d.FindingsAbout(object), func(f *finding.Finding) bool {
			complete := object.Kind == watch.KindNode || len(f.Nodes) == 3
			return f.Rule == rule && complete
		})
		if i < 0 || !found {
			return fmt.Errorf("%s has no %s with %s", object, rule, id)
		}
		offer = offers[i]
		return nil
	})
	return offer
}

func (b *bench) until(what string, test func(*diagnose.Diagnosis) bool) {
	b.Helper()
	lab.Await(b, func() error {
		if !test(b.Latest()) {
			return errors.New("not yet: " + what)
		}
		return nil
	})
}

// plan also proves that a preview sends nothing that the server would store.
func (b *bench) plan(offers ...finding.Offer) *Plan {
	b.Helper()
	b.front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		dry := b.cluster.Minor >= 13 && strings.Contains(r.URL.RawQuery+string(body), "dryRun")
		if r.Method != http.MethodGet && !dry && !strings.HasSuffix(r.URL.Path, "accessreviews") {
			b.Errorf("the preview sent %s %s", r.Method, r.URL)
		}
		next.ServeHTTP(w, r)
	})
	defer b.front.Intercept(nil)
	p, err := b.Plan(b.Context(), offers...)
	if err != nil || p.Blocked != "" || len(p.Effects) == 0 || len(p.Commands) == 0 || p.Reversal == "" {
		b.Fatalf("%v: %+v", err, p)
	}
	return p
}

// awaitFreshView waits until no stream is stale, as a busy machine can leave one.
func (b *bench) awaitFreshView() {
	b.Helper()
	b.until("our view is fresh", func(d *diagnose.Diagnosis) bool {
		_, stale := d.InState(watch.Stale)
		return !stale
	})
}

func (b *bench) applyOnce(ctx context.Context, p *Plan, confirmed bool, progress func(Progress)) Outcome {
	b.Helper()
	b.awaitFreshView()
	return b.Apply(ctx, p, confirmed, progress)
}

func (b *bench) apply(p *Plan, want string) Outcome {
	b.Helper()
	out := b.applyOnce(b.Context(), p, true, func(Progress) {})
	if !regexp.MustCompile(want).MatchString(out.Text) || out.Verified != strings.HasPrefix(want, "Verified") {
		b.Fatalf("%s %q: got %+v, want %q", p.Title, p.Effects, out, want)
	}
	return out
}

func (b *bench) undo() *Plan {
	b.Helper()
	p, err := b.Undo(b.Context(), "")
	if err != nil {
		b.Fatal(err)
	}
	b.apply(p, "Verified")
	return p
}

// storedPool returns the pool's nodes and DaemonSets, as the server has them.
func (b *bench) storedPool() ([]corev1.Node, []appsv1.DaemonSet) {
	inPool := metav1.ListOptions{LabelSelector: fakenode.PoolLabel + "=" + b.pool}
	nodes, err := b.cluster.Client.CoreV1().Nodes().List(b.Context(), inPool)
	if err != nil {
		b.Fatal(err)
	}
	daemonSets, err := b.cluster.Client.AppsV1().DaemonSets(b.pool).List(b.Context(), metav1.ListOptions{})
	if err != nil {
		b.Fatal(err)
	}
	return nodes.Items, daemonSets.Items
}

// state is all that fixes may change in the pool, other than pods.
func (b *bench) state() string {
	ns, err := b.cluster.Client.CoreV1().Namespaces().Get(b.Context(), b.pool, metav1.GetOptions{})
	if err != nil {
		b.Fatal(err)
	}
	nodes, daemonSets := b.storedPool()
	parts := []any{ns.Annotations}
	for _, n := range nodes {
		delete(n.Labels, "beta.kubernetes.io/os") // the controller manager adds it in its own time
		parts = append(parts, n.Labels, n.Spec.Unschedulable)
	}
	for _, d := range daemonSets {
		parts = append(parts, d.Spec)
	}
	text, _ := json.Marshal(parts)
	return string(text)
}

func (b *bench) fluentd() watch.Ref {
	return watch.Ref{Kind: watch.KindDaemonSet, Namespace: b.pool, Name: "fluentd"}
}

// pastes demands that the plan's own commands, run by the cluster's kubectl, make its change.
func (b *bench) pastes(p *Plan) {
	b.Helper()
	for _, s := range p.steps {
		b.cluster.awaitCache(s.Object)
	}
	for _, command := range p.Commands {
		if err := b.cluster.Paste(command); err != nil {
			b.Fatal(err)
		}
	}
	a, err := b.connect()
	if err == nil {
		err = p.readBack(b.Context(), a)
	}
	if err != nil {
		b.Fatalf("after %q: %v", p.Commands, err)
	}
}

// undoByPasting is undo, with kubectl in our place.
func (b *bench) undoByPasting() {
	b.Helper()
	p, err := b.Undo(b.Context(), "")
	if err != nil {
		b.Fatal(err)
	}
	b.pastes(p)
}

// awaitReady waits until the workload has that many ready pods, and no others. It returns them.
func (b *bench) awaitReady(name string, count int) (pods []*watch.Pod) {
	b.Helper()
	b.until(fmt.Sprint(count, " ready pods of ", name), func(d *diagnose.Diagnosis) bool {
		pods = nil
		for p := range d.Pods() {
			if p.Namespace == b.pool && strings.HasPrefix(p.Name, name) {
				pods = append(pods, p)
			}
		}
		return len(pods) == count && !slices.ContainsFunc(pods, func(p *watch.Pod) bool { return !p.Ready || p.Deleting })
	})
	b.until("the pool's nodes and DaemonSets show", b.seesPool)
	return pods
}

// seesPool reports whether our view has each node and DaemonSet of the pool. Their pods may have come sooner.
func (b *bench) seesPool(d *diagnose.Diagnosis) bool {
	nodes, daemonSets := b.storedPool()
	for _, n := range nodes {
		if !d.Node(n.Name).IsRegistered() {
			return false
		}
	}
	for _, ds := range daemonSets {
		seen := d.DaemonSet(watch.Ref{Kind: watch.KindDaemonSet, Namespace: b.pool, Name: ds.Name})
		if seen == nil || seen.DaemonSet == nil {
			return false
		}
	}
	return true
}

// says demands that some part of a plan matches.
func (b *bench) says(part any, pattern string) {
	b.Helper()
	if text := fmt.Sprint(part); !regexp.MustCompile(pattern).MatchString(text) {
		b.Errorf("want %q in %s", pattern, text)
	}
}

// when applies the plan, and calls then at the first progress that matches.
func (b *bench) when(plan *Plan, pattern string, then func(stop func())) Outcome {
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var called bool
	out := b.applyOnce(ctx, plan, true, func(p Progress) {
		if !called && regexp.MustCompile(pattern).MatchString(p.Text) {
			called = true
			then(stop)
		}
	})
	if !called {
		b.Errorf("no progress said %q: %s", pattern, out.Text)
	}
	return out
}

// staying counts the pods on a node that have not been evicted, as the server has them.
func (b *bench) staying(suffix string) (count int) {
	pods, err := b.cluster.Client.CoreV1().Pods(b.pool).List(b.Context(), metav1.ListOptions{})
	if err != nil {
		b.Fatal(err)
	}
	for _, p := range pods.Items {
		if p.Spec.NodeName == b.node(suffix).Name && p.DeletionTimestamp == nil {
			count++
		}
	}
	return count
}

func (b *bench) cordoned(suffix string) bool {
	return b.cluster.Kubelet(b.node(suffix).Name).StoredNode().Spec.Unschedulable
}

func requesting(cpu string) func(*corev1.PodSpec) {
	return func(s *corev1.PodSpec) {
		s.Containers[0].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse(cpu)}
	}
}

// refuses demands that one key is not enough for the plan, for that reason, and that nothing is written.
func (b *bench) refuses(p *Plan, reason string) {
	b.Helper()
	before := b.state()
	b.says(p.ReasonsToTypeName, reason)
	out := b.applyOnce(b.Context(), p, false, func(Progress) {})
	b.says(out.Text, "^Refused, and nothing was changed: .*pass --force")
	if b.state() != before {
		b.Error("a refused plan wrote")
	}
}

// cordon is a colleague's, and returns once our watch shows it.
func (b *bench) cordon(suffixes ...string) {
	for _, suffix := range suffixes {
		b.cluster.colleagueRuns("cordon", b.node(suffix).Name)
		b.awaitCordon(suffix)
	}
}

func (b *bench) awaitCordon(suffix string) {
	b.Helper()
	name := b.node(suffix).Name
	b.until("the cordon shows", func(d *diagnose.Diagnosis) bool { return d.Node(name).Node.Unschedulable })
}

// awaitNodes waits until our view has that many of the pool's nodes, past the taint of a new node.
func (b *bench) awaitNodes(count int) {
	b.Helper()
	b.until("the nodes take pods", func(d *diagnose.Diagnosis) bool {
		for i := range count {
			n := d.Node(b.node(fmt.Sprint(i + 1)).Name)
			if !n.IsRegistered() || n.Node.HasTaint(corev1.TaintNodeNotReady) {
				return false
			}
		}
		return true
	})
}

// addNode adds a node, and waits until it takes pods.
func (b *bench) addNode(suffix string, edits ...func(*corev1.Node)) {
	name := b.cluster.Node(b.node(suffix).Name, edits...).Name
	b.until(name+" takes pods", func(d *diagnose.Diagnosis) bool {
		n := d.Node(name)
		return n != nil && n.Readiness() == watch.Ready && len(n.Node.Taints) == 0
	})
}

func withCPU(cpu string) func(*corev1.Node) {
	return func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse(cpu) }
}
