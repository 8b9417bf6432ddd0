package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestCertificateExpiring(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "certificate-expiring", "client certificate ends in 3d",
		func(w *ruletest.World, sick bool) {
			ends := w.Now.Add(80 * time.Hour)
			for _, failures := range []int{4, ruletest.Pick(sick, 6, 4)} { // old failures stay in the count
				w.Observe(watch.Observation{
					Vitals: &watch.Vitals{Node: "n1", At: w.Now, Client: watch.Certificate{Ends: ends, Failures: failures}},
				})
				w.Pass(5 * time.Minute)
			}
		}, ruletest.Want{Sick: []string{"warning certificate-expiring n1"}})
}
