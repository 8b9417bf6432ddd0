package poll

import (
	"context"
	"errors"
	"sync"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/process"
	"kubevitals/watch/words"
)

// A probe that fails leaves more than one cause open. This file asks the questions that tell those apart, each with a
// small request to a port of the node.

const (
	// plainKubeletPort reaches the kubelet's usual port without TLS. The API server adds TLS only if the port is written
	// as the Node writes it. The kubelet then answers with one short line, that this is the wrong protocol.
	plainKubeletPort = "010250"
	// kubeProxyPort is kube-proxy's health port, which shows that the machine is up without its kubelet.
	kubeProxyPort = "10256"
	// closedPort is that of the discard service, which no node runs.
	closedPort = "9"

	// portLimit is how long a port has to answer.
	portLimit = 4 * time.Second
)

// askOtherPorts completes a probe that got no answer from the kubelet.
func (c Poller) askOtherPorts(ctx context.Context, p *watch.Probe) {
	var asking sync.WaitGroup
	asking.Go(process.Guard(func() { p.OtherPort = c.askPort(ctx, p.Node, kubeProxyPort) }))
	if p.Outcome == watch.NoHandshake {
		asking.Go(process.Guard(func() { p.SmallRequest = c.askPort(ctx, p.Node, plainKubeletPort) }))
	}
	asking.Wait()

	// A tunnel says the same for a closed port and for a missing machine. If another port answers, the machine is up.
	hungUp := words.ContainsAny(p.Err, "code 502", "EOF", "connection reset")
	if p.Outcome == watch.ProxyFailed && hungUp && p.OtherPort == watch.Answered {
		p.Outcome = watch.PortClosed
	}
}

// hidesFailures reports whether a tunnel keeps from the API server why a connection to a node failed. It asks for a
// closed port of a healthy node, which the API server otherwise finds to be refused.
func (c Poller) hidesFailures(ctx context.Context, node string) bool {
	return c.askPort(ctx, node, closedPort) == watch.ProxyFailed
}

// askPort sends a request in plain HTTP. The outcome is NoHandshake if nothing came back in time, and empty if the
// request says nothing of the node.
func (c Poller) askPort(ctx context.Context, node, port string) watch.Outcome {
	_, err := c.Fetch(ctx, proxyPath("http:"+node+":"+port, "healthz"), nil, 4<<10, portLimit)
	if _, silent := errors.AsType[transport.Silence](err); silent {
		return watch.NoHandshake
	}
	r, refused := errors.AsType[*transport.Refusal](err)
	switch {
	case err == nil:
		return watch.Answered
	case !refused:
		return ""
	case words.ContainsAny(r.Message, "trying to reach", "Error: "): // The API server words its own failures so.
		outcome, _ := outcomeOf(r)
		return outcome
	case words.ContainsAny(r.Message, "HTTP request to an HTTPS server", "lastUpdated"):
		// The first is Go's answer to plain HTTP on a TLS port. The second is in the answer of an unhealthy kube-proxy.
		return watch.Answered
	}
	return ""
}
