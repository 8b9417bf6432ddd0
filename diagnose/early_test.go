package diagnose_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
	"kubevitals/watch/lab"
)

// A heldBody is a reply that has begun, as a long list has, and whose objects come only once they are released.
type heldBody struct {
	http.ResponseWriter
	ctx     context.Context
	release <-chan struct{}
}

func (h heldBody) Write(p []byte) (int, error) {
	_ = http.NewResponseController(h.ResponseWriter).Flush() // the write below fails too
	select {
	case <-h.release:
	case <-h.ctx.Done():
	}
	return h.ResponseWriter.Write(p)
}

// judgeEarly starts on a plane whose scenarios are all under way, and holds back the list of all pods. The causes
// must show without it, and nothing that shows at any step of the load may be gone once all is there.
func judgeEarly(t *testing.T, p *lab.Plane) {
	front := p.Front()
	release := make(chan struct{})
	front.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Path == "/api/v1/pods" && r.URL.Query().Get("fieldSelector") == "" {
			w = heldBody{w, r.Context(), release}
		}
		next.ServeHTTP(w, r)
	})
	w := lab.StartWatching(t, front.Target(lab.Admin))
	shown := map[string]bool{}
	defer w.Stop()
	still := []string{"contradiction", "quota", "full", "ports", "typo", "rollout", "crash", "pleg", "kernel", "zone",
		"sandbox", "barred", "stopped", "app", "nocidr", "worker"}
	judge := func() *diagnose.Diagnosis {
		d := new(diagnose.Engine).Diagnose(w.Snapshot(0))
		for _, f := range d.Findings {
			pool, _, _ := strings.Cut(f.Object.Name, "-")
			if f.Severity != finding.Info && (slices.Contains(still, pool) || slices.Contains(still, f.Object.Namespace)) {
				shown[f.ID] = true
			}
		}
		return d
	}
	lab.Await(t, func() error {
		d := judge()
		for _, id := range []string{
			"daemon-pod-crashing/DaemonSet/crash/agent", "selector-matches-nothing/DaemonSet/typo/router",
			"selector-conflict/DaemonSet/contradiction/agent", "stale-node/Node/app-1", "node-not-ready/Node/pleg-1",
		} {
			if d.Finding(id) == nil {
				return fmt.Errorf("no %s among%s", id, ruletest.List(d.Findings))
			}
		}
		return nil
	})
	if judge().HasData(watch.Pods) {
		t.Error("the pods were not held back")
	}
	close(release)
	var whole *diagnose.Diagnosis
	w.Await("loaded", func(*watch.Snapshot) bool { whole = judge(); return len(whole.BlindStreams()) == 0 })
	for id := range shown {
		if whole.Finding(id) == nil {
			t.Errorf("%s was withdrawn", id)
		}
	}
}
