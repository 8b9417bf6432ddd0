package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
)

func TestExcludeNodesNeverExcludesThemAll(t *testing.T) {
	w := crashing("n1")
	const patch = `{"spec":{"template":{"spec":{"affinity":{"nodeAffinity":{` +
		`"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchExpressions":[` +
		`{"key":"kubernetes.io/hostname","operator":"NotIn","values":["n1"]}]}]}}}}}}}`
	offered(t, w, fixes.ExcludeNodes, w.Agent.Ref(), patch, "1 node (n1) stops being a target")
	w = crashing("n1", "n2", "n3", "n4", "n5", "n6")
	withheld(t, w, fixes.ExcludeNodes, w.Agent.Ref(), "for every target")
}
