package cluster_test

import (
	"testing"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestVersionSkew(t *testing.T) {
	for says, versions := range map[string][2]string{
		"newer": {"v1.32.0", "v1.31.9-eks-1"}, "4 minor versions older": {"v1.27.3", "v1.28.0+k3s1"},
	} {
		ruletest.CheckSickAndHealthy(t, "version-skew", "n1 is "+says, func(w *ruletest.World, sick bool) {
			w.Observe(watch.Observation{Server: &watch.Server{Minor: 31, Version: "v1.31.2"}})
			w.Edit("n1", func(n *watch.Node) { n.Kubelet = ruletest.Pick(sick, versions[0], versions[1]) })
		}, ruletest.Want{Sick: []string{"warning version-skew cluster"}})
	}
}
