// Package cluster observes a live API server.
//
// A [Conn] is the one way to a cluster. It joins the packages below it:
// login finds the credentials, transport sends every request, listwatch follows
// each source and says when it cannot, poll asks nodes about themselves, and prom asks a metrics server.
//
// A connection that carries little but heartbeats is read every 80 ms, which is therefore the precision of their
// arrival times.
package cluster

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"kubevitals/watch"
	"kubevitals/watch/cluster/listwatch"
	"kubevitals/watch/cluster/login"
	"kubevitals/watch/cluster/poll"
	"kubevitals/watch/cluster/prom"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// Options adjust a Conn.
type Options struct {
	ReadOnly bool
	// Grace, if not zero, overrides the node grace period.
	Grace time.Duration
	// Terminal, if set, lends the terminal to a login plugin while run runs.
	Terminal func(run func())
	// LoginTurn, if set, is a semaphore of capacity one. Conns that share it run their login plugins one at a time.
	LoginTurn chan struct{}
	// Scope, if set, limits the first load. Nodes are not inspected until the rest is to load.
	Scope *listwatch.Scope
}

// A Conn is a connection to one cluster. It is safe for concurrent use.
type Conn struct {
	client *transport.Client
	grace  time.Duration
	scope  *listwatch.Scope
	wake   chan struct{} // Retry sends on it to end a backoff.

	mu                sync.Mutex
	fallbackNamespace string
}

// Open returns a Conn without touching the network.
func Open(t login.Target, o Options) *Conn {
	client := transport.New(t, login.Options{Terminal: o.Terminal, Turn: o.LoginTurn}, o.ReadOnly)
	return &Conn{
		client: client, grace: o.Grace, scope: o.Scope, wake: make(chan struct{}, 1), fallbackNamespace: t.Namespace,
	}
}

// Now is the API server's time, carried forward on our monotonic clock.
func (c *Conn) Now() time.Time { return c.client.Now() }

// Config returns a configuration whose clients send through c.
func (c *Conn) Config() (*rest.Config, error) { return c.client.Config() }

// SetFallbackNamespace names the namespace to watch if we may not list all namespaces. It takes effect at the next
// Watch.
func (c *Conn) SetFallbackNamespace(namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fallbackNamespace = namespace
}

// Retry ends any backoff, and lets a login plugin that failed run again.
func (c *Conn) Retry() {
	c.client.Plugin.ClearFailure()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Watch emits the cluster's observations, one at a time, until ctx is done.
// It reports every failure as a stream's status, and retries for ever.
func (c *Conn) Watch(ctx context.Context, emit func(watch.Observation)) {
	c.mu.Lock()
	o := listwatch.Options{Sources: source.All(), Home: c.fallbackNamespace, Grace: c.grace, Scope: c.scope, Wake: c.wake}
	c.mu.Unlock()
	listwatch.Run(ctx, c.client, o, emit)
}

// Ping makes one read past the server's caches, and explains it if that fails.
func (c *Conn) Ping(ctx context.Context) error { return listwatch.Ping(ctx, c.client) }

// Names lists nodes, namespaces or DaemonSets for shell completion, which has no use for errors.
func (c *Conn) Names(ctx context.Context, s watch.Stream) []watch.Ref {
	if from := source.Named(s); from != nil {
		return listwatch.Names(ctx, c.client, from)
	}
	return nil
}

// Inspect polls nodes and the API server until ctx is done, and emits their answers: statistics, logs and rates of
// writes. latest returns the newest snapshot, and the node that the operator is looking at, if any.
func (c *Conn) Inspect(
	ctx context.Context, latest func() (s *watch.Snapshot, focus string), emit func(watch.Observation),
) {
	c.scope.AwaitRest(ctx)
	poll.Poller{Client: c.client}.Run(ctx, latest, emit)
}

// Log reads a node's log through the API server, trying each way in
// which nodes serve one.
func (c *Conn) Log(ctx context.Context, node string) (nodelog.Excerpt, error) {
	return poll.Poller{Client: c.client}.Log(ctx, node)
}

// PastLog reads a span of a node's log. byOperator says that the operator asked for it.
func (c *Conn) PastLog(ctx context.Context, node string, span watch.Span, byOperator bool) (nodelog.Excerpt, error) {
	return poll.Poller{Client: c.client}.PastLog(ctx, node, span, byOperator)
}

// Use reads what a node and those of its pods use now.
func (c *Conn) Use(ctx context.Context, node string, pods []watch.Ref) (watch.Use, error) {
	return poll.Poller{Client: c.client}.Use(ctx, node, pods)
}

// Prometheus finds the cluster's metrics server, or connects to the one that the setting names.
func (c *Conn) Prometheus(ctx context.Context, setting prom.Setting, s *watch.Snapshot) (*prom.Server, error) {
	return prom.Connect(ctx, c.client, setting, s)
}

// Exporters returns a reader of the nodes' node-exporters.
func (c *Conn) Exporters() *prom.Exporters { return prom.NewExporters(c.client) }

// ContainerLog reads the last lines of a container's present or previous run, with their secrets masked.
func (c *Conn) ContainerLog(
	ctx context.Context, pod watch.Ref, container string, previous bool, lines int,
) (string, error) {
	poller := poll.Poller{Client: c.client}
	text, err := poller.ContainerLog(ctx, poll.Container{Pod: pod, Name: container}, previous, lines)
	return words.MaskLines(text), err
}
