package diagnose

import (
	"fmt"
	"strings"
	"testing"

	"kubevitals/watch"
)

func TestNodeSilent(t *testing.T) {
	tellTwice(t, "node-silent", "Unknown for", func(w *world, sick bool) {
		w.edit("n1", tainted(pick(sick, "cloud.google.com/gke-preemptible", "ToBeDeletedByClusterAutoscaler")))
		w.silence("n1")
	})
}

func TestASilentNodeListsWhatWasChecked(t *testing.T) {
	w := newWorld()
	w.status(watch.CSRs, watch.Forbidden)
	w.see(watch.Observation{Log: &watch.Log{Node: "n1", Lines: 40}})
	w.silence("n1")
	got := fmt.Sprint(w.latest.Findings[0].Checks)
	for _, want := range []string{"5 of the other 5 are Ready", "not checked: certificatesigningrequests forbidden", "--v=6", "no statistics"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}
