package foresee

import (
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/watch/words"
)

// findProblems sums up the outcomes on the nodes as reasons not to apply the change.
func (f *forecaster) findProblems(d *daemon) {
	if d.proposed != nil && d.proposed.Invalid != "" {
		d.addProblem(Invalid, "the server would not store it: %s", d.proposed.Invalid)
		d.Nodes = []Node{} // Nothing happens on any.
		return
	}
	for _, group := range d.Groups() {
		if harm := f.describeHarm(d, group.Outcome); harm != "" {
			d.addProblem(string(group.Outcome), "%s on %s: %s", harm, nameNodes(group.Nodes), group.Reason)
		}
	}
	var victims []string
	for _, n := range d.Nodes {
		for _, victim := range n.Preempts {
			victims = append(victims, victim.String())
		}
	}
	if len(victims) > 0 {
		d.addProblem(Preempts, "it would preempt %s: %s", words.Count(len(victims), "pod"), words.List(victims, 4))
	}
	if d.proposed == nil {
		return
	}
	if want, near, found := facts.MisspeltLabel(&facts.View{Snapshot: f.after}, d.after.DaemonSet); found {
		d.addProblem(Typo, "it selects %s, which no node has; did you mean %s?", want, near)
	}
	f.checkQuotas(d)
	f.checkRollout(d)
	if restarts := d.Count(Has(Restarts)); d.unpauses() && d.before.Paused && restarts > 0 {
		d.addProblem(Unpauses, "it would end the pause of its rollout, and so replace %s", words.Count(restarts, "pod"))
	}
}

func nameNodes(nodes []string) string {
	if len(nodes) == 1 {
		return nodes[0]
	}
	return words.Count(len(nodes), "node") + " (" + words.List(nodes, 3) + ")"
}

// describeHarm begins the sentence on an outcome. It is empty for one that is no problem.
func (f *forecaster) describeHarm(d *daemon, outcome Outcome) string {
	if outcome == Loses {
		// Narrowing a DaemonSet in its own manifest is meant. Losing nodes to another object's change may not be.
		isMeant := d.proposed != nil && d.Count(Outcome.Runs) > 0 && !f.isOfChangedNode(d, Loses)
		return words.Either(isMeant, "", "its pods would be deleted")
	}
	// What is wrong with a DaemonSet that the manifests leave alone is their problem only where they bring it about.
	if d.proposed == nil && !f.AltersAdmission(d.Object.Namespace) && !f.isOfChangedNode(d, outcome) {
		return ""
	}
	switch outcome {
	case Conflict:
		if f.isOlderThan(scheduledSinceMinor) {
			return "it would loop: its pods would be created and rejected without end"
		}
		return "its pods would stay Pending"
	case Refused:
		return "admission would refuse its pods"
	case Full, PortTaken:
		return "its pods would not fit"
	case Exposed:
		return "its pods would run until they are replaced, and then not start"
	}
	return ""
}

// isOfChangedNode reports whether the DaemonSet has that outcome on any node that the manifests change.
func (f *forecaster) isOfChangedNode(d *daemon, outcome Outcome) bool {
	return slices.ContainsFunc(d.Nodes, func(n Node) bool {
		return n.Outcome == outcome && slices.Contains(f.changedNodes, n.Name)
	})
}

// checkRollout adds a problem if pods that stay unavailable would use up what a rolling update allows itself.
func (f *forecaster) checkRollout(d *daemon) {
	var down []string
	for _, n := range d.Nodes {
		// The controller counts a node that is down if that still has a pod, or would get one.
		wantsPod := len(d.after.Untolerated(f.after.Node(n.Name).Node)) == 0
		if n.Outcome == NodeDown && (d.pods[n.Name] != nil || wantsPod) {
			down = append(down, n.Name)
		}
	}
	failing := d.Count(Outcome.Fails)
	restarts := d.Count(Has(Restarts))
	allowed := d.after.AllowedUnavailable(d.Count(Outcome.Runs) + failing + len(down))
	switch {
	case restarts == 0:
	case len(down) >= allowed:
		d.addProblem(Stalls, "its rollout would stall: %s %s down, and only %s may be unavailable",
			nameNodes(down), words.Plural(len(down), "is", "are"), words.Count(allowed, "pod"))
	case len(down)+failing >= allowed:
		d.addProblem(Stalls, "its rollout would stall at the pods that cannot run, since only %s may be unavailable",
			words.Count(allowed, "pod"))
	}
}
