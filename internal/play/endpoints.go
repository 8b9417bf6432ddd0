package play

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"time"

	stats "k8s.io/kubelet/pkg/apis/stats/v1alpha1"

	"kubevitals/watch"
)

// endpoints is the state behind a kubelet's HTTP server.
type endpoints struct {
	log     []string
	noLog   bool
	load    map[string]watch.Load // by "namespace/name"; the system's own under ""
	totals  map[string]watch.Load
	counted time.Time
}

// Logf adds a line to its log.
func (k *Kubelet) Logf(file, format string, args ...any) {
	k.logAt(time.Now(), file, fmt.Sprintf(format, args...))
}

func (k *Kubelet) logAt(at time.Time, file, message string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	at = at.UTC()
	line := fmt.Sprintf("%s %s kubelet[2101]: I%s    2101 %s:264] %s", at.Format(time.Stamp), k.Name, at.Format("0102 15:04:05.000000"), file, message)
	k.log = append(k.log[max(0, len(k.log)-999):], line)
}

// LogRound logs, as at --v=7, a read of its Node and the write that ends at
// the given time. A write after a pause longer than the grace meets a 409.
func (k *Kubelet) LogRound(end time.Time, pause time.Duration) {
	const file, took = "round_trippers.go", 10 * time.Millisecond
	url, status := "https://api.example:6443/api/v1/nodes/"+k.Name, "200 OK"
	if pause > k.stage.Grace {
		status = "409 Conflict"
	}
	k.logAt(end.Add(-pause-2*took), file, "GET "+url)
	k.logAt(end.Add(-pause-took), file, "Response Status: 200 OK in 10 milliseconds")
	k.logAt(end.Add(-took), file, "PUT "+url+"/status")
	k.logAt(end, file, "Response Status: "+status+" in 10 milliseconds")
}

// HideLog turns log queries off, as they are by default on real nodes.
func (k *Kubelet) HideLog() { k.set(func() { k.noLog = true }) }

// Use sets a pod's load, which adds to the node's.
func (k *Kubelet) Use(pod string, load watch.Load) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.count()
	k.load[pod] = load
}

// count advances the disk counters. The caller holds mu.
func (k *Kubelet) count() {
	if k.totals == nil {
		k.totals, k.counted = map[string]watch.Load{}, time.Now()
	}
	elapsed := time.Since(k.counted).Seconds()
	k.counted = time.Now()
	for pod, l := range k.load {
		k.totals[pod] = watch.Load{Ops: k.totals[pod].Ops + l.Ops*elapsed, Bytes: k.totals[pod].Bytes + l.Bytes*elapsed}
	}
}

func (k *Kubelet) listen() int32 {
	server := httptest.NewUnstartedServer(k)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	k.stage.Go(func() {
		<-k.stage.ctx.Done()
		server.CloseClientConnections()
		server.Close()
	})
	return int32(netip.MustParseAddrPort(server.Listener.Addr().String()).Port())
}

// ServeHTTP answers for /logs, /stats/summary and /metrics/cadvisor.
func (k *Kubelet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch path := strings.TrimSuffix(r.URL.Path, "/"); {
	case k.dead:
		http.Error(w, "error trying to reach service: connection refused", http.StatusServiceUnavailable)
	case path == "/logs" && (k.noLog || r.URL.Query().Get("query") == ""):
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, "<pre>\n<a href=\"pods/\">pods/</a>\n</pre>\n")
	case path == "/logs":
		fmt.Fprintln(w, strings.Join(k.log, "\n"))
	case path == "/stats/summary":
		_ = json.NewEncoder(w).Encode(k.summary())
	case path == "/metrics/cadvisor":
		k.count()
		var node watch.Load
		write := func(labels string, l watch.Load) {
			const line = "container_fs_%s_total{device=\"/dev/xvda\",%s} %.0f %d\n"
			fmt.Fprintf(w, line+line, "writes", labels, l.Ops, k.counted.UnixMilli(), "writes_bytes", labels, l.Bytes, k.counted.UnixMilli())
		}
		for pod, l := range k.totals {
			node.Ops, node.Bytes = node.Ops+l.Ops, node.Bytes+l.Bytes
			if namespace, name, ok := strings.Cut(pod, "/"); ok {
				write(fmt.Sprintf(`id="/kubepods/%s",namespace=%q,pod=%q,container="main"`, name, namespace, name), l)
			}
		}
		write(`id="/"`, node)
	default:
		http.NotFound(w, r)
	}
}

func (k *Kubelet) summary() stats.Summary {
	use := func(l watch.Load) (*stats.CPUStats, *stats.MemoryStats) {
		return &stats.CPUStats{UsageNanoCores: new(uint64(l.CPU * 1e9))}, &stats.MemoryStats{WorkingSetBytes: new(uint64(l.Memory))}
	}
	var sum stats.Summary
	var node watch.Load
	for pod, l := range k.load {
		node.CPU, node.Memory = node.CPU+l.CPU, node.Memory+l.Memory
		if namespace, name, ok := strings.Cut(pod, "/"); ok {
			p := stats.PodStats{PodRef: stats.PodReference{Namespace: namespace, Name: name}}
			p.CPU, p.Memory = use(l)
			sum.Pods = append(sum.Pods, p)
		}
	}
	sum.Node.CPU, sum.Node.Memory = use(node)
	sum.Node.Memory.AvailableBytes = new(uint64(max(0, k.node.Status.Capacity.Memory().AsApproximateFloat64()-node.Memory)))
	return sum
}
