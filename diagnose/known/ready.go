// Package known holds what particular messages mean, a row for each.
//
// Every row names what writes the message, and has a sample that a test reads.
// A rule must still be useful for a message that has no row, by quoting it.
package known

import (
	"strings"

	"kubevitals/diagnose/finding"
)

// A Runtime is a message of the Ready condition that blames the container runtime.
type Runtime struct {
	Contains string
	Means    string
	// Part is the same for messages that are one fault as it develops.
	Part       string
	Confidence finding.Confidence
	// AtStart is set if a kubelet that has just started says it for a moment.
	AtStart        bool
	Source, Sample string
}

// A kubelet lists all its complaints, so the first row that fits decides.
var runtimes = []Runtime{
	{
		Contains: "container runtime is down", Means: "the container runtime is down",
		Part: "runtime", Confidence: finding.Certain, AtStart: true,
		Source: "the kubelet's runtime state", Sample: "container runtime is down",
	},
	{
		Contains: "last seen active", Means: "the container runtime hangs (PLEG is not healthy)",
		Part: "runtime", Confidence: finding.Likely,
		Source: "the kubelet's PLEG", Sample: "PLEG is not healthy: pleg was last seen active 7m2s ago; threshold is 3m0s",
	},
}

// NotReady returns the row for a Ready condition's message, or nil.
func NotReady(message string) *Runtime {
	for i, r := range runtimes {
		if strings.Contains(message, r.Contains) {
			return &runtimes[i]
		}
	}
	return nil
}

// starts are what every kubelet may say before it is first Ready.
var starts = []struct{ contains, source, sample string }{
	{"yet to be successful", "the kubelet's PLEG", "PLEG is not healthy: pleg has yet to be successful"},
	{
		"may not have completed yet", "the kubelet's runtime state",
		"container runtime status check may not have completed yet",
	},
	{"CSINode is not yet initialized", "the kubelet's CSI plugin", "CSINode is not yet initialized"},
	{"initialize CSINode", "the kubelet's CSI plugin", "failed to initialize CSINode: error updating CSINode annotation"},
	{"missing node capacity", "the kubelet's status setters", "missing node capacity for resources: ephemeral-storage"},
}

// Booting reports whether a Ready condition's message is one of those.
func Booting(message string) bool {
	for _, s := range starts {
		if strings.Contains(message, s.contains) {
			return true
		}
	}
	return false
}
