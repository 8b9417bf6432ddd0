package cluster

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "no-pod-range", Object: watch.KindCluster, Needs: rule.NeedsNodes,
		Awaits: []watch.Stream{watch.Pods, watch.DaemonSets},
		Holds:  "nodes lack a network, and have no podCIDR although the other nodes have, or their plugin asks for one",
		Do:     "Widen the cluster's pod range, or remove nodes that hold one. Deleting pods cannot help.",
		Causes: effect.HarmToDaemon | effect.NotReady | effect.PodsFailing | effect.Errors,
		Judge:  noPodRange,
	})
}

var asksForRange = regexp.MustCompile(`(?i)pod ?cidr`)

func noPodRange(v *facts.View) []*rule.Candidate {
	f := rule.Found(finding.Critical, finding.Likely, v.Now, "")
	var have int
	var refusal *watch.Event
	for n := range v.Registered() {
		have += words.Bit(n.Node.PodCIDR != "")
	}
	for n := range v.Registered() {
		mayHave := n.Node.PodCIDR != "" || n.Tabled()
		if mayHave || !n.Node.LacksNetwork() && (n.Unready == 0 || !failsForNetwork(v, n)) {
			continue
		}
		refused, asked := rangeRefusal(n), asksForRange.MatchString(n.Node.Condition("Ready").Message)
		plugin, row := facts.FailingNetworkPlugin(v, n.Name)
		ran := plugin != nil && (row.State == placement.Crashing || row.Pod != nil && row.Pod.Phase == corev1.PodRunning)
		if ran {
			said := facts.CrashOf(v, row.Pod, row.Container)
			asked = asked || said != nil && asksForRange.MatchString(said.Evidence)
		}
		// Many plugins need no range, and one that has never run has not missed it.
		missed := asked || have > 0 && (plugin == nil || ran)
		if refused == nil && (!missed || v.Age(n.Node.Created) < facts.JoinPatience) {
			continue
		}
		refusal, f.Nodes = cmp.Or(refused, refusal), append(f.Nodes, n.Name)
		f.Since = slices.MinFunc([]time.Time{f.Since, n.Since()}, time.Time.Compare)
		f.Covers = append(f.Covers, watch.NodeRef(n.Name))
		if ran && !slices.Contains(f.Covers, plugin.Ref()) {
			f.Covers = append(f.Covers, plugin.Ref())
		}
	}
	lack := words.List(f.Nodes, 3) + words.Agree(len(f.Nodes), " has", " have") + " no podCIDR"
	switch {
	case len(f.Nodes) == 0:
		return nil
	case refusal != nil:
		f.Summary, f.Confidence = "the cluster's pod range is used up: "+lack, finding.Certain
		f.Saw(refusal.Last, "%s: %s: %s", refusal.Object, refusal.Reason, refusal.Message).
			Advise("Widen --cluster-cidr or raise --node-cidr-mask-size, or remove Nodes that are not needed", "")
	case have > 0:
		f.Summary = lack + ", unlike the others: the cluster's pod range may be used up"
		f.Or("the controller manager, which hands them out, is not running", "its Lease is not renewed", "")
	default:
		f.Summary = lack + ", which the network plugin needs: the controller manager hands out none"
		f.Advise("Give the controller manager --allocate-node-cidrs=true and --cluster-cidr", "")
	}
	f.Object = finding.Cluster
	return []*rule.Candidate{f.Saw(v.Now, "%s one", words.Count(have, "other node")+words.Agree(have, " has", " have")).
		Advise("See which ranges are taken",
			v.Server.Command("get", "nodes", "-o", "custom-columns=NAME:.metadata.name,RANGE:.spec.podCIDR"))}
}

func failsForNetwork(v *facts.View, n *watch.NodeRecord) bool {
	plugin, _ := facts.FailingNetworkPlugin(v, n.Name)
	g := facts.PodsFailingOn(v, n.Name)
	return plugin != nil || g != nil && g.Step == facts.StepNetwork
}

func rangeRefusal(n *watch.NodeRecord) *watch.Event {
	if i := slices.IndexFunc(n.Events, func(e *watch.Event) bool { return e.Reason == "CIDRNotAvailable" }); i >= 0 {
		return n.Events[i]
	}
	return nil
}
