package node

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-closed", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "a Ready node keeps a taint or a cordon that is no longer needed; info for a cordon that is merely old",
		Do:    "Repair what should have removed it, or remove it yourself.",
		Shows: effect.Closed,
		Many:  "%d Ready nodes are closed to pods",
		Judge: rule.EachNode(nodeClosed),
	})
}

// How long a Ready node may keep each.
const (
	startUpPatience = 10 * time.Minute
	removalPatience = time.Hour
	cordonPatience  = 30 * time.Minute
)

func nodeClosed(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if len(n.Node.Taints) == 0 && !n.Node.Unschedulable || facts.IsDown(v, n) || n.Node.Deleting {
		return nil
	}
	for _, t := range n.Node.Taints {
		why, since := outlived(v, n, t)
		if why == "" {
			continue
		}
		f := rule.Found(finding.Warning, finding.Likely, since, "Ready, but tainted %s for %s: %s", t.Key, v.Ago(since),
			why).Like(t.Key+": "+why).Saw(since, "it has the taint %s", t.ToString())
		f.Fault = t.Key
		if p := keptOut(v, t.Key); p != nil {
			f.Severity = finding.Critical
			f.Saw(p.Created, "%s is Pending: %s", p.Ref(), p.Detail().Message)
		}
		if _, mirrors := conditionTaints[t.Key]; mirrors {
			f.Advise("Check the controller manager, which should have removed it", "")
		}
		return f.Offer(letInLifter(v, n, t), fixes.OfferRemoveTaint(v, n, t))
	}
	return oldCordon(v, n)
}

// conditionTaints are those that the node controller sets while a condition is true.
var conditionTaints = map[string]string{
	corev1.TaintNodeDiskPressure: "DiskPressure", corev1.TaintNodeMemoryPressure: "MemoryPressure",
	corev1.TaintNodePIDPressure: "PIDPressure", corev1.TaintNodeNetworkUnavailable: "NetworkUnavailable",
	corev1.TaintNodeNotReady: "Ready", corev1.TaintNodeUnreachable: "Ready",
}

// outlived says why a Ready node should no longer have the taint, or is empty.
func outlived(v *facts.View, n *watch.NodeRecord, t corev1.Taint) (why string, since time.Time) {
	added := n.TaintedAt(t)
	since, patience := latest(added, n.Since()), startUpPatience
	switch kind, mirrors := conditionTaints[t.Key]; {
	case mirrors:
		if c := n.Node.Condition(kind); kind == "Ready" || c.Status == "False" {
			why, since = "its condition has passed, and the controller manager has not removed it", latest(since, c.Since)
		}
	case t.Key == corev1.TaintNodeOutOfService, t.Key == facts.ShutdownTaint:
		why, patience = "its machine is back, and nobody has removed the mark", time.Minute
		if t.Key == corev1.TaintNodeOutOfService && added.Before(n.Since()) && !added.IsZero() {
			patience = 0 // no controller lifts this one
		}
	case facts.IsStartupTaint(t):
		why = liftedBy(v, n, t)
	case !added.IsZero() && added.Sub(n.Node.Created) > time.Minute && isRemoval(n, t):
		why, patience = "whatever meant to remove the node has not done so", removalPatience
	}
	return words.Either(v.Age(since) >= patience, why, ""), since
}

func isRemoval(n *watch.NodeRecord, t corev1.Taint) bool {
	removal := n.Node.RemovalTaint()
	return removal != nil && removal.Key == t.Key
}

// letInLifter is for a DaemonSet that cannot remove its start-up taint, because taints keep it off the node.
func letInLifter(v *facts.View, n *watch.NodeRecord, t corev1.Taint) finding.Offer {
	for _, table := range v.Tables {
		if facts.RemovesTaint(table, t) && table.Row(n.Name).State == placement.Tainted {
			return fixes.OfferToleration(v, table, n.Name)
		}
	}
	return finding.Offer{}
}

// liftedBy tells of whatever should remove a start-up taint.
func liftedBy(v *facts.View, n *watch.NodeRecord, t corev1.Taint) string {
	for _, table := range v.Tables {
		if !facts.RemovesTaint(table, t) {
			continue
		}
		if !slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool { return p.Workload() == table.Ref() }) {
			return fmt.Sprintf("DaemonSet %s has no pod there to remove it", table.Ref())
		}
		return fmt.Sprintf("DaemonSet %s has not removed it", table.Ref())
	}
	unseen := !v.Has(watch.DaemonSets) || len(v.Tables) < len(v.DaemonSets)
	switch {
	case strings.Contains(t.Key, "cloudprovider"):
		return "no cloud controller manager has initialised the node"
	case unseen, words.ContainsAny(t.Key, "karpenter", "x-k8s.io"):
		return "what should remove it has not"
	}
	return "no DaemonSet of that name is left to remove it"
}

type keptOutByTaint map[string]*watch.Pod

// keptOut returns a pod that the scheduler has long refused for that taint, or nil.
func keptOut(v *facts.View, key string) *watch.Pod {
	known := facts.Once(v, func(*facts.View) keptOutByTaint { return keptOutByTaint{} })
	if _, looked := known[key]; !looked {
		known[key] = nil
		for _, p := range v.Unplaced() {
			// Newer schedulers no longer name the taint.
			said := p.Detail().Message
			if v.Age(p.Created) > time.Minute && words.ContainsAny(said, key, "untolerated taint(s)") {
				known[key] = p
				break
			}
		}
	}
	return known[key]
}

// oldCordon is a warning only if the node has come back since, as after a repair or a reboot.
func oldCordon(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	cordoned := n.CordonedAt()
	back := latest(n.Since(), n.Booted())
	if !n.OnlyCordoned() || cordoned.IsZero() || v.Age(latest(cordoned, back)) < cordonPatience {
		return nil
	}
	by := words.Either(n.Node.Cordoner == "", "", " by "+n.Node.Cordoner)
	f := rule.Found(finding.Info, finding.Certain, cordoned, "cordoned%s %s ago", by, v.Ago(cordoned)).
		Saw(cordoned, "it was cordoned%s", by).Like("they are still cordoned")
	// One that registered so is meant to take no pods.
	if back.After(cordoned) && cordoned.Sub(n.Node.Created) > facts.JoinPatience {
		f.Severity, f.Confidence, f.Since = finding.Warning, finding.Likely, back
		f.Summary = fmt.Sprintf("back for %s, and still %s", v.Ago(back), f.Summary)
		f.Saw(back, "it came back")
	}
	return f.Offer(fixes.OfferUncordon(v, n))
}
