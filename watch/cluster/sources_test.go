//go:build unix

package cluster_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch"
	"kubevitals/watch/cluster/listwatch"
	"kubevitals/watch/cluster/login"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/lab"
	"kubevitals/watch/source"
)

const widgetDefinition = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

// custom describes an optional source of custom resources, without registering it.
func custom(kind, resource string) *source.Source {
	s := &source.Source{Name: watch.Stream(resource), Kind: kind, Resource: resource}
	s.Versions = []string{"example.com/v1", "example.com/v1beta1"}
	s.New = func() source.Object { return &metav1.PartialObjectMetadata{} }
	s.Observe = func(o source.Object) watch.Observation {
		ref := watch.Ref{Kind: kind, Name: o.GetName()}
		return watch.Observation{Item: &watch.Item{Source: s.Name, Object: ref, Data: []byte("{}")}}
	}
	return s
}

// follow watches all sources and some more, and returns a function that waits for a state.
func follow(t *testing.T, p *lab.Plane, user string, more ...*source.Source) func(string, func(*watch.Snapshot) bool) {
	client := transport.New(p.Target(user), login.Options{}, true)
	history := watch.NewHistory()
	ctx, stop := context.WithCancel(t.Context())
	var mu sync.Mutex
	var running sync.WaitGroup
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	running.Go(func() {
		listwatch.Run(ctx, client, listwatch.Options{Sources: append(more, source.All()...)}, func(o watch.Observation) {
			mu.Lock()
			defer mu.Unlock()
			history.Apply(o)
		})
	})
	return func(what string, holds func(*watch.Snapshot) bool) {
		t.Helper()
		lab.Await(t, func() error {
			mu.Lock()
			defer mu.Unlock()
			if s := history.Snapshot(client.Now()); !allLive(s) || !holds(s) {
				return fmt.Errorf("not %s; blind to %v, and the first extra source is %v", what, s.BlindStreams(),
					more[0].Status(s))
			}
			return nil
		})
	}
}

func TestOptionalSourcesAddEvidenceAndNeverBlind(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{})
	p.Pool("n", 1)
	create := func(manifest string) {
		path := filepath.Join(t.TempDir(), "manifest.yaml")
		if err := os.WriteFile(path, []byte(manifest), 0o600); err != nil {
			t.Fatal(err)
		}
		p.Kubectl("create", "-f", path)
	}
	create(widgetDefinition)
	// kubectl fails at once if the server's cache lacks the definition.
	lab.Await(t, func() error { return p.RunShell("kubectl wait --for=condition=Established crd/widgets.example.com") })
	create("{apiVersion: example.com/v1beta1, kind: Widget, metadata: {name: first}}")
	widgets := custom("Widget", "widgets")
	gadgets := custom("Gadget", "gadgets")
	holding := func(name string) func(*watch.Snapshot) bool {
		return func(s *watch.Snapshot) bool {
			if widgets.Status(s).State != watch.Live {
				return false
			}
			items := s.Optional[widgets.Name].Items
			return items[name] != nil && len(items) == 1
		}
	}

	await := follow(t, p, lab.Admin, widgets, gadgets)
	await("listed in the version that is served", holding("first"))
	await("without what is not served", func(s *watch.Snapshot) bool { return gadgets.Status(s).State == watch.Unserved })
	create("{apiVersion: example.com/v1beta1, kind: Widget, metadata: {name: second}}")
	p.Kubectl("delete", "widget", "first")
	await("watched", holding("second"))

	p.Kubectl("create", "-f", "testdata/released-rights.yaml")
	p.Kubectl("create", "clusterrolebinding", "alice", "--clusterrole=kubevitals-read", "--user="+lab.Alice)
	p.AwaitRight(lab.Alice, "list", "nodes", "")
	follow(t, p, lab.Alice, widgets)("whole with the released role", func(s *watch.Snapshot) bool {
		return widgets.Status(s).State == watch.Forbidden
	})
}
