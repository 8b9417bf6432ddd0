package diagnose

import "testing"

func TestWriteStorm(t *testing.T) {
	tellTwice(t, "write-storm", "ns/agent makes", func(w *world, sick bool) { churn(w, sick, "n1", "n2", "n3", "n4", "n5", "n6", "n1", "n2") })
}
