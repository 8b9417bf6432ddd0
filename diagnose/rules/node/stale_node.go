package node

import (
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

const (
	stoppedMachinePatience = 10 * time.Minute
	silentMachinePatience  = time.Hour
)

func init() {
	rule.Register(rule.Rule{
		Name: "stale-node", Object: watch.KindNode,
		Needs:       rule.Needs{Streams: []watch.Stream{watch.Nodes}, Awaits: []watch.Stream{watch.Leases, watch.CSRs}},
		Holds:       "a node is silent, and its machine is back under another name, is stopped, or stays silent",
		Patience:    rule.Patience{"a stopped machine": stoppedMachinePatience, "a silent one": silentMachinePatience},
		Do:          "Delete the Node, which frees its pods. restore-node then puts its labels and taints on its successor.",
		Causes:      effect.MachineFailure,
		ConfirmedIf: "the cloud or the hypervisor no longer lists the machine under that name",
		Many:        "%d Nodes remain without their machines",
		Judge:       rule.EachNode(staleNode),
	})
}

// staleNode reports a Node object that has probably outlived its machine. The cases go from the surest sign to the
// weakest: a newer Node has the machine's IDs, the cloud says that it is stopped, or it has only been silent for long.
func staleNode(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Readiness() == watch.Ready || v.Server.Remembered { // Of the past it is known how each silence ended.
		return nil
	}
	// A node is not stale if it has sent a recent heartbeat since it left Ready. A guessed heartbeat does not count.
	if stillBeats := !n.LastBeatGuessed && n.LastBeat.After(n.Since()) && v.Age(n.LastBeat) < v.Grace.Period; stillBeats {
		return nil
	}
	silent := n.Readiness() == watch.Unknown
	successor, sharedIDs := facts.SuccessorNode(v, n)
	var f *rule.Candidate
	switch {
	case silent && successor != nil:
		f = rule.Found(finding.Critical, finding.Likely, n.Since(),
			"silent %s; the same machine is now %s", v.Ago(n.Since()), successor.Name)
		f.AddEvidence(successor.Node.Created,
			"%s registered, with the same %s", successor.Name, strings.Join(sharedIDs, " and "))
		if len(sharedIDs) > 1 {
			f.Confidence = finding.Certain
		}
	case facts.DowntimeExpected(v, n), v.Server.DateInDoubt(), n.Since().IsZero():
		return nil
	case n.Node.HasTaint(watch.ShutdownTaint) && v.Age(n.Since()) > stoppedMachinePatience:
		f = rule.Found(finding.Critical, finding.Likely, n.Since(),
			"down %s, and the cloud says that its machine is stopped", v.Ago(n.Since()))
		f.AddEvidence(n.Since(), "it has the taint %s", watch.ShutdownTaint)
		f.Advise("If it was stopped on purpose, start it again when you need it; its Node will be Ready as it was", "")
		f.Offer(fixes.OfferOutOfService(v, n))
	case silent && v.Age(n.Since()) > silentMachinePatience && !machineMayRun(v, n):
		f = rule.Found(finding.Critical, finding.Possible, n.Since(), "silent %s; its machine may be gone", v.Ago(n.Since()))
	default:
		return nil
	}
	var pods string
	if v.HasData(watch.Pods) {
		pods = ", with " + words.Count(len(n.Pods), "pod") + " on it"
	}
	f.AddEvidence(n.Since(), "it turned %s%s", n.Readiness(), pods)
	f.Offer(fixes.OfferDeleteNode(v, n))
	return f
}

// machineMayRun looks for any sign of life from a node that has long been silent.
func machineMayRun(v *facts.View, n *watch.NodeRecord) bool {
	asksForCertificate := len(facts.SigningRequests(v, n.Name)) > 0
	stillLogs := n.Log != nil && v.Age(n.Log.To) <= silentMachinePatience
	return asksForCertificate || stillLogs || facts.MachineUp(v, n) || stoppedWithOthers(v, n)
}

// stoppedWithOthers reports whether several nodes turned Unknown within a grace period of this one. That suggests a
// partition, whose machines are probably running.
func stoppedWithOthers(v *facts.View, n *watch.NodeRecord) bool {
	marks := facts.Once(v, sortUnknownSince)
	first, _ := slices.BinarySearchFunc(marks, n.Since().Add(-v.Grace.Period), time.Time.Compare)
	last, _ := slices.BinarySearchFunc(marks, n.Since().Add(v.Grace.Period), time.Time.Compare)
	return last-first >= facts.MinTogether
}

// unknownSince lists when the Unknown nodes turned so, in order.
type unknownSince []time.Time

func sortUnknownSince(v *facts.View) unknownSince {
	var marks unknownSince
	for n := range v.Registered() {
		if n.Readiness() == watch.Unknown {
			marks = append(marks, n.Since())
		}
	}
	slices.SortFunc(marks, time.Time.Compare)
	return marks
}
