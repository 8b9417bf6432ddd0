// Package transport is the one way to an API server.
//
// Every request, ours or a library's, passes through a [Client], which is where
// credentials are renewed and where read-only holds. It also keeps the server's
// clock, and puts failures into an operator's words.
package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"kubevitals/watch/cluster/login"
)

// ErrReadOnly is what any write through a read-only Client gets.
var ErrReadOnly = errors.New("this session is read-only")

// A Client sends requests to one cluster. It is safe for concurrent use.
type Client struct {
	Target login.Target
	Plugin login.Plugin

	readOnly bool
	options  login.Options
	clock    clock  // tells the server's time
	pacer    *pacer // spaces out the reads of a quiet connection, to save CPU
	// congested is when an answer was last held up, in nanoseconds since the clock's start.
	congested atomic.Int64

	mu        sync.Mutex
	config    *rest.Config // as last loaded, with the plugin's credentials
	base      *url.URL
	dialer    *connrotation.Dialer
	transport http.RoundTripper
}

// New returns a Client without touching the network.
func New(t login.Target, o login.Options, readOnly bool) *Client {
	return &Client{Target: t, options: o, readOnly: readOnly, clock: clock{start: time.Now()}, pacer: newPacer()}
}

// Address is the server's URL, once Login has succeeded.
func (c *Client) Address() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.base.String()
}

// Timeout is --request-timeout, or the fallback.
func (c *Client) Timeout(fallback time.Duration) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.timeout(fallback)
}

// Now is the API server's time, carried forward on our monotonic clock.
func (c *Client) Now() time.Time { return c.clock.now() }

// Config returns a configuration whose clients send through c.
func (c *Client) Config() (*rest.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.base == nil {
		return nil, errors.New("not connected yet")
	}
	return &rest.Config{
		Host: c.base.String(), Transport: c, QPS: 50, Burst: 100, Timeout: c.timeout(30 * time.Second),
		WarningHandler: rest.NoWarnings{}, UserAgent: userAgent,
		// JSON is the one encoding that servers of every age and their proxies agree on.
		ContentConfig: rest.ContentConfig{ContentType: "application/json"},
	}, nil
}

// DirectConfig returns a configuration with the present credentials, for a stream that needs a connection of its own.
// Such a stream passes no check of ours, so a read-only client has none.
func (c *Client) DirectConfig() (*rest.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.readOnly {
		return nil, ErrReadOnly
	}
	if c.config == nil {
		return nil, errors.New("not connected yet")
	}
	return rest.CopyConfig(c.config), nil
}

// timeout is --request-timeout, or the fallback. The caller holds mu.
func (c *Client) timeout(fallback time.Duration) time.Duration {
	if c.config != nil && c.config.Timeout > 0 {
		return c.config.Timeout
	}
	return fallback
}

const userAgent = "kubevitals"

// RoundTrip sends a request with the present credentials.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	// An upgraded GET is an exec or a port forward.
	writes := req.Method != http.MethodGet || req.Header.Get("Upgrade") != ""
	if c.readOnly && writes {
		return nil, ErrReadOnly
	}
	c.mu.Lock()
	transport := c.transport
	c.mu.Unlock()
	resp, err := c.pacer.roundTrip(transport, req)
	if err != nil {
		return resp, err
	}
	if req.Method != http.MethodGet {
		resp.Header.Del("Retry-After") // or client-go would send the write again, and our log of changes would not know
	}
	if !req.URL.Query().Has("watch") {
		resp.Body = download{resp.Body, c, time.Now()} // notes when a slow reply holds up the link
	}
	return resp, nil
}

// Login reads the kubeconfig again and builds a transport with its credentials.
func (c *Client) Login(ctx context.Context, progress func(string)) error {
	config, err := c.Target.Load()
	if err != nil {
		return err
	}
	config.UserAgent = userAgent
	if err := c.Plugin.Apply(ctx, config, c.options, progress); err != nil {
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
	// We build a transport of our own, since the connections of client-go's cached transports cannot be closed.
	transport, err := rest.HTTPWrappersForConfig(config, utilnet.SetTransportDefaults(&http.Transport{
		Proxy: config.Proxy, DialContext: c.dialer.DialContext, TLSClientConfig: tls, MaxIdleConnsPerHost: 16,
		DisableCompression: config.DisableCompression,
		// We see no byte of a frame until all of it has come. A frame of the default size can take half a minute on a
		// slow link.
		HTTP2: &http.HTTP2Config{MaxReadFrameSize: 16 << 10},
	}))
	if err != nil {
		return fmt.Errorf("cannot use the kubeconfig's credentials: %w", err)
	}
	if c.transport != nil {
		utilnet.CloseIdleConnectionsFor(c.transport)
	}
	c.config = config
	c.base = base
	c.transport = transport
	return nil
}

// HangUp closes every connection. A dead HTTP/2 connection would otherwise be reused
// for 45 s, which is longer than a node's grace.
func (c *Client) HangUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.transport != nil {
		utilnet.CloseIdleConnectionsFor(c.transport) // this also ends dials, which outlive their requests
		c.dialer.CloseAll()
	}
}
