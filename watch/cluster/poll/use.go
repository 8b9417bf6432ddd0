package poll

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/kubelet"
	"kubevitals/watch/process"
)

// Use reads what a node and its pods use: from its kubelet, or else from metrics-server.
func (c Poller) Use(ctx context.Context, node string, pods []watch.Ref) (watch.Use, error) {
	summary, err := c.Fetch(ctx, proxyPath(node, "stats/summary"), nil, maxSummaryBytes, answerLimit)
	if err == nil {
		return kubelet.Use(bytes.NewReader(summary))
	}
	use, metricsErr := c.useFromMetricsServer(ctx, node, pods)
	if metricsErr == nil {
		return use, nil
	}
	if errors.Is(proxyError(err), errNoProxy) {
		return use, fmt.Errorf("it needs get on nodes/proxy, or metrics-server (%w)", metricsErr)
	}
	return use, proxyError(err)
}

const metricsAPI = "/apis/metrics.k8s.io/v1beta1"

// useFromMetricsServer asks for each pod by itself, since that API can list pods only by namespace or label.
func (c Poller) useFromMetricsServer(ctx context.Context, node string, pods []watch.Ref) (watch.Use, error) {
	const atOnce = 8
	total, err := c.readMetrics(ctx, "/nodes/"+node)
	if err != nil {
		return watch.Use{}, err
	}
	use := watch.Use{Source: "metrics-server", Node: total, Pods: map[watch.Ref]watch.Resources{}}
	var mu sync.Mutex
	group, ctx := process.NewGroup(ctx, atOnce)
	for _, pod := range pods {
		group.Go(func() error {
			used, err := c.readMetrics(ctx, "/namespaces/"+pod.Namespace+"/pods/"+pod.Name)
			if code := transport.StatusCode(err); code == http.StatusNotFound || code == http.StatusForbidden {
				return nil // The pod is too new, or of another's namespace.
			}
			mu.Lock()
			defer mu.Unlock()
			use.Pods[pod] = used
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return watch.Use{}, err
	}
	return use, nil
}

// readMetrics returns the use of a node, or of a pod's containers together.
func (c Poller) readMetrics(ctx context.Context, path string) (sum watch.Resources, err error) {
	const maxBytes = 1 << 20
	body, err := c.Fetch(ctx, metricsAPI+path, nil, maxBytes, answerLimit)
	if err != nil {
		return sum, err
	}
	type measured struct{ Usage corev1.ResourceList }
	var answer struct {
		measured
		Containers []measured
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return sum, fmt.Errorf("unreadable metrics: %w", err)
	}
	for _, part := range append(answer.Containers, answer.measured) {
		sum = sum.Plus(watch.Resources{CPU: part.Usage.Cpu().MilliValue(), Memory: part.Usage.Memory().Value()})
	}
	return sum, nil
}
