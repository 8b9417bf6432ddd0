package node

import (
	"slices"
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
		Name: "device-lost", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "fewer of a Ready node's GPUs or other devices are allocatable than it has",
		Do:    "Cordon the node. If all are gone, look at the device plugin's pod; if some are, at the hardware.",
		Shows: effect.DeviceLost, Causes: effect.PodsRejected,
		Many:   "%d nodes have lost devices",
		Unseen: func(_ *facts.View, n *watch.NodeRecord) bool { return len(n.Node.Lacking) > 0 },
		Judge:  rule.EachNode(deviceLost),
	})
}

func deviceLost(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if len(n.Node.Lacking) == 0 || facts.IsDown(v, n) || n.Leaving() != "" && !n.OnlyCordoned() {
		return nil
	}
	d := n.Node.Lacking[0]
	// All are unhealthy for a while whenever the kubelet or the plugin restarts.
	since := latest(n.Changed(watch.LostDevice, d.Name), n.Since())
	if v.Age(since) < words.Either(d.Healthy == 0, facts.JoinPatience, time.Minute) {
		return nil
	}
	f := rule.Found(finding.Warning, finding.Certain, since, "only %d of its %d %s are healthy", d.Healthy, d.Capacity,
		d.Name).Like(d.Name).Saw(v.Now, "%s: capacity %d, allocatable %d", d.Name, d.Capacity, d.Healthy)
	if g := facts.PodsFailingOn(v, n.Name); g != nil && g.Step == facts.StepAdmit {
		f.Severity, f.Since = finding.Critical, latest(since, g.Since())
		f.Summary += "; its kubelet rejects pods: " + words.Innermost(g.Failures[0].Said)
	}
	// Some plugins list what the hardware cannot do as devices that are never healthy.
	if d.Healthy == 0 && n.Unready == 0 && f.Severity == finding.Warning && n.Changed(watch.LostDevice, d.Name).IsZero() {
		f.Severity, f.Summary = finding.Info, f.Summary+"; we have not seen them work"
	}
	if d.Healthy == 0 {
		f.Advise("Look at the device plugin's pod on it", podsOn(v, n))
	}
	return f.Advise("See what the kernel says of the device", shell.KernelLog(v, n.Name)).Offer(fixes.OfferCordon(v, n))
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// podsOn is the command that lists a node's pods.
func podsOn(v *facts.View, n *watch.NodeRecord) string {
	return v.Server.Command("get", "pods", "--all-namespaces", "--field-selector", "spec.nodeName="+n.Name)
}
