package poll

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"kubevitals/watch"
)

func TestWriteRatesFromTheServersMetrics(t *testing.T) {
	var m writeMeter
	start := time.Now()
	ask := func(after time.Duration, count int) *watch.Metrics {
		page := fmt.Sprintf(`apiserver_request_count{verb="POST",resource="pods",code="201"} %d
apiserver_request_total{verb="POST",resource="pods",code="201"} %[1]d
apiserver_request_total{verb="GET",resource="pods",code="200"} %[1]d
`, count)
		metrics, err := m.rates(strings.NewReader(page), start.Add(after))
		if err != nil {
			t.Fatal(err)
		}
		return metrics
	}
	first := ask(0, 100)
	second := ask(10*time.Second, 230)
	restarted := ask(20*time.Second, 5)
	if first != nil || !maps.Equal(second.Writes, map[string]float64{"POST pods": 13}) || restarted != nil {
		t.Errorf("got %v, %v, %v", first, second, restarted)
	}
}
