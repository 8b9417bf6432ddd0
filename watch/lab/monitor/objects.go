package monitor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kubevitals/watch/lab"
)

// Objects plays kube-state-metrics for a cluster, on loopback, and returns the job that scrapes it.
func Objects(t lab.T, cluster kubernetes.Interface) Job {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	servePage := func(w http.ResponseWriter, r *http.Request) {
		var page strings.Builder
		if err := writeObjects(r.Context(), &page, cluster); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, page.String())
	}
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(servePage)}
	go func() { _ = server.Serve(listener) }() // It ends with an error when it is closed.
	t.Cleanup(func() { _ = server.Close() })
	return StaticJob("kube-state-metrics", listener.Addr().String())
}

// StaticJob returns a job that scrapes those addresses.
func StaticJob(name string, addresses ...string) Job {
	return Job{"job_name": name, "static_configs": []any{map[string]any{"targets": addresses}}}
}

func writeObjects(ctx context.Context, w io.Writer, cluster kubernetes.Interface) error {
	nodes, nodesErr := cluster.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	pods, podsErr := cluster.CoreV1().Pods("").List(ctx, metav1.ListOptions{})
	leases, leasesErr := cluster.CoordinationV1().Leases("").List(ctx, metav1.ListOptions{})
	if err := errors.Join(nodesErr, podsErr, leasesErr); err != nil {
		return err
	}
	for i := range nodes.Items {
		writeNode(w, &nodes.Items[i])
	}
	for i := range pods.Items {
		writePod(w, &pods.Items[i])
	}
	for _, l := range leases.Items {
		if l.Spec.RenewTime != nil {
			writeSeries(w, "kube_lease_renew_time", float64(l.Spec.RenewTime.Unix()), "lease", l.Name, "namespace", l.Namespace)
		}
	}
	return nil
}

func writeSeries(w io.Writer, name string, value float64, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, fmt.Sprintf("%s=%q", pair[0], pair[1]))
	}
	fmt.Fprintf(w, "%s{%s} %g\n", name, strings.Join(pairs, ","), value)
}

func writeNode(w io.Writer, n *corev1.Node) {
	var address string
	for _, a := range n.Status.Addresses {
		if a.Type == corev1.NodeInternalIP {
			address = a.Address
		}
	}
	writeSeries(w, "kube_node_info", 1, "node", n.Name, "kubelet_version", n.Status.NodeInfo.KubeletVersion,
		"provider_id", n.Spec.ProviderID, "system_uuid", n.Status.NodeInfo.SystemUUID, "internal_ip", address)
	writeSeries(w, "kube_node_created", float64(n.CreationTimestamp.Unix()), "node", n.Name)
	writeSeries(w, "kube_node_spec_unschedulable", bit(n.Spec.Unschedulable), "node", n.Name)
	for _, t := range n.Spec.Taints {
		writeSeries(w, "kube_node_spec_taint", 1, "node", n.Name, "key", t.Key, "value", t.Value, "effect", string(t.Effect))
	}
	for _, c := range n.Status.Conditions {
		for _, status := range []string{"true", "false", "unknown"} {
			writeSeries(w, "kube_node_status_condition", bit(strings.EqualFold(string(c.Status), status)),
				"node", n.Name, "condition", string(c.Type), "status", status)
		}
	}
}

func writePod(w io.Writer, p *corev1.Pod) {
	write := func(name string, value float64, labels ...string) {
		writeSeries(w, name, value, append(labels, "namespace", p.Namespace, "pod", p.Name, "uid", string(p.UID))...)
	}
	owner := cmp.Or(metav1.GetControllerOf(p), &metav1.OwnerReference{})
	write("kube_pod_info", 1, "node", p.Spec.NodeName, "created_by_kind", owner.Kind, "created_by_name", owner.Name)
	for _, c := range p.Spec.Containers {
		if limit, has := c.Resources.Limits[corev1.ResourceMemory]; has {
			write("kube_pod_container_resource_limits", limit.AsApproximateFloat64(),
				"container", c.Name, "node", p.Spec.NodeName, "resource", "memory", "unit", "byte")
		}
	}
	for _, c := range p.Status.ContainerStatuses {
		write("kube_pod_container_status_restarts_total", float64(c.RestartCount), "container", c.Name)
		if exit := c.State.Terminated; exit != nil {
			write("kube_pod_container_status_terminated_reason", 1, "container", c.Name, "reason", exit.Reason)
		}
		if exit := c.LastTerminationState.Terminated; exit != nil {
			write("kube_pod_container_status_last_terminated_reason", 1, "container", c.Name, "reason", exit.Reason)
		}
	}
}
