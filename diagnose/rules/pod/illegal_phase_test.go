package pod_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestIllegalPhase(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "illegal-phase", "from Failed to Succeeded", func(w *ruletest.World, sick bool) {
		w.Update("n1", func(p *watch.Pod) {
			p.Deleting = true
			p.Phase = corev1.PodFailed
		})
		w.Pods["n1"] = new(*w.Pods["n1"])
		w.Pods["n1"].Phase = ruletest.Pick(sick, corev1.PodSucceeded, corev1.PodFailed) // seen only in its last state
		name := w.Pods["n1"].Name
		w.Replace("n1", func(p *watch.Pod) { p.Name = name })
		w.Pass(time.Minute)
	}, ruletest.Want{Sick: []string{"critical illegal-phase ns/agent-1"}})
}
