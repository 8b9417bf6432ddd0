package node

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-removed", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "a Node has gone within the last " + words.Duration(facts.Window) + "; says why, as far as its taints, " +
			"conditions and events told; info unless it had failed, and a controller removed it",
		Do:    "Nothing, if that was meant. Otherwise look at whatever removed it.",
		Judge: rule.EachName(nodeRemoved),
	})
}

// nodeRemoved reports a Node that was deleted lately, and why, if its events or taints tell. For such a record,
// n.Since() is the time of the deletion. A kubelet that still renews its Lease is left to the rule orphan-lease.
func nodeRemoved(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.IsRegistered() {
		return nil
	}
	if kubeletStillBeats := !n.LastBeatGuessed && n.LastBeat.Sub(n.Since()) > renewalInFlight; kubeletStillBeats {
		return nil
	}
	// The Node is unknown to us if it was deleted before we began to watch.
	last := n.LastKnown()
	f := rule.Found(finding.Info, finding.Certain, n.Since(), "") // The summary is set below.
	if last == nil && len(n.Events) > 0 {
		f.Since = n.Events[len(n.Events)-1].Last
	}
	var why string
	for _, e := range n.Events {
		if facts.TellsOfRemoval(e) {
			why = cmp.Or(why, words.Gist(e.Message))
			f.AddEvidence(e.Last, "%s: %s", e.Reason, e.Message)
		}
	}
	if v.Age(f.Since) > facts.Window || (last == nil && why == "") {
		return nil
	}
	f.Summary = "removed " + v.Ago(f.Since) + " ago"
	if last != nil {
		ready := last.Condition("Ready")
		f.AddEvidence(f.Since, "it was last %s: %s", last.Readiness(), ready.Message)
		if last.Readiness() != watch.Ready {
			f.Summary += fmt.Sprintf(", after %s %s", words.Duration(f.Since.Sub(ready.Since)), last.Readiness())
		}
		// A controller that removes a failed node repairs it, or has lost its machine. Either takes the evidence with it.
		hadFailed := len(n.UnplannedOutages(lastTurnedReady(n))) > 0
		removedByController := why != "" // An event told of the removal.
		if hadFailed && removedByController {
			f.Severity = finding.Warning
		}
		if taint := last.RemovalTaint(); taint != nil {
			why = cmp.Or(why, "it was tainted "+taint.Key)
		}
		if last.Unschedulable {
			why = cmp.Or(why, describeRetirement(n, last))
		}
	}
	f.Summary += ": " + cmp.Or(why, "nothing said why")
	return f
}

// describeRetirement tells of a node that was cordoned before it was deleted.
func describeRetirement(n *watch.NodeRecord, last *watch.Node) string {
	text := "it was cordoned"
	if last.Cordoner != "" {
		text += " by " + last.Cordoner
	}
	if len(n.DepartedPods) > 0 {
		text += ", drained of " + words.Count(len(n.DepartedPods), "pod") + ","
	}
	return text + " and then deleted"
}

// lastTurnedReady returns when the node last became Ready, or the zero time if we know of no such change.
func lastTurnedReady(n *watch.NodeRecord) time.Time {
	for _, t := range slices.Backward(n.Transitions) {
		if t.To == watch.Ready {
			return t.At
		}
	}
	return time.Time{}
}
