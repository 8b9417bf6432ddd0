// Package cluster observes a live API server.
//
// A [Conn] is the one way to a cluster: every request, ours or a library's,
// passes through it, which is where credentials are renewed and where read-only
// holds. [Conn.Watch] lists and watches each stream, and says when it cannot.
//
// A connection that only trickles heartbeats is read every 80 ms, which is
// therefore the precision of their arrival times.
//
// It uses client-go for configuration, logins and transport, but not its
// informers. They hold a whole list in memory, hide a dead watch, and report a
// relist's differences as if they had been seen to happen.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"
)

// ErrReadOnly is what any write through a read-only Conn gets.
var ErrReadOnly = errors.New("this session is read-only")

// Options adjust a Conn.
type Options struct {
	ReadOnly bool
	// Grace, if not zero, overrides the node grace period.
	Grace time.Duration
	// Terminal, if set, lends the terminal to a login plugin while run runs.
	Terminal func(run func())
	// Turn, if set, has room for one and is shared by Conns whose login plugins
	// should not all run at once.
	Turn chan struct{}
}

// A Conn is a connection to one cluster. It is safe for concurrent use.
type Conn struct {
	target  Target
	options Options
	clock   clock
	plugin  plugin
	pacer   *pacer
	wake    chan struct{}

	mu        sync.Mutex
	config    *rest.Config // as last loaded, with the plugin's credentials
	base      *url.URL
	dialer    *connrotation.Dialer
	transport http.RoundTripper
}

// Open returns a Conn without touching the network.
func Open(t Target, o Options) *Conn {
	return &Conn{target: t, options: o, clock: clock{start: time.Now()}, pacer: newPacer(), wake: make(chan struct{}, 1)}
}

// Now is the API server's time, carried forward on our monotonic clock.
func (c *Conn) Now() time.Time { return c.clock.now() }

// Prefer names the namespace to fall back on. It holds from the next Watch.
func (c *Conn) Prefer(namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.target.Namespace = namespace
}

// Retry ends any backoff, and lets a login plugin that failed run again.
func (c *Conn) Retry() {
	c.plugin.forgive()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// Config returns a configuration whose clients send through c.
func (c *Conn) Config() (*rest.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.base == nil {
		return nil, errors.New("not connected yet")
	}
	return &rest.Config{
		Host: c.base.String(), Transport: roundTripper{c}, QPS: 50, Burst: 100, Timeout: c.timeout(30 * time.Second),
		WarningHandler: rest.NoWarnings{}, UserAgent: userAgent,
		// JSON is the one encoding that servers of every age and their proxies agree on.
		ContentConfig: rest.ContentConfig{ContentType: "application/json"},
	}, nil
}

// timeout is --request-timeout, or the fallback. The caller holds mu.
func (c *Conn) timeout(fallback time.Duration) time.Duration {
	if c.config != nil && c.config.Timeout > 0 {
		return c.config.Timeout
	}
	return fallback
}

const userAgent = "kubevitals"

type roundTripper struct{ conn *Conn }

func (r roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	// An upgraded GET is an exec or a port forward.
	if r.conn.options.ReadOnly && (req.Method != http.MethodGet || req.Header.Get("Upgrade") != "") {
		return nil, ErrReadOnly
	}
	r.conn.mu.Lock()
	transport := r.conn.transport
	r.conn.mu.Unlock()
	resp, err := r.conn.pacer.roundTrip(transport, req)
	if err == nil && req.Method != http.MethodGet {
		resp.Header.Del("Retry-After") // or client-go would send the write again, unknown to the journal
	}
	return resp, err
}

// login reads the kubeconfig again and builds a transport with its credentials.
func (c *Conn) login(ctx context.Context, progress func(string)) error {
	config, err := c.target.Load()
	if err != nil {
		return err
	}
	config.UserAgent = userAgent
	if err := c.plugin.apply(ctx, config, c.options, progress); err != nil {
		return err
	}
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return fmt.Errorf("bad server address in the kubeconfig: %w", err)
	}
	base.Path = strings.TrimSuffix(base.Path, "/")
	tls, err := rest.TLSConfigFor(config)
	if err != nil {
		return fmt.Errorf("bad certificate in the kubeconfig: %w", err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.base != nil && *c.base != *base {
		return fmt.Errorf("the kubeconfig now points this context at %s; start kubevitals again to follow it", base.Host)
	}
	if c.dialer == nil {
		dial := config.Dial
		if dial == nil {
			dial = c.pacer.dial
		}
		c.dialer = connrotation.NewDialer(dial)
	}
	// A transport of our own, since client-go's cached ones cannot be hung up on.
	transport, err := rest.HTTPWrappersForConfig(config, utilnet.SetTransportDefaults(&http.Transport{
		Proxy: config.Proxy, DialContext: c.dialer.DialContext, TLSClientConfig: tls, MaxIdleConnsPerHost: 16,
		DisableCompression: config.DisableCompression,
	}))
	if err != nil {
		return fmt.Errorf("cannot use the kubeconfig's credentials: %w", err)
	}
	if c.transport != nil {
		utilnet.CloseIdleConnectionsFor(c.transport)
	}
	c.config, c.base, c.transport = config, base, transport
	return nil
}

// hangUp closes every connection. A dead HTTP/2 one would otherwise be reused
// for 45 s, which is longer than a node's grace.
func (c *Conn) hangUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil {
		utilnet.CloseIdleConnectionsFor(c.transport) // this also ends dials, which outlive their requests
		c.dialer.CloseAll()
	}
}
