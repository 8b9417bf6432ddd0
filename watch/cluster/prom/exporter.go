package prom

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/kubelet"
	"kubevitals/watch/words"
)

// Exporters reads node-exporter's pods through the API server, which needs no kubelet for that. It is not safe for
// concurrent use.
type Exporters struct {
	client *transport.Client
	// scrapes holds the last few readings of each node, from which rates are worked out.
	scrapes map[string][]*scrape
}

// NewExporters returns a reader that has read nothing yet.
func NewExporters(client *transport.Client) *Exporters {
	return &Exporters{client: client, scrapes: map[string][]*scrape{}}
}

// exporterOn returns the node's pod of node-exporter, or nil.
func exporterOn(n *watch.NodeRecord) *watch.Pod {
	i := slices.IndexFunc(n.Pods, func(p *watch.Pod) bool {
		return p.OwnerKind == watch.KindDaemonSet && strings.Contains(p.OwnerName, "node-exporter") && p.Phase == "Running"
	})
	if i < 0 {
		return nil
	}
	return n.Pods[i]
}

// Read returns what the node's exporter tells of its machine. The sample is nil until there are two readings.
func (e *Exporters) Read(ctx context.Context, n *watch.NodeRecord) (*watch.Sample, error) {
	const maxBytes, limit, keep = 4 << 20, 10 * time.Second, 5 * time.Minute
	pod := exporterOn(n)
	if pod == nil {
		return nil, absent("no DaemonSet has that name")
	}
	port := int32(9100)
	if ports := pod.Detail().HostPorts; len(ports) > 0 {
		port = ports[0].Number
	}
	path := fmt.Sprintf("/api/v1/namespaces/%s/pods/%s:%d/proxy/metrics", pod.Namespace, pod.Name, port)
	var values []kubelet.SeriesValue
	_, err := e.client.Stream(ctx, path, url.Values{}, maxBytes, limit, func(page io.Reader) (err error) {
		values, err = kubelet.ReadSeries(page, machineSeries...)
		return err
	})
	if transport.StatusCode(err) == http.StatusForbidden {
		return nil, forbidden("it needs get on pods/proxy in " + pod.Namespace)
	}
	if err != nil {
		return nil, err
	}
	now := newScrape(e.client.Now())
	for _, v := range values {
		now.add(v.Name, func(name string) string { return v.Labels[name] }, v.Value)
	}
	for node, scrapes := range e.scrapes {
		e.scrapes[node] = slices.DeleteFunc(scrapes, func(old *scrape) bool { return now.at.Sub(old.at) > keep })
		if len(e.scrapes[node]) == 0 {
			delete(e.scrapes, node)
		}
	}
	e.scrapes[n.Name] = append(e.scrapes[n.Name], now)
	samples := samplesOf(n.Name, watch.FromExporter, e.scrapes[n.Name])
	if len(samples) == 0 || !samples[len(samples)-1].At.Equal(now.at) {
		return nil, nil
	}
	return samples[len(samples)-1], nil
}

// ProbeOf turns the result of reading a silent node's exporter into a probe, or nil if it tells nothing. A failure
// counts only if the same reading of a healthy node works.
func ProbeOf(node string, at time.Time, readErr error, healthyAnswers bool) *watch.Probe {
	p := &watch.Probe{Node: node, At: at, Witness: watch.FromExporter}
	const notAsked = "not asked, for want of the right to nodes/proxy; but "
	said := fmt.Sprint(readErr)
	gotNoAnswer := errors.As(readErr, new(transport.Silence)) || words.ContainsAny(said, "no route to host", "i/o timeout")
	switch {
	case readErr == nil:
		p.Outcome = watch.OnlyMachine
		p.Err = notAsked + "its node-exporter answers, so its machine is up"
	case healthyAnswers && strings.Contains(said, "connection refused"):
		p.Outcome = watch.OnlyMachine
		p.Err = notAsked + "its machine refuses a connection, so that is up"
	case healthyAnswers && gotNoAnswer:
		p.Outcome = watch.NoMachine
		p.Err = "its node-exporter does not answer the API server, unlike a healthy node's: " + words.GistTail(said)
	default:
		return nil
	}
	return p
}
