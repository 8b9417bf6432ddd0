package apply

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"kubevitals/watch"
	"kubevitals/watch/cluster/login"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

// A testPool is one test's share of the round's cluster: a namespace and a pool of nodes, both of the same name.
// A method that needs a real control plane skips the test on the in-memory server, and says why.
type testPool struct {
	*fakenode.Stage
	name string

	t *testing.T
	// plane is nil for the in-memory server.
	plane *lab.Plane
}

// newPool makes the test parallel, and starts the round's cluster if no other test has.
func newPool(t *testing.T, name string) *testPool {
	t.Parallel()
	t.Log("on", current.version)
	current.start.Do(func() { current.startCluster(roundT{t, current}) })
	if current.stage == nil {
		lab.Missing(t, "the cluster "+current.version+" did not start")
	}
	p := &testPool{Stage: current.stage, name: name, t: t}
	if current.plane != nil {
		p.plane = current.plane.For(t)
	}
	return p
}

// needs returns the real control plane, or skips the test for want of that feature.
func (p *testPool) needs(feature string) *lab.Plane {
	p.t.Helper()
	if p.plane == nil {
		p.t.Skip("it needs a real control plane, for " + feature)
	}
	return p.plane
}

func (p *testPool) Kubectl(args ...string) string { return p.needs("kubectl").Kubectl(args...) }
func (p *testPool) Paste(line string) error       { return p.needs("kubectl").RunShell(line) }

// Deployment creates a Deployment. The in-memory server has none, but replaces a ReplicaSet's pods, so there it makes
// the pods, on the pool's first node. Pods with requests or constraints need the real scheduler.
func (p *testPool) Deployment(pool, name string, replicas int32, edits ...func(*corev1.PodSpec)) {
	if p.plane != nil || len(edits) > 0 {
		p.needs("the scheduler").Deployment(pool, name, replicas, edits...)
		return
	}
	const hash = "7c9d6f8b5"
	for range replicas {
		p.Pod(pool, name, pool+"-1", func(pod *corev1.Pod) {
			pod.Name = ""
			pod.GenerateName = name + "-" + hash + "-"
			pod.Labels["pod-template-hash"] = hash
			pod.OwnerReferences = []metav1.OwnerReference{
				{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: name + "-" + hash, Controller: new(true)},
			}
			pod.Spec.NodeSelector = map[string]string{fakenode.PoolLabel: pool}
		})
	}
}

func (p *testPool) StatefulSet(pool, name string, replicas int32, edits ...func(*corev1.PodSpec)) {
	p.needs("StatefulSets and the scheduler").StatefulSet(pool, name, replicas, edits...)
}

// awaitCache keeps an old server from losing or refusing a test's own write that closely follows another.
func (p *testPool) awaitCache(ref watch.Ref) {
	if !patchesItsCache(p.Minor) {
		return
	}
	a := api{dynamic: dynamic.NewForConfigOrDie(p.plane.Config(lab.Admin))}
	lab.Await(p.t, func() error {
		stored, err := a.find(p.Context(), ref)
		if err != nil || stored == nil {
			return err
		}
		return a.awaitCache(p.Context(), stored)
	})
}

// Patch is a colleague's write, which follows all earlier ones.
func (p *testPool) Patch(manager string, ref watch.Ref, patch string) {
	p.awaitCache(ref)
	p.Stage.Patch(manager, ref, patch)
}

// colleagueRuns is a colleague's kubectl cordon or uncordon. In memory, it is the patch that kubectl would send.
func (p *testPool) colleagueRuns(verb, node string) {
	if p.plane != nil {
		p.awaitCache(watch.NodeRef(node))
		p.Kubectl(verb, node)
		return
	}
	p.Patch("kubectl", watch.NodeRef(node), fmt.Sprintf(`{"spec":{"unschedulable":%t}}`, verb == "cordon"))
}

// annotateNamespace sets the selector that admission adds to the pool's pods.
func (p *testPool) annotateNamespace(selector string) {
	p.Patch("kubectl", watch.Ref{Kind: watch.KindNamespace, Name: p.name},
		fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}}}`, watch.SelectorAnnotation, selector))
}

// A front stands between the fixer and the server, so that a test can stage faults in HTTP.
type front interface{ Intercept(lab.Interceptor) }

// startFront returns a front, and the cluster as the fixer reaches it through that front.
func (p *testPool) startFront() (front, login.Target) {
	if p.plane != nil {
		f := p.plane.Front()
		return f, f.Target(lab.Alice)
	}
	config, err := current.target.Load()
	if err != nil {
		p.t.Fatal(err)
	}
	f := &inMemoryFront{proxy: &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: config.Dial}, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		// The transport dials the server's in-memory pipes, whatever the host.
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: "demo.invalid"}) },
	}}
	server := httptest.NewServer(f)
	p.t.Cleanup(func() { _ = server.Config.Close() })
	target := current.target
	target.Load = func() (*rest.Config, error) { return &rest.Config{Host: server.URL}, nil }
	return f, target
}

type inMemoryFront struct {
	proxy     http.Handler
	intercept atomic.Pointer[lab.Interceptor]
}

func (f *inMemoryFront) Intercept(i lab.Interceptor) { f.intercept.Store(&i) }

func (f *inMemoryFront) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if intercept := f.intercept.Load(); intercept != nil && *intercept != nil {
		(*intercept)(w, r, f.proxy)
		return
	}
	f.proxy.ServeHTTP(w, r)
}
