package diagnose

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

func TestIllegalPhase(t *testing.T) {
	tellTwice(t, "illegal-phase", "from Failed to Succeeded", func(w *world, sick bool) {
		w.update("n1", func(p *watch.Pod) { p.Deleting, p.Phase = true, corev1.PodFailed })
		w.pods["n1"] = new(*w.pods["n1"])
		w.pods["n1"].Phase = pick(sick, corev1.PodSucceeded, corev1.PodFailed) // seen only in its last state
		name := w.pods["n1"].Name
		w.replace("n1", func(p *watch.Pod) { p.Name = name })
		w.pass(time.Minute)
	})
}
