package poll

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/watch"
)

func TestOnlyChecksThatOutlastAStartOrAStopCount(t *testing.T) {
	const page = "[+]ping ok\n[-]etcd failed: reason withheld\n[-]informer-sync failed: reason withheld\n" +
		"[-]poststarthook/rbac/bootstrap-roles failed: not finished\n[-]shutdown failed: reason withheld\n"
	if got := failedChecks(page); !slices.Equal(got, []string{"etcd"}) {
		t.Errorf("got %v", got)
	}
}

func TestVitalsFromAKubeletsMetrics(t *testing.T) {
	const page = `kubelet_certificate_manager_client_ttl_seconds 3600
kubelet_certificate_manager_client_expiration_renew_errors 2
kubelet_certificate_manager_server_ttl_seconds +Inf
kubelet_pleg_relist_duration_seconds_sum 1.5
kubelet_pleg_relist_duration_seconds_count 300
`
	at := time.Date(2026, 1, 2, 3, 0, 0, 0, time.UTC)
	want := watch.Vitals{
		Node: "a", At: at, Client: watch.Certificate{Ends: at.Add(time.Hour), Failures: 2}, Relists: 300, RelistSeconds: 1.5,
	}
	if got, err := readVitals("a", at, []byte(page)); err != nil || *got != want {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestEtcdsLatencyLeavesOutLists(t *testing.T) {
	var m writeMeter
	var got *watch.Metrics
	for _, n := range []int{1, 2} {
		got, _ = m.rates(strings.NewReader(fmt.Sprintf(`etcd_request_duration_seconds_count{operation="update"} %d
etcd_request_duration_seconds_sum{operation="update"} %d
etcd_request_duration_seconds_count{operation="list"} %d
etcd_request_duration_seconds_sum{operation="list"} %d
`, 10*n, 20*n, n, 60*n)), time.Now())
	}
	if got == nil || got.Etcd != 2 {
		t.Errorf("got %v", got)
	}
}
