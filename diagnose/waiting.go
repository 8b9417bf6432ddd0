package diagnose

import (
	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// MachineRuns reports whether a silent node's machine is known to be up, under the same name.
func (d *Diagnosis) MachineRuns(node string) bool {
	v, n := d.view(), d.Node(node)
	if n == nil || n.Node == nil || !facts.MachineUp(v, n) {
		return false
	}
	// A kubelet that answers may be that of a Node that has taken over the address.
	// Only its failing calls show that it is this one's.
	twin, _ := facts.SuccessorNode(v, n)
	return twin == nil && (v.Verdict(n).Outcome != watch.Answered || facts.CallsFail(v, n))
}

// Unsettled reports whether a node is in trouble whose cause an answer on its way may yet show.
func (d *Diagnosis) Unsettled() bool {
	if d.ProxyDenied || !d.Covers().Probes {
		return false
	}
	v := d.view()
	for n := range v.Registered() {
		if v.Unheard(n) && !facts.DowntimeExpected(v, n) && awaitsAnswer(v, n) ||
			v.Strained(n) && !facts.IsDown(v, n) && awaitsRates(n) {
			return true
		}
	}
	return false
}

func awaitsAnswer(v *facts.View, n *watch.NodeRecord) bool {
	p := v.Verdict(n)
	if p == nil || p.Outcome != watch.Answered {
		return p == nil || facts.HealthyNodeProbes(v).AnyHealthy && facts.HealthyNodeProbes(v).Probe == nil
	}
	// Failing requests show in the difference between readings.
	return len(n.Calls) == 0 || len(n.Calls) < 3 && n.Calls[0].Err == "" && !n.Calls[0].Unchecked && !facts.CallsFail(v, n)
}

// awaitsRates reports whether a node waits for its disk, and the counters have yet to show who uses it.
func awaitsRates(n *watch.NodeRecord) bool {
	s := n.LastSample()
	if s == nil {
		return n.SampleErr == ""
	}
	_, share := facts.HeaviestPod(s, facts.DiskOperations)
	return s.IOWait >= 50 && (!s.HasDisk || share == 0)
}
