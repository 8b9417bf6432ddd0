package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestCertificatePending(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "certificate-pending", "logs and exec", func(w *ruletest.World, sick bool) {
		w.Observe(watch.Observation{CSR: &watch.CSR{Name: "csr", Node: "n1", Serving: true, Pending: true, Created: w.Now}})
		w.Pass(10 * time.Second)
		w.Observe(watch.Observation{CSR: &watch.CSR{Name: "csr", Node: "n1", Serving: true, Pending: sick, Created: w.Now}})
		w.Pass(time.Minute)
	}, ruletest.Want{Sick: []string{"warning certificate-pending n1"}})
}
