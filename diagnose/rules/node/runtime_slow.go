package node

import (
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "runtime-slow", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "a Ready node's runtime takes 2 s or more, on average, to list its containers; at 3 minutes it is NotReady",
		Do:    "Check the speed of its disk, and how many containers it has.",
		Shows: effect.RuntimeFails, Causes: effect.PodsFailing,
		Many:   "the runtimes of %d nodes are slow",
		Unseen: facts.IsDown,
		Judge: rule.EachNode(func(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
			took := n.Relist()
			if took < 2*time.Second || facts.IsDown(v, n) || v.Age(n.Vitals[1].At) > facts.Window ||
				n.Vitals[0].At.Before(n.Since()) { // an outage's wait is in that mean
				return nil
			}
			return rule.Found(finding.Warning, finding.Likely, n.Vitals[0].At,
				"its container runtime is slow: listing the containers takes %s", words.Seconds(took.Seconds())).
				Saw(n.Vitals[1].At, "that is the mean in its kubelet's metrics; a healthy one takes milliseconds").
				Figure("seconds", took.Seconds()).
				Advise("See whether tasks wait for its disk", shell.On(v, n.Name, "cat", "/proc/pressure/io")).
				Offer(fixes.OfferCordon(v, n))
		}),
	})
}
