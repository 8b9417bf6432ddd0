package node

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

// A node is "closed" while a taint or a cordon keeps new pods off it. nodeClosed first asks judgeTaint whether any
// taint should have gone by now, and otherwise asks oldCordon whether a cordon has been forgotten.

// These say how long a Ready node may stay closed to new pods, by a taint or a cordon.
const (
	shutdownMarkPatience = time.Minute
	taintPatience        = 10 * time.Minute
	cordonPatience       = 30 * time.Minute
	removalPatience      = time.Hour
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-closed", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "a Ready node keeps a taint or a cordon that is no longer needed; info for a cordon that is merely old",
		Patience: rule.Patience{
			"the taint of a shutdown":                shutdownMarkPatience,
			"the taint of a start-up or a condition": taintPatience,
			"a cordon":                               cordonPatience,
			"the taint of a removal":                 removalPatience,
		},
		Do:    "Repair what should have removed it, or remove it yourself.",
		Shows: effect.Closed,
		Many:  "%d Ready nodes are closed to pods",
		Judge: rule.EachNode(nodeClosed),
	})
}

func nodeClosed(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	isOpen := len(n.Node.Taints) == 0 && !n.Node.Unschedulable
	if isOpen || n.Node.Deleting || facts.IsDown(v, n) {
		return nil
	}
	for _, taint := range n.Node.Taints {
		if stale := judgeTaint(v, n, taint); stale != nil && v.Age(stale.since) >= stale.patience {
			return describeStaleTaint(v, n, taint, stale)
		}
	}
	return oldCordon(v, n)
}

// A staleTaint says why a Ready node should no longer have a taint.
type staleTaint struct {
	fault    finding.Fault
	why      string
	since    time.Time
	patience time.Duration
}

// conditionOfTaint holds the taints that the node controller sets while a condition is bad.
var conditionOfTaint = map[string]string{
	corev1.TaintNodeDiskPressure:       "DiskPressure",
	corev1.TaintNodeMemoryPressure:     "MemoryPressure",
	corev1.TaintNodePIDPressure:        "PIDPressure",
	corev1.TaintNodeNetworkUnavailable: "NetworkUnavailable",
	corev1.TaintNodeNotReady:           "Ready",
	corev1.TaintNodeUnreachable:        "Ready",
}

// judgeTaint returns nil for a taint that a Ready node may keep for good.
func judgeTaint(v *facts.View, n *watch.NodeRecord, taint corev1.Taint) *staleTaint {
	added := n.TaintedAt(taint)
	stale := &staleTaint{since: facts.Latest(added, n.Since()), patience: taintPatience}
	conditionType, followsCondition := conditionOfTaint[taint.Key]
	// A taint that the node has had since it registered is no sign of a removal.
	addedLater := !added.IsZero() && added.Sub(n.Node.Created) > time.Minute
	switch {
	case followsCondition:
		condition := n.Node.Condition(conditionType)
		// The caller has seen that the node is up. Any other condition is bad until it is False.
		stillBad := conditionType != "Ready" && condition.Status != "False"
		if stillBad {
			return nil
		}
		stale.fault = "condition-passed"
		stale.why = "its condition has passed, and the controller manager has not removed it"
		stale.since = facts.Latest(stale.since, condition.Since)
	case taint.Key == corev1.TaintNodeOutOfService, taint.Key == watch.ShutdownTaint:
		stale.fault = "machine-back"
		stale.why = "its machine is back, and nobody has removed the mark"
		stale.patience = shutdownMarkPatience
		addedBeforeReady := !added.IsZero() && added.Before(n.Since())
		if taint.Key == corev1.TaintNodeOutOfService && addedBeforeReady {
			stale.patience = 0 // No controller removes this one.
		}
	case facts.IsStartupTaint(taint):
		stale.fault, stale.why = whyStartupTaintStays(v, n, taint)
	case addedLater && isRemovalTaint(n, taint):
		stale.fault = "not-removed"
		stale.why = "whatever meant to remove the node has not done so"
		stale.patience = removalPatience
	default:
		return nil
	}
	return stale
}

func isRemovalTaint(n *watch.NodeRecord, taint corev1.Taint) bool {
	removal := n.Node.RemovalTaint()
	return removal != nil && removal.Key == taint.Key
}

// whyStartupTaintStays says what should have removed a start-up taint, and has not. Such a taint keeps pods off a new
// node until an agent is ready there, as node.cilium.io/agent-not-ready does.
func whyStartupTaintStays(v *facts.View, n *watch.NodeRecord, taint corev1.Taint) (finding.Fault, string) {
	for _, t := range v.Tables {
		if !facts.RemovesTaint(t, taint) {
			continue
		}
		if slices.ContainsFunc(n.Pods, func(p *watch.Pod) bool { return p.Workload() == t.Ref() }) {
			return "remover-fails", fmt.Sprintf("DaemonSet %s has not removed it", t.Ref())
		}
		return "remover-absent", fmt.Sprintf("DaemonSet %s has no pod there to remove it", t.Ref())
	}
	if strings.Contains(taint.Key, "cloudprovider") {
		return "no-cloud-controller", "no cloud controller manager has initialised the node"
	}
	seesAllDaemonSets := v.HasData(watch.DaemonSets) && len(v.Tables) >= len(v.DaemonSets)
	removedByController := words.ContainsAny(taint.Key, "karpenter", "x-k8s.io")
	if !seesAllDaemonSets || removedByController {
		return "remover-unknown", "what should remove it has not"
	}
	return "remover-gone", "no DaemonSet of that name is left to remove it"
}

func describeStaleTaint(v *facts.View, n *watch.NodeRecord, taint corev1.Taint, stale *staleTaint) *rule.Candidate {
	f := rule.Found(finding.Warning, finding.Likely, stale.since,
		"Ready, but tainted %s for %s: %s", taint.Key, v.Ago(stale.since), stale.why)
	f.Key = finding.Key{Fault: stale.fault, Subject: taint.Key}
	f.GroupText = taint.Key + ": " + stale.why
	f.Instance = taint.Key
	f.AddEvidence(stale.since, "it has the taint %s", taint.ToString())
	if p := podKeptOutBy(v, taint.Key); p != nil {
		f.Severity = finding.Critical
		f.AddEvidence(p.Created, "%s is Pending: %s", p.Ref(), p.Detail().Message)
	}
	if _, followsCondition := conditionOfTaint[taint.Key]; followsCondition {
		f.Advise("Check the controller manager, which should have removed it", "")
	}
	// A DaemonSet cannot remove its start-up taint while taints keep it off the node.
	for _, t := range v.Tables {
		if facts.RemovesTaint(t, taint) && t.Row(n.Name).State == placement.Tainted {
			f.Offer(fixes.OfferToleration(v, t, n.Name))
			break
		}
	}
	f.Offer(fixes.OfferRemoveTaint(v, n, taint))
	return f
}

// keptOutByTaint remembers the answers of podKeptOutBy, since many nodes may have one taint.
type keptOutByTaint map[string]*watch.Pod

// podKeptOutBy returns a pod that the scheduler has long refused for the taint with that key, or nil.
func podKeptOutBy(v *facts.View, key string) *watch.Pod {
	answers := facts.Once(v, func(*facts.View) keptOutByTaint { return keptOutByTaint{} })
	if p, known := answers[key]; known {
		return p
	}
	answers[key] = nil
	for _, p := range v.Unplaced() {
		// Newer schedulers no longer name the taint.
		if v.Age(p.Created) > time.Minute && words.ContainsAny(p.Detail().Message, key, "untolerated taint(s)") {
			answers[key] = p
			break
		}
	}
	return answers[key]
}

// oldCordon reports a node that has long been cordoned. That is a warning only if the node has come back since the
// cordon, as after a repair or a reboot.
func oldCordon(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	cordoned := n.CordonedAt()
	cameBack := facts.Latest(n.Since(), n.Booted())
	if !n.OnlyCordoned() || cordoned.IsZero() || v.Age(facts.Latest(cordoned, cameBack)) < cordonPatience {
		return nil
	}
	var byWhom string
	if n.Node.Cordoner != "" {
		byWhom = " by " + n.Node.Cordoner
	}
	f := rule.Found(finding.Info, finding.Certain, cordoned, "cordoned%s %s ago", byWhom, v.Ago(cordoned))
	f.Key = finding.Key{Fault: "cordoned"}
	f.GroupText = "they are still cordoned"
	f.AddEvidence(cordoned, "it was cordoned%s", byWhom)
	// A node that registered with a cordon is meant to take no pods.
	if cameBack.After(cordoned) && cordoned.Sub(n.Node.Created) > facts.JoinPatience {
		f.Severity = finding.Warning
		f.Confidence = finding.Likely
		f.Since = cameBack
		f.Summary = fmt.Sprintf("back for %s, and still %s", v.Ago(cameBack), f.Summary)
		f.AddEvidence(cameBack, "it came back")
	}
	f.Offer(fixes.OfferUncordon(v, n))
	return f
}
