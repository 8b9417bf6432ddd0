package cluster

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "no-network-plugin", Object: watch.KindCluster, Needs: rule.NeedsPlacement,
		Holds:  "nodes are NotReady with no pod network, and no DaemonSet installs one, or none that may run there",
		Do:     "Install a network plugin, or let its DaemonSet run on those nodes.",
		Causes: effect.NotReady,
		Judge:  noNetworkPlugin,
	})
}

func noNetworkPlugin(v *facts.View) []*rule.Candidate {
	ready, all := v.ReadyNodes()
	unseen := func(d *watch.DaemonSetRecord) bool { return d.Form > watch.Described } // any may be the plugin
	if ready == all || v.Streams[watch.DaemonSets].Namespace != "" || slices.ContainsFunc(v.DaemonSets, unseen) {
		return nil
	}
	plugins := slices.DeleteFunc(slices.Clone(v.DaemonSets), func(d *watch.DaemonSetRecord) bool { return !d.InstallsCNI })
	f := rule.Found(finding.Critical, finding.Likely, v.Now, "")
	for n := range v.Registered() {
		lasts := n.Node.LacksNetwork() && !facts.DowntimeExpected(v, n) && v.Age(n.Since()) >= facts.JoinPatience
		if lasts && !slices.ContainsFunc(plugins, meantFor(v, n)) &&
			!asksForRange.MatchString(n.Node.Condition("Ready").Message) {
			f.Nodes, f.Covers = append(f.Nodes, n.Name), append(f.Covers, watch.NodeRef(n.Name))
			f.Since = slices.MinFunc([]time.Time{f.Since, n.Since()}, time.Time.Compare)
		}
	}
	if len(f.Nodes) == 0 {
		return nil
	}
	first := v.Node(f.Nodes[0])
	networked := func(p *watch.Pod) bool { return !p.HostNetwork && p.Phase == corev1.PodRunning }
	if len(plugins) == 0 && (ready > 0 || slices.ContainsFunc(first.Pods, networked)) { // the machines bring their own
		return nil
	}
	f.Object = finding.Cluster
	f.Saw(first.Since(), "%s: %s", first.Name, first.Node.Condition("Ready").Message)
	lack := words.List(f.Nodes, 3) + words.Agree(len(f.Nodes), " is", " are") + " NotReady"
	if len(plugins) == 0 {
		f.Summary = lack + ", and no network plugin is installed: no DaemonSet " +
			words.Either(!v.Covers().AllObjects, "in the dump ", "") + "brings one"
		return []*rule.Candidate{f.Advise("Install a network plugin. Until then, only host-network pods run", "")}
	}
	t := v.Table(slices.MaxFunc(plugins, func(a, b *watch.DaemonSetRecord) int { return a.Desired - b.Desired }).Ref())
	f.Summary = fmt.Sprintf("%s, because the network plugin %s does not run there: %s", lack, t.Ref(),
		t.Row(first.Name).Reason)
	if o := fixes.OfferToleration(v, t, first.Name); o.ID != "" && t.Row(first.Name).State == placement.Tainted {
		return []*rule.Candidate{f.Offer(o)}
	}
	return []*rule.Candidate{f.Advise("Let it run there", shell.Kubectl(v, "edit", t))}
}

// meantFor is true of a DaemonSet that should run on the node, or of which we cannot tell.
func meantFor(v *facts.View, n *watch.NodeRecord) func(*watch.DaemonSetRecord) bool {
	return func(d *watch.DaemonSetRecord) bool {
		t := v.Table(d.Ref())
		if t == nil {
			return true
		}
		state := t.Row(n.Name).State
		return state != placement.NotSelected && state != placement.Tainted
	}
}
