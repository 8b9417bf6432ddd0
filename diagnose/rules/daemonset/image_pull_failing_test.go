package daemonset_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestImagePullFailing(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "image-pull-failing", "cannot pull agent:2", func(w *ruletest.World, sick bool) {
		w.Replace("n1", ruletest.Container(watch.Container{
			Image: "agent:2", Waiting: ruletest.Pick(sick, "ImagePullBackOff", "ContainerCreating"),
		}))
		w.Pass(time.Minute)
	}, ruletest.Want{Sick: []string{
		"warning image-pull-failing ns/agent",
		"  warning daemonset-short ns/agent",
	}})
}
