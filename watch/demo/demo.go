// Package demo stages incidents, on clusters in memory or on any other.
//
// A [Scenario] is a script for simulated kubelets, with the finding that it must
// lead to. The demo's clusters are reached through the same client code as real
// clusters, and the fixes really cure them.
package demo

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"kubevitals/watch/cluster/login"
	"kubevitals/watch/demo/fakeapi"
	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/words"
)

// grace is short, so that a node turns Unknown while the viewer still watches.
const grace = 10 * time.Second

// usualGrace is the grace period of a real cluster.
const usualGrace = 50 * time.Second

// Default is the context for commands, since all its incidents begin at once. It runs Kubernetes 1.9, in which a
// conflict of node selectors still makes a DaemonSet recreate its pods in a loop.
const Default = "demo"

// A cluster is one of the demo's.
type cluster struct {
	// minor is its version of Kubernetes: 34 is 1.34.
	minor     int
	grace     time.Duration
	scenarios func() []Scenario
	about     string
}

var contexts = map[string]cluster{
	Tour: {
		34, grace, cloud{nodes: 12, daemons: 4, apps: 10, tour: true}.scenarios, "five incidents, one at a time, on EKS",
	},
	Default:        {9, grace, Incidents, "six incidents at once, on Kubernetes 1.9"},
	"demo-modern":  {34, grace, Incidents, "the same incidents, on 1.34"},
	"demo-healthy": {34, grace, func() []Scenario { return []Scenario{Healthy} }, "what looks wrong, and is not"},
	"demo-eks":     {34, usualGrace, cloud{nodes: 40, daemons: 5, apps: 14}.scenarios, "an ordinary morning: a rollout"},
	"demo-outage":  {34, grace, cloud{nodes: 40, daemons: 4, apps: 14, outage: true}.scenarios, "a zone goes silent"},
	"demo-large": {
		34, usualGrace, cloud{nodes: 1000, daemons: 1, apps: 2, outage: true}.scenarios, "1,000 nodes, and a zone fails",
	},
}

// Describe says what happens in a context.
func Describe(name string) string { return contexts[name].about }

// Contexts names the demo's clusters.
func Contexts() []string { return slices.Sorted(maps.Keys(contexts)) }

// Start runs the named cluster until ctx is done.
func Start(ctx context.Context, name string) (login.Target, error) {
	c, ok := contexts[name]
	if !ok {
		return login.Target{},
			fmt.Errorf("the demo has no context %q%s; it has: %s", name, words.Suggest(name, Contexts()),
				strings.Join(Contexts(), ", "))
	}
	stage, target, err := serve(ctx, name, c.minor, c.grace)
	if err != nil {
		return target, err
	}
	stage.EditNode = spreadOverZones()
	for _, s := range c.scenarios() {
		s.Stage(stage)
	}
	return target, stage.Err()
}

// Empty runs a cluster of the given minor version, with nothing staged on it yet.
func Empty(ctx context.Context, name string, minor int) (*fakenode.Stage, login.Target, error) {
	return serve(ctx, name, minor, grace)
}

// spreadOverZones returns an edit that deals nodes into three zones in turn.
func spreadOverZones() func(*corev1.Node) {
	var count atomic.Int64
	return func(n *corev1.Node) {
		n.Labels[corev1.LabelTopologyZone] = "eu-west-1" + string(rune('a'+(count.Add(1)-1)%3))
	}
}

// serve starts a cluster in memory, and a stage on it.
func serve(ctx context.Context, name string, minor int, grace time.Duration) (*fakenode.Stage, login.Target, error) {
	server := fakeapi.New(minor, grace)
	var stage atomic.Pointer[fakenode.Stage]
	server.Kubelet = func(node string) http.Handler {
		if k := stage.Load().Kubelet(node); k != nil {
			return k
		}
		return nil
	}
	config := server.Serve(ctx)
	target := login.Target{Context: name, Kubectl: []string{"--context", name}, Load: func() (*rest.Config, error) {
		return rest.CopyConfig(config), nil
	}}
	s, err := fakenode.New(config, grace)
	if err != nil {
		return nil, target, err
	}
	stage.Store(s)
	context.AfterFunc(ctx, s.Close)
	s.AnnounceGrace()
	return s, target, nil
}

// A Scenario is a story that can be staged on any cluster. All that it makes
// is in one namespace and one pool of nodes, so several can run side by side.
type Scenario struct {
	// Pool names the namespace, and the nodes: Pool-1, Pool-2 and so on.
	Pool string
	// Cause is the rule of the first finding, or empty if all is well.
	Cause string
	// Says is text that the finding's summary must contain.
	Says string
	// Symptoms are the rules whose findings must appear under the first finding, on every version.
	Symptoms []string
	// Since is the first minor version on which the scenario can happen.
	Since int
	// Lasting is how long the scenario must go on before it counts as trouble.
	Lasting time.Duration

	// Script makes the objects, and has the kubelets misbehave.
	Script func(s *fakenode.Stage, pool string)
}

// Stage runs the scenario's script and returns. What the script starts in the background runs until s is closed.
func (sc Scenario) Stage(s *fakenode.Stage) { sc.Script(s, sc.Pool) }
