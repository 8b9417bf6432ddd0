package cluster

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

func init() {
	rule.Register(rule.Rule{
		Name: "leader-missing", Object: watch.KindCluster,
		Holds:  "no scheduler, or no controller manager, renews its Lease, and we saw that stop or see its work undone",
		Do:     "Find why that program does not run, on each control-plane node. Leave the nodes and pods alone.",
		Shows:  effect.PartDown,
		Causes: effect.PodsMissing | effect.RolloutStalled | effect.Unmarked | effect.Closed | effect.Unapproved,
		Judge: func(v *facts.View) []*rule.Candidate {
			return slices.Concat(
				leaderMissing(v, source.Scheduler, "scheduler", "no pod is scheduled", unscheduled),
				leaderMissing(v, source.ControllerManager, "controller manager",
					"no pod is replaced, and no dead node is marked", uncontrolled))
		},
	})
}

// leaderMissing takes undone, which adds to the finding whatever work is waiting for that program.
func leaderMissing(
	v *facts.View, from source.Optional[source.Leader], program, so string, undone func(*facts.View, *rule.Candidate),
) (found []*rule.Candidate) {
	for _, lease := range from.Items(v.Snapshot) {
		// Its arrival is on our own clock.
		last := cmp.Or(lease.Changed, lease.Value.Renewed)
		if v.Age(last) <= 2*source.LeaderPrecision {
			continue
		}
		f := rule.Found(finding.Critical, finding.Likely, last, "no %s has been running for %s, so %s", program,
			v.Ago(last), so)
		// One that runs without an election leaves an old Lease behind.
		if undone(v, f); len(f.Evidence) == 0 && lease.Changed.IsZero() {
			continue
		}
		f.Object, f.About, f.Fault = finding.Cluster, lease.Object, program
		found = append(found, f.Saw(last, "%s last renewed the Lease %s about then",
			cmp.Or(lease.Value.Holder, "its last holder"), lease.Object).
			Advise("See whether its pods run", v.Server.Command("get", "pods", "-n", lease.Object.Namespace, "-o", "wide")).
			Or("it runs, and a webhook delays or denies its Lease", "its log says: Failed to update lock",
				v.Server.Command("get", "validatingwebhookconfigurations,mutatingwebhookconfigurations")))
	}
	return found
}

func unscheduled(v *facts.View, f *rule.Candidate) {
	unseen := func(p *watch.Pod) bool {
		return p != nil && !p.Bound && !p.Deleting && p.Detail().Reason == "" && p.Created.After(f.Since) &&
			v.Age(p.Created) > 30*time.Second
	}
	waiting := slices.DeleteFunc(slices.Clone(v.Unplaced()), func(p *watch.Pod) bool { return !unseen(p) })
	for _, t := range v.Tables {
		if i := slices.IndexFunc(t.Troubles, func(r placement.Row) bool { return unseen(r.Pod) }); i >= 0 {
			waiting, f.Covers = append(waiting, t.Troubles[i].Pod), append(f.Covers, t.Ref())
		}
	}
	for _, p := range waiting[:min(len(waiting), 3)] {
		f.Saw(p.Created, "%s is Pending, and no scheduler has looked at it", p.Ref())
	}
}

func uncontrolled(v *facts.View, f *rule.Candidate) {
	note := func(object watch.Ref, what string) {
		if f.Covers = append(f.Covers, object); len(f.Evidence) < 3 {
			f.Saw(v.Now, "%s %s", object, what)
		}
	}
	for _, t := range v.Tables {
		if len(facts.StuckRows(v, t, placement.Missing)) > 0 || t.Unseen && v.Age(t.Written) > time.Minute {
			note(t.Ref(), "waits for the DaemonSet controller")
		}
	}
	for _, csr := range v.CSRs {
		if !csr.Serving && csr.Created.After(f.Since) && v.Age(csr.Created) > time.Minute &&
			slices.Contains(facts.SigningRequests(v, csr.Node), csr) {
			note(watch.NodeRef(csr.Node), "waits for its certificate")
		}
	}
	for n := range v.Registered() {
		switch {
		case facts.LongUnmarked(v, n):
			note(watch.NodeRef(n.Name), "is silent, and still Ready")
		case n.Readiness() == watch.Ready && v.Age(n.Since()) > time.Minute &&
			(n.Node.HasTaint(corev1.TaintNodeNotReady) || n.Node.HasTaint(corev1.TaintNodeUnreachable)):
			note(watch.NodeRef(n.Name), "is Ready, and still tainted as if it were not")
		}
	}
}
