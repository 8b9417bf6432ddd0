//go:build linux

package vm

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"kubevitals/watch/lab/monitor"
)

const internalAddresses = `{.items[*].status.addresses[?(@.type=="InternalIP")].address}`

// StartPrometheus runs Prometheus beside the control plane, with a Service as its operator makes one. It scrapes the
// kubelets and node-exporters of the present nodes, for which the add-ons must run.
func (c *Cluster) StartPrometheus() *monitor.Prometheus {
	c.t.Helper()
	dir := c.t.TempDir()
	login := filepath.Join(dir, "login.pem")
	must(c.t, os.WriteFile(login, c.authority.issue("prometheus", "system:masters", certificateLifetime), 0o600))
	// Debian's Prometheus cannot discover targets in Kubernetes.
	var kubelets, exporters []string
	for address := range strings.FieldsSeq(c.Kubectl("get", "nodes", "-o", "jsonpath="+internalAddresses)) {
		kubelets = append(kubelets, address+":10250")
		exporters = append(exporters, address+":9100")
	}
	kubelet := func(name, path string) monitor.Job {
		labels := map[string]string{"job": "kubelet", "metrics_path": path}
		return monitor.Job{
			"job_name": name, "metrics_path": path, "scheme": "https",
			"static_configs": []any{map[string]any{"targets": kubelets, "labels": labels}},
			"tls_config":     map[string]any{"cert_file": login, "key_file": login, "insecure_skip_verify": true},
		}
	}
	exporter := monitor.StaticJob("node-exporter", exporters...)
	p := monitor.Start(c.t, c.network.address(controlPlaneHost),
		monitor.Objects(c.t, c.Client), exporter, kubelet("kubelet", "/metrics"), kubelet("cadvisor", "/metrics/cadvisor"))
	c.publishPrometheus(p.Address, dir)
	return p
}

// prometheusObjects lead the API server's proxy to an address. It follows only an endpoint that is a pod's, so there is
// a pod, which no scheduler takes.
const prometheusObjects = `
apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
---
apiVersion: v1
kind: Pod
metadata: {name: prometheus-0, namespace: monitoring}
spec:
  schedulerName: none
  containers: [{name: prometheus, image: none}]
---
apiVersion: v1
kind: Service
metadata: {name: prometheus-operated, namespace: monitoring, labels: {operated-prometheus: "true"}}
spec:
  clusterIP: None
  ports: [{name: web, port: 9090}]
---
apiVersion: v1
kind: Endpoints
metadata: {name: prometheus-operated, namespace: monitoring}
subsets:
  - addresses: [{ip: %s, targetRef: {kind: Pod, namespace: monitoring, name: prometheus-0}}]
    ports: [{name: web, port: %s}]
`

func (c *Cluster) publishPrometheus(address, dir string) {
	host, port, err := net.SplitHostPort(address)
	must(c.t, err)
	manifest := filepath.Join(dir, "objects.yaml")
	must(c.t, os.WriteFile(manifest, fmt.Appendf(nil, prometheusObjects, host, port), 0o600))
	c.Kubectl("apply", "-f", manifest)
	c.Kubectl("patch", "pod", "prometheus-0", "-n", "monitoring", "--subresource=status", "--type=merge",
		"-p", fmt.Sprintf(`{"status": {"podIP": %q, "podIPs": [{"ip": %[1]q}]}}`, host))
}
