package diagnose

import (
	"kubevitals/diagnose/rule"
	// Each rule registers itself when its package is loaded.
	_ "kubevitals/diagnose/rules/cluster"
	_ "kubevitals/diagnose/rules/daemonset"
	_ "kubevitals/diagnose/rules/node"
	_ "kubevitals/diagnose/rules/pod"
)

// Rules returns every rule, sorted by name.
func Rules() []*rule.Rule { return rule.All() }
