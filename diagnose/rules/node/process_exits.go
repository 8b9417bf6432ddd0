package node

import (
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/effect"
)

func init() {
	rule.Register(rule.Rule{
		Name: "process-exits", Object: watch.KindNode,
		Holds: "a node's log shows that its kubelet, runtime, k3s, RKE2 or etcd exits, or was stopped; " +
			"gives its last error, how often, and whether it still does",
		Do:          "Fix what its last error names, then start it.",
		Causes:      effect.Outage | effect.CallsFail | effect.Stall,
		ConfirmedIf: "the node recovers once that program stays up",
		Many:        "the same program exits on %d nodes",
		Judge:       rule.EachName(processExits),
	})
}

func processExits(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if !facts.HasLogToJudge(v, n) {
		return nil
	}
	if e := presentExit(v, n); e != nil {
		f := describeExit(v, n, e)
		if !facts.OnlyLogKnown(v, n) {
			placeInOutage(v, n, f, bearingOfExit(v, n, e))
		}
		return f
	}
	if !facts.OnlyLogKnown(v, n) {
		return nil
	}
	// Of a saved log we also tell of the last failure that is over.
	var last *watch.Exit
	for i := range n.Log.Exits {
		e := &n.Log.Exits[i]
		if !e.Stopped && !stillExits(n.Log, e) && (last == nil || e.Last.After(last.Last)) {
			last = e
		}
	}
	if last == nil {
		return nil
	}
	f := describeExit(v, n, last)
	f.MarkEnded(facts.LogEnd(n.Log).Sub(last.Last), finding.Info)
	return f
}

func isRuntime(program string) bool {
	return slices.Contains([]string{"containerd", "crio", "dockerd", "cri-dockerd"}, program)
}

// isAgent reports whether the program is a kubelet, or a distribution that embeds one.
func isAgent(program string) bool {
	return !isRuntime(program) && !slices.Contains([]string{"etcd", "kernel", "systemd"}, program)
}

// presentExit returns the exit that explains the node's trouble, or nil.
// A runtime's or etcd's comes first, since a kubelet cannot run without those.
func presentExit(v *facts.View, n *watch.NodeRecord) *watch.Exit {
	var found *watch.Exit
	for i := range n.Log.Exits {
		e := &n.Log.Exits[i]
		if bearingOfExit(v, n, e) == unrelated || isUnusedRuntime(v, n, e) {
			continue
		}
		if found == nil || (isAgent(found.Program) && !isAgent(e.Program)) {
			found = e
		}
	}
	return found
}

// slowStart is extra time for a restarted program to fail again, since a busy machine starts it slowly.
const slowStart = 15 * time.Second

// stillExits reports whether the program is down at the end of the log, or has not yet outlived its earlier tries.
func stillExits(l *watch.Log, e *watch.Exit) bool {
	end := facts.LogEnd(l)
	if !e.Stopped {
		// A program that failed is trusted once it has run for twice as long as it did before.
		return e.Restarted.IsZero() || end.Sub(e.Restarted).Seconds() < 2*e.Lived+slowStart.Seconds()
	}
	// A program that was stopped for a shutdown is not missing, nor is one that a new boot has yet to start.
	justRebooted := facts.BootAfter(l, e.Last) != nil && end.Sub(l.Boots[len(l.Boots)-1].At) < 2*time.Minute
	return e.Restarted.IsZero() && !l.ShutDown && !justRebooted
}

// bearingOfExit says how the exit relates to the node's state: it is unrelated, it goes on while the node is Ready,
// or it came as the node's outage began. It first rules out the exits that cannot matter.
func bearingOfExit(v *facts.View, n *watch.NodeRecord, e *watch.Exit) bearing {
	stillDown := stillExits(n.Log, e)
	if facts.OnlyLogKnown(v, n) {
		if stillDown {
			return ongoing
		}
		return unrelated
	}
	down := facts.IsDown(v, n)
	if stillDown && !down && isAgent(e.Program) && e.Count < 3 {
		return unrelated // Its heartbeats say that it runs.
	}
	// A quick restart, or a stop for a reboot, is routine.
	if !stillDown && e.Stopped {
		wasRestart := e.Restarted.Sub(e.Last) < v.Grace.Period/2
		wasShutdown := facts.BootAfter(n.Log, e.Last) != nil
		if wasRestart || wasShutdown {
			return unrelated
		}
	}
	if !stillDown && down && v.Age(e.Restarted) > facts.LeadTime {
		return unrelated // The program has long been back, and the node has not.
	}
	return bearingOf(v, n, e.First, e.Last, !stillDown)
}

// isUnusedRuntime reports whether the exit is of a runtime that is only installed, and not the node's.
func isUnusedRuntime(v *facts.View, n *watch.NodeRecord, e *watch.Exit) bool {
	if !isRuntime(e.Program) {
		return false
	}
	if facts.OnlyLogKnown(v, n) {
		return slices.ContainsFunc(n.Log.Programs, isAgent) && !agentMissesRuntime(v, n, e.First)
	}
	unit := shell.RuntimeUnit(v, n.Name)
	if unit == "docker" {
		return e.Program == "crio" // Docker needs all of the others.
	}
	return e.Program != unit
}

// agentMissesRuntime reports whether the kubelet has complained of its runtime since then, or exits for want of it.
func agentMissesRuntime(v *facts.View, n *watch.NodeRecord, since time.Time) bool {
	for _, t := range facts.LogTroubles(v, n) {
		if t.Known != nil && t.Known.Layer == catalog.Runtime && !t.Last.Before(since) {
			return true
		}
	}
	for _, e := range n.Log.Exits {
		if row := v.Catalog().Row(e.Reason.Known); row != nil && row.Layer == catalog.Runtime && isAgent(e.Program) {
			return true
		}
	}
	return false
}
