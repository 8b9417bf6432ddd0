package node

import (
	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "unmarked-dead-node", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "a node is still Ready with no heartbeat for over twice the grace period",
		Do:    "Check the controller manager, which should have marked it. If the grace is really longer, pass --grace.",
		Shows: effect.Unmarked, Causes: effect.LateHeartbeat,
		Many: "%d silent nodes are still Ready: the controller manager is not marking them",
		Judge: rule.EachNode(func(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
			if !facts.LongUnmarked(v, n) {
				return nil
			}
			silence := v.Silence(n)
			f := rule.Found(finding.Critical, finding.Likely, v.Now.Add(-silence),
				"no heartbeat for %s, yet still Ready: the controller manager is not marking it", words.Duration(silence))
			if stopped := citeLeader(v, f); stopped {
				f.Summary += ", and has stopped renewing its Lease"
			} else if v.Grace.Assumed {
				f.Confidence, f.Summary = finding.Possible, f.Summary+", or the grace is longer than assumed"
			}
			return f.Saw(f.Since, "no heartbeat since").
				Saw(v.Now, "the grace period is %s (%s)", words.Duration(v.Grace.Period), v.Grace.Source).
				Advise("See whether a controller manager holds its lease",
					v.Server.Command("get", words.Either(shell.Since(v, 17), "lease", "endpoints"),
						"kube-controller-manager", "-n", "kube-system", "-o", "yaml")).
				Offer(fixes.OfferCordon(v, n))
		}),
	})
}

// citeLeader adds what the controller manager's Lease shows, and reports whether no controller manager holds it.
func citeLeader(v *facts.View, f *rule.Candidate) (stopped bool) {
	for _, lease := range source.ControllerManager.Items(v.Snapshot) {
		leader := lease.Value
		f.Saw(leader.Renewed, "the controller manager %s last renewed its Lease about then", leader.Holder)
		stopped = v.Age(leader.Renewed) > 2*source.LeaderPrecision
	}
	return stopped
}
