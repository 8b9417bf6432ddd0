package poll

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"kubevitals/watch"
)

// answering returns a poller of a server that has those bodies, and forbids every other path.
func answering(t *testing.T, bodies map[string]string) Poller {
	p, _ := serve(t, nil, func(http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, has := bodies[r.URL.Path]
			if !has {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(http.StatusForbidden)
				body = `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Forbidden", "code": 403}`
			}
			_, _ = io.WriteString(w, body)
		})
	})
	return p
}

func TestUseComesFromTheKubeletOrElseFromMetricsServer(t *testing.T) {
	web := watch.Ref{Kind: watch.KindPod, Namespace: "shop", Name: "web"}
	pods := []watch.Ref{web, {Kind: watch.KindPod, Namespace: "private", Name: "vault"}}
	for source, bodies := range map[string]map[string]string{
		"kubelet": {proxyPath("n", "stats/summary"): `{
			"node": {"cpu": {"usageNanoCores": 1500000000}, "memory": {"workingSetBytes": 1073741824}},
			"pods": [{"podRef": {"namespace": "shop", "name": "web"},
				"cpu": {"usageNanoCores": 250000000}, "memory": {"workingSetBytes": 3145728}}]}`},
		"metrics-server": {
			metricsAPI + "/nodes/n": `{"usage": {"cpu": "1500000000n", "memory": "1048576Ki"}}`,
			metricsAPI + "/namespaces/shop/pods/web": `{"containers": [
				{"usage": {"cpu": "200m", "memory": "1Mi"}}, {"usage": {"cpu": "50m", "memory": "2Mi"}}]}`,
		},
	} {
		use, err := answering(t, bodies).Use(t.Context(), "n", pods)
		if err != nil || !strings.Contains(use.Source, source) || use.Node.CPU != 1500 || use.Node.Memory != 1<<30 {
			t.Errorf("%s: got %+v, %v", source, use, err)
		}
		if got := use.Pods[web]; len(use.Pods) != 1 || got.CPU != 250 || got.Memory != 3<<20 {
			t.Errorf("%s: the pods use %+v", source, use.Pods)
		}
	}
	_, err := answering(t, nil).Use(t.Context(), "n", pods)
	if err == nil || !strings.Contains(err.Error(), "nodes/proxy, or metrics-server") {
		t.Errorf("with neither, got %v", err)
	}
}
