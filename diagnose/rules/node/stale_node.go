package node

import (
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "stale-node", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Awaits: []watch.Stream{watch.Leases, watch.CSRs},
		Holds:  "a node is silent and its machine is back under another name, stopped for 10 minutes, or silent for an hour",
		Do:     "Delete the Node, which frees its pods. restore-node then puts its labels and taints on its successor.",
		Causes: effect.MachineFailure,
		Settle: "the cloud or the hypervisor no longer lists the machine under that name",
		Many:   "%d Nodes remain without their machines",
		Judge: func(v *facts.View) []*rule.Candidate {
			stops := stopTimes(v)
			return rule.EachNode(func(v *facts.View, n *watch.NodeRecord) *rule.Candidate { return staleNode(v, n, stops) })(v)
		},
	})
}

func staleNode(v *facts.View, n *watch.NodeRecord, stops []time.Time) *rule.Candidate {
	if n.Readiness() == watch.Ready || n.LastBeat.After(n.Since()) && !n.Guessed && v.Age(n.LastBeat) < v.Grace.Period {
		return nil
	}
	down, silent := v.Ago(n.Since()), n.Readiness() == watch.Unknown
	var f *rule.Candidate
	switch twin, same := facts.SuccessorNode(v, n); {
	case twin != nil && silent:
		f = rule.Found(finding.Critical, finding.Likely, n.Since(), "silent %s; the same machine is now %s", down, twin.Name).
			Saw(twin.Node.Created, "%s registered, with the same %s", twin.Name, strings.Join(same, " and "))
		if len(same) > 1 {
			f.Confidence = finding.Certain
		}
	case facts.DowntimeExpected(v, n), v.Server.DateInDoubt():
		return nil
	case n.Node.HasTaint(facts.ShutdownTaint) && v.Age(n.Since()) > 10*time.Minute:
		f = rule.Found(finding.Critical, finding.Likely, n.Since(),
			"down %s, and the cloud says that its machine is stopped", down).
			Saw(n.Since(), "it has the taint %s", facts.ShutdownTaint).
			Advise("If it was stopped on purpose, start it again when you need it; its Node will be Ready as it was", "").
			Offer(fixes.OfferOutOfService(v, n))
	case silent && v.Age(n.Since()) > time.Hour && len(facts.SigningRequests(v, n.Name)) == 0 &&
		!facts.MachineUp(v, n) && (n.Log == nil || v.Age(n.Log.To) > time.Hour) && !stoppedWithOthers(v, n, stops):
		f = rule.Found(finding.Critical, finding.Possible, n.Since(), "silent %s; its machine may be gone", down)
	default:
		return nil
	}
	pods := words.Either(v.Has(watch.Pods), ", with "+words.Count(len(n.Pods), "pod")+" on it", "")
	return f.Saw(n.Since(), "it turned %s%s", n.Readiness(), pods).
		Offer(fixes.OfferDeleteNode(v, n))
}

// stopTimes lists when the Unknown nodes turned so, in order.
func stopTimes(v *facts.View) (stops []time.Time) {
	for n := range v.Registered() {
		if n.Readiness() == watch.Unknown {
			stops = append(stops, n.Since())
		}
	}
	slices.SortFunc(stops, time.Time.Compare)
	return stops
}

// stoppedWithOthers tells a partition, whose machines are probably running, from one lost machine.
func stoppedWithOthers(v *facts.View, n *watch.NodeRecord, stops []time.Time) bool {
	first, _ := slices.BinarySearchFunc(stops, n.Since().Add(-v.Grace.Period), time.Time.Compare)
	last, _ := slices.BinarySearchFunc(stops, n.Since().Add(v.Grace.Period), time.Time.Compare)
	return last-first >= 3
}
