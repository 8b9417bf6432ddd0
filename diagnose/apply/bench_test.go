package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

// A bench is a fixer on a real control plane, with only the rights that the manual lists.
type bench struct {
	*Fixer
	*testing.T
	plane *lab.Plane
	front *lab.Front
	pool  string
	// ahead has the cluster judged as if its state had lasted that much longer.
	ahead time.Duration
}

// judging is held by one case at a time. Dozens that all judge the whole cluster at once
// would starve the played kubelets, which share this process, and pods would stay Pending.
var judging sync.Mutex

func newBench(t *testing.T, p *lab.Plane, sc demo.Scenario) *bench {
	b := &bench{T: t, plane: p, front: p.Front(), pool: path.Base(t.Name())}
	w := lab.Watch(t, b.front.Target(lab.Alice))
	w.Await("seeing all with the read-only role", func(s *watch.Snapshot) bool { return len(s.Blind()) == 0 })
	b.Fixer = &Fixer{Config: w.Config, Journal: &Journal{Dir: t.TempDir()}, Latest: func() *diagnose.Diagnosis {
		judging.Lock()
		defer judging.Unlock()
		return new(diagnose.Engine).Diagnose(w.Snapshot(b.ahead))
	}}
	t.Cleanup(func() { // or its loop would go on beside the other cases
		_ = p.Client.AppsV1().DaemonSets(b.pool).Delete(p.Context(), "fluentd", metav1.DeleteOptions{})
	})
	if sc.Pool != "" {
		sc.Pool = b.pool
		sc.Stage(p.Stage)
	}
	return b
}

func (b *bench) node(suffix string) watch.Ref { return watch.NodeRef(b.pool + "-" + suffix) }

// await returns the remedy's offer once the object has a finding of that rule, if any is named.
func (b *bench) await(object watch.Ref, rule, id string) (offer finding.Offer) {
	b.Helper()
	lab.Await(b, func() error {
		d := b.Latest()
		offers := b.Offers(d, object)
		i := slices.IndexFunc(offers, func(o finding.Offer) bool { return o.ID == id })
		if i < 0 || rule != "" && !slices.ContainsFunc(d.About(object), func(f *finding.Finding) bool {
			return f.Rule == rule && (object.Kind == watch.KindNode || len(f.Nodes) == 3)
		}) {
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
		dry := b.plane.Minor >= 13 && strings.Contains(r.URL.RawQuery+string(body), "dryRun")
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

// try applies the plan, again if a busy machine has left our view stale for a moment.
func (b *bench) try(ctx context.Context, p *Plan, confirmed bool, progress func(Progress)) (out Outcome) {
	b.Helper()
	lab.Await(b, func() error {
		if out = b.Apply(ctx, p, confirmed, progress); strings.HasSuffix(out.Text, "our view of the cluster is stale") {
			return errors.New(out.Text)
		}
		return nil
	})
	return out
}

func (b *bench) apply(p *Plan, want string) Outcome {
	b.Helper()
	out := b.try(b.Context(), p, true, func(Progress) {})
	if !regexp.MustCompile(want).MatchString(out.Text) || out.Verified != strings.HasPrefix(want, "Verified") {
		b.Fatalf("%s: got %+v, want %q", p.Title, out, want)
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

// state is all that remedies may change in the pool, other than pods.
func (b *bench) state() string {
	ctx, core := b.Context(), b.plane.Client.CoreV1()
	ns, err1 := core.Namespaces().Get(ctx, b.pool, metav1.GetOptions{})
	nodes, err2 := core.Nodes().List(ctx, metav1.ListOptions{LabelSelector: fakenode.PoolLabel + "=" + b.pool})
	sets, err3 := b.plane.Client.AppsV1().DaemonSets(b.pool).List(ctx, metav1.ListOptions{})
	if err := errors.Join(err1, err2, err3); err != nil {
		b.Fatal(err)
	}
	parts := []any{ns.Annotations}
	for _, n := range nodes.Items {
		delete(n.Labels, "beta.kubernetes.io/os") // the controller manager adds it in its own time
		parts = append(parts, n.Labels, n.Spec.Unschedulable)
	}
	for _, d := range sets.Items {
		parts = append(parts, d.Spec)
	}
	text, _ := json.Marshal(parts)
	return string(text)
}

func (b *bench) fluentd() watch.Ref {
	return watch.Ref{Kind: watch.KindDaemonSet, Namespace: b.pool, Name: "fluentd"}
}

// quietNode starts one node and silences it.
func (b *bench) quietNode() (*fakenode.Kubelet, finding.Offer) {
	k := b.plane.Pool(b.pool, 1)[0]
	k.Stall()
	return k, b.await(b.node("1"), "node-silent", fixes.DeleteNode)
}

// pastes demands that the plan's own commands, run by the cluster's kubectl, make its change.
func (b *bench) pastes(p *Plan) {
	b.Helper()
	for _, command := range p.Commands {
		if err := b.plane.Paste(command); err != nil {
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

// ready waits until the workload has that many ready pods, and no others. It returns them.
func (b *bench) ready(name string, count int) (pods []*watch.Pod) {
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
	return pods
}

// says demands that some part of a plan matches.
func (b *bench) says(part any, pattern string) {
	b.Helper()
	if text := fmt.Sprint(part); !regexp.MustCompile(pattern).MatchString(text) {
		b.Errorf("want %q in %s", pattern, text)
	}
}
