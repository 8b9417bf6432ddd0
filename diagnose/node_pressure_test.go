package diagnose

import "testing"

func TestNodePressure(t *testing.T) {
	tellTwice(t, "node-pressure", "DiskPressure", func(w *world, sick bool) { w.condition("n1", "DiskPressure", pick(sick, "True", "False"), "") })
}
