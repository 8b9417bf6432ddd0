package cluster

import (
	"context"
	"encoding/json"
	"net"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"kubevitals/watch"
	"kubevitals/watch/examine"
	"kubevitals/watch/process"
)

// ExamTargets looks up the addresses that every node should be able to reach. One that we may not read stays empty,
// which costs only its own try.
func (c *Conn) ExamTargets(ctx context.Context) examine.Targets {
	var targets examine.Targets
	var asking sync.WaitGroup
	asking.Go(process.Guard(func() {
		const path = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
		slice := get[discoveryv1.EndpointSlice](ctx, c, path)
		if len(slice.Endpoints) > 0 && len(slice.Endpoints[0].Addresses) > 0 && len(slice.Ports) > 0 {
			targets.API = hostAndPort(slice.Endpoints[0].Addresses[0], ptr.Deref(slice.Ports[0].Port, 443))
		}
	}))
	asking.Go(process.Guard(func() {
		spec := get[corev1.Service](ctx, c, "/api/v1/namespaces/default/services/kubernetes").Spec
		if len(spec.Ports) > 0 {
			targets.Service = hostAndPort(spec.ClusterIP, spec.Ports[0].Port)
		}
	}))
	asking.Go(process.Guard(func() {
		for _, path := range []string{
			"kube-system/services/kube-dns", "openshift-dns/services/dns-default",
			"kube-system/services/rke2-coredns-rke2-coredns", "kube-system/services/coredns",
		} {
			if targets.DNS == "" {
				targets.DNS = get[corev1.Service](ctx, c, "/api/v1/namespaces/"+path).Spec.ClusterIP
			}
		}
	}))
	asking.Wait()
	return targets
}

// PodAddress returns a pod's IP address, or "" if it cannot be read.
func (c *Conn) PodAddress(ctx context.Context, pod watch.Ref) string {
	return get[corev1.Pod](ctx, c, "/api/v1/namespaces/"+pod.Namespace+"/pods/"+pod.Name).Status.PodIP
}

func hostAndPort(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// get reads one object. It returns the zero value if that fails.
func get[T any](ctx context.Context, c *Conn, path string) (object T) {
	const maxBytes, limit = 1 << 20, 10 * time.Second
	body, err := c.client.Fetch(ctx, path, nil, maxBytes, limit)
	if err == nil {
		_ = json.Unmarshal(body, &object)
	}
	return object
}
