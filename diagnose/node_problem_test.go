package diagnose

import "testing"

func TestNodeProblem(t *testing.T) {
	tellTwice(t, "node-problem", "KernelDeadlock", func(w *world, sick bool) { w.condition("n1", pick(sick, "KernelDeadlock", "EtcdIsVoter"), "True", "") })
}
