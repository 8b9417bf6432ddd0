package diagnose

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func TestCertificatePending(t *testing.T) {
	tellTwice(t, "certificate-pending", "logs and exec", func(w *world, sick bool) {
		w.see(watch.Observation{CSR: &watch.CSR{Name: "csr", Node: "n1", Serving: true, Pending: true, Created: w.now}})
		w.pass(10 * time.Second)
		w.see(watch.Observation{CSR: &watch.CSR{Name: "csr", Node: "n1", Serving: true, Pending: sick, Created: w.now}})
		w.pass(time.Minute)
	})
}
