package node

import (
	"cmp"
	"fmt"
	"slices"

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
		Name: "pods-failing", Object: watch.KindNode, Needs: []watch.Stream{watch.Nodes, watch.Pods},
		Holds: "a node is Ready, but pods fail there in one way, and not for reasons of their own; " +
			"names the step, quotes the cause, and compares with the same workloads elsewhere",
		Do:     "Cordon the node, so that it takes no more pods, then fix what the finding quotes.",
		Causes: effect.HarmToDaemon | effect.Errors,
		Many:   "pods fail on %d Ready nodes",
		Unseen: facts.IsDown,
		Judge:  rule.EachNode(podsFailing),
	})
}

func podsFailing(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	g := facts.PodsFailingOn(v, n.Name)
	if g == nil {
		return nil
	}
	first := g.Failures[0]
	f := rule.Found(finding.Warning, finding.Likely, g.Since(), "Ready, but pods %s%s",
		g.Step.Verb(), whyPodsFail(g))
	f.Shows = words.Either(g.Step == facts.StepAdmit, effect.PodsRejected, effect.PodsFailing)
	f.Fault, f.Variety = g.Step.Verb(), "they "+g.Step.Verb()
	switch {
	case g.Stopped():
		f.Variety = "they keep being stopped, as when cgroup drivers differ"
		f.Summary = fmt.Sprintf("Ready, but pods of %d workloads keep being stopped, and no probe fails: "+
			"the kubelet and the runtime probably use different cgroup drivers", g.Workloads)
		f.Advise("Give both the same driver; under systemd, that is SystemdCgroup = true for containerd",
			shell.Script(v, n.Name, "sudo crictl info | grep -i systemdcgroup; sudo grep cgroupDriver /var/lib/kubelet/*.yaml")).
			Or("a second kubelet or a clean-up job stops them", "the pods have no SandboxChanged events", "")
	case g.Known != nil:
		f.Variety = g.Known.Say(g.Details, false)
	case g.Cause != "":
		f.Variety += ": " + g.Cause
	}
	if g.Step <= facts.StepNetwork && (g.Workloads > 1 || g.Known != nil) {
		f.Severity = finding.Critical
	}
	if boot := n.Booted(); g.Since().Sub(boot) < facts.Window && v.Age(boot) < facts.Recent {
		f.Summary += "; it rebooted " + v.Ago(boot) + " ago"
	}
	for i, failure := range g.Failures {
		if owner := failure.Pod.Workload(); owner.Kind == watch.KindDaemonSet && !slices.Contains(f.Covers, owner) {
			f.Covers = append(f.Covers, owner)
		}
		if i < 3 {
			f.Saw(failure.Since, "%s: %s", failure.Pod.Ref(), cmp.Or(words.Quote(failure.Said), "nothing says why"))
		}
	}
	f.Saw(v.Now, "this hits %s of %s", words.Count(len(g.Failures), "pod"), words.Count(g.Workloads, "workload"))
	for _, p := range g.Witnesses[:min(len(g.Witnesses), 2)] {
		f.Saw(v.Now, "%s, of the same workload, is ready on %s", p.Ref(), p.Node)
	}
	if g.Known != nil {
		adviseCure(v, f, n, g.Known)
	}
	return f.Figure("pods", float64(len(g.Failures))).Figure("workloads", float64(g.Workloads)).
		Advise("Read one pod's events", v.Server.Command("describe", "pod", first.Pod.Name, "-n", first.Pod.Namespace)).
		Offer(fixes.OfferCordon(v, n))
}

// whyPodsFail continues the summary with what the message means if we know, and else with its own words.
func whyPodsFail(g *facts.FailingPods) string {
	said := g.Failures[0].Said
	switch {
	case g.Known != nil:
		return fmt.Sprintf(": %s (%s)", g.Known.Say(g.Details, false), words.Innermost(said))
	case g.Step >= facts.StepRun:
		return fmt.Sprintf(", in %s that run elsewhere: %s", words.Count(len(g.Witnesses), "workload"), words.Gist(said))
	case said == "":
		return ", and nothing says why"
	}
	return ": " + words.Gist(said)
}
