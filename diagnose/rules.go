package diagnose

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/rule"
	_ "kubevitals/diagnose/rules/cluster"
	_ "kubevitals/diagnose/rules/daemonset"
	_ "kubevitals/diagnose/rules/node"
	_ "kubevitals/diagnose/rules/pod"
	"kubevitals/watch"
)

// Window is how far back rules look for things that have happened.
const Window = facts.Window

// A Rule finds one kind of trouble.
type Rule struct {
	Name string `json:"name"`
	// Object is the kind that its findings are about.
	Object string `json:"object"`
	// Holds completes "It holds when"; Do says what to do about it.
	Holds string `json:"holds"`
	Do    string `json:"do"`
}

// Rules returns every rule, by name.
func Rules() []Rule {
	var all []Rule
	for _, r := range rule.All() {
		all = append(all, Rule{Name: r.Name, Object: r.Object, Holds: r.Holds, Do: r.Do})
	}
	return all
}

// SameMachine names the IDs that a and b share, unless another shows them to be two machines.
func SameMachine(a, b watch.Identity) []string { return facts.SharedMachineIDs(a, b) }
