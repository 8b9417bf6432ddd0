package poll

import (
	"io"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/kubelet"
)

// A writeMeter turns the server's counters into rates of writes, and etcd's latency.
type writeMeter struct {
	at     time.Time
	totals map[string]float64
	etcd   calls
}

// calls counts the server's calls to etcd, and the seconds that they took.
type calls struct{ count, seconds float64 }

const etcdCount, etcdSeconds = "etcd_request_duration_seconds_count", "etcd_request_duration_seconds_sum"

// etcdCalls leaves out lists and counts, which are slow on any large cluster.
func etcdCalls(values []kubelet.SeriesValue) (sum calls) {
	for _, v := range values {
		switch {
		case strings.HasPrefix(v.Labels["operation"], "list"):
		case v.Name == etcdCount:
			sum.count += v.Value
		case v.Name == etcdSeconds:
			sum.seconds += v.Value
		}
	}
	return sum
}

func (m *writeMeter) rates(page io.Reader, now time.Time) (*watch.Metrics, error) {
	const name, oldName = "apiserver_request_total", "apiserver_request_count"
	values, err := kubelet.ReadSeries(page, name, oldName, etcdCount, etcdSeconds)
	if err != nil {
		return nil, err
	}
	// Some releases serve both names, with the same counts.
	if slices.ContainsFunc(values, func(v kubelet.SeriesValue) bool { return v.Name == name }) {
		values = slices.DeleteFunc(values, func(v kubelet.SeriesValue) bool { return v.Name == oldName })
	}
	totals := map[string]float64{}
	for _, v := range values {
		if verb := v.Labels["verb"]; slices.Contains([]string{"POST", "PUT", "PATCH", "APPLY", "DELETE"}, verb) &&
			v.Labels["resource"] != "" {
			totals[verb+" "+v.Labels["resource"]] += v.Value
		}
	}
	was, etcdWas, elapsed := m.totals, m.etcd, now.Sub(m.at)
	m.totals, m.etcd, m.at = totals, etcdCalls(values), now
	if was == nil || elapsed > 5*time.Minute {
		return nil, nil
	}
	rates := map[string]float64{}
	for key, total := range totals {
		if total < was[key] {
			return nil, nil // another replica answered, or the server restarted
		} else if total > was[key] {
			rates[key] = (total - was[key]) / elapsed.Seconds()
		}
	}
	metrics := &watch.Metrics{Writes: rates}
	if count := m.etcd.count - etcdWas.count; count > 0 {
		metrics.Etcd = (m.etcd.seconds - etcdWas.seconds) / count
	}
	return metrics, nil
}
