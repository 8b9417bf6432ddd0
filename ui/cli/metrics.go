package cli

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"kubevitals/ui/session"
	"kubevitals/watch"
)

// maxSeries bounds the nodes and the DaemonSets that get a series of their own.
const maxSeries = 100

var (
	streamUp = prometheus.NewDesc("kubevitals_stream_up",
		"Whether the stream's data is current.", []string{"stream"}, nil)
	nodeCount = prometheus.NewDesc("kubevitals_nodes", "Nodes, by readiness.", []string{"readiness"}, nil)
	worstLag  = prometheus.NewDesc("kubevitals_heartbeat_lag_max_seconds",
		"The longest that any node has been silent.", nil, nil)
	nodeLag = prometheus.NewDesc("kubevitals_heartbeat_lag_seconds",
		"The silence of up to 100 late nodes.", []string{"node"}, nil)
	churn = prometheus.NewDesc("kubevitals_daemonset_pods_total",
		"Pods created, failed and deleted, for the 100 busiest DaemonSets.", []string{"namespace", "daemonset", "event"}, nil)
	findingCount = prometheus.NewDesc("kubevitals_findings", "Active findings.", []string{"rule", "severity"}, nil)
)

func metrics(s *session.Session) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		for _, stream := range session.EssentialStreams {
			if status := s.Latest().Streams[stream]; status.State != watch.Live {
				http.Error(w, string(stream)+" "+status.Why(), http.StatusServiceUnavailable)
				return
			}
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}

type collector struct{ session *session.Session }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	d := c.session.Latest()
	send := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
		if m, err := prometheus.NewConstMetric(desc, kind, value, labels...); err == nil {
			out <- m
		}
	}
	for stream, status := range d.Streams {
		if status.State != watch.Unserved {
			up := 0.0
			if status.State == watch.Live {
				up = 1
			}
			send(streamUp, prometheus.GaugeValue, up, string(stream))
		}
	}
	counts, late, worst := map[watch.Readiness]float64{watch.Ready: 0, watch.NotReady: 0, watch.Unknown: 0}, 0,
		time.Duration(0)
	for n := range d.Registered() {
		counts[n.Readiness()]++
		worst = max(worst, d.Silence(n))
		if d.Late(n) && late < maxSeries {
			late++
			send(nodeLag, prometheus.GaugeValue, d.Silence(n).Seconds(), n.Name)
		}
	}
	send(worstLag, prometheus.GaugeValue, worst.Seconds())
	for readiness, count := range counts {
		send(nodeCount, prometheus.GaugeValue, count, string(readiness))
	}
	busiest := slices.SortedStableFunc(slices.Values(d.DaemonSets), func(a, b *watch.DaemonSetRecord) int {
		return b.Total.Created - a.Total.Created
	})
	for _, ds := range busiest[:min(len(busiest), maxSeries)] {
		for event, count := range map[string]int{
			"created": ds.Total.Created, "failed": ds.Total.Failed, "deleted": ds.Total.Deleted,
		} {
			send(churn, prometheus.CounterValue, float64(count), ds.Namespace, ds.Name, event)
		}
	}
	findings, _ := c.session.VisibleFindings(d.Findings, "")
	tally := map[[2]string]float64{}
	for _, f := range findings {
		tally[[2]string{f.Rule, string(f.Severity)}]++
	}
	for labels, count := range tally {
		send(findingCount, prometheus.GaugeValue, count, labels[:]...)
	}
}
