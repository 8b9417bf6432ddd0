package node

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "process-exits", Object: watch.KindNode,
		Holds: "a node's log shows that its kubelet, runtime, k3s, RKE2 or etcd exits, or was stopped; " +
			"gives its last error, how often, and whether it still does",
		Do:     "Fix what its last error names, then start it.",
		Causes: effect.Outage | effect.CallsFail | effect.Stall,
		Settle: "the node recovers once that program stays up",
		Many:   "the same program exits on %d nodes",
		Judge:  rule.EachName(processExits),
	})
}

func isRuntime(program string) bool {
	return slices.Contains([]string{"containerd", "crio", "dockerd", "cri-dockerd"}, program)
}

func isAgent(program string) bool { return !isRuntime(program) && program != "etcd" }

func programName(program string) string {
	switch {
	case program == "kubelet", program == "kernel":
		return "its " + program
	case isRuntime(program):
		return "its container runtime (" + program + ")"
	}
	return program
}

// slowStart is how much longer than the last one a try may take to fail, on a busy machine.
const slowStart = 15 * time.Second

// stillExits reports whether it is down at the end of the log, or has not yet outlived its earlier tries.
func stillExits(l *watch.Log, e *watch.Exit) bool {
	if !e.Stopped {
		return e.Restarted.IsZero() || facts.LogEnd(l).Sub(e.Restarted).Seconds() < 2*e.Lived+slowStart.Seconds()
	}
	boot := facts.BootAfter(l, e.Last)
	booting := boot != nil && facts.LogEnd(l).Sub(l.Boots[len(l.Boots)-1].At) < 2*time.Minute
	return e.Restarted.IsZero() && !l.ShutDown && !booting
}

// inUse tells the node's runtime from one that is only installed.
func inUse(v *facts.View, n *watch.NodeRecord, e *watch.Exit) bool {
	switch unit := shell.RuntimeUnit(v, n.Name); {
	case !isRuntime(e.Program):
		return true
	case n.Node != nil:
		return e.Program == unit || unit == "docker" && e.Program != "crio"
	}
	runsPods := func(program string) bool { return isAgent(program) && program != "kernel" && program != "systemd" }
	return !slices.ContainsFunc(n.Log.Programs, runsPods) ||
		slices.ContainsFunc(facts.LogTroubles(n.Log), func(t facts.LogTrouble) bool {
			return t.Row != nil && t.Row.Part == catalog.Runtime && !t.Last.Before(e.First)
		}) || slices.ContainsFunc(n.Log.Exits, func(agent watch.Exit) bool {
		row := catalog.ByID(agent.Reason.Known)
		return isAgent(agent.Program) && row != nil && row.Part == catalog.Runtime
	})
}

// exitBearing is for a node that we can see.
func exitBearing(v *facts.View, n *watch.NodeRecord, e *watch.Exit) bearing {
	still := stillExits(n.Log, e)
	switch b := bearingOf(v, n, e.First, e.Last, !still); {
	case still && isAgent(e.Program) && !facts.IsDown(v, n) && e.Count < 3:
		return unrelated // its heartbeats say that it runs
	case !still && e.Stopped && (e.Restarted.Sub(e.Last) < v.Grace.Period/2 || facts.BootAfter(n.Log, e.Last) != nil):
		return unrelated // a restart, or a shutdown
	case !still && facts.IsDown(v, n) && v.Age(e.Restarted) > leadTime:
		return unrelated // it has long been back, and the node has not
	default:
		return b
	}
}

// presentExit returns the one that explains the node's trouble. A kubelet cannot run without its runtime.
func presentExit(v *facts.View, n *watch.NodeRecord) (found *watch.Exit) {
	for i := range n.Log.Exits {
		e := &n.Log.Exits[i]
		present := n.Node == nil && stillExits(n.Log, e) || n.Node != nil && exitBearing(v, n, e) != unrelated
		if present && inUse(v, n, e) && (found == nil || isAgent(found.Program) && !isAgent(e.Program)) {
			found = e
		}
	}
	return found
}

func processExits(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Log == nil || n.Node == nil && v.Covers().AllObjects {
		return nil
	}
	if e := presentExit(v, n); e != nil && n.Node != nil {
		return placeInOutage(v, n, describeExit(v, n, e), exitBearing(v, n, e))
	} else if e != nil {
		return describeExit(v, n, e)
	}
	var last *watch.Exit
	for i, e := range n.Log.Exits {
		if n.Node == nil && !e.Stopped && !stillExits(n.Log, &e) && (last == nil || e.Last.After(last.Last)) {
			last = &n.Log.Exits[i]
		}
	}
	if last == nil {
		return nil
	}
	return describeExit(v, n, last).Ended(facts.LogEnd(n.Log).Sub(last.Last), finding.Info)
}

func describeExit(v *facts.View, n *watch.NodeRecord, e *watch.Exit) *rule.Candidate {
	still := stillExits(n.Log, e)
	f := rule.Found(finding.Critical, finding.Certain, e.First, "%s %s", programName(e.Program), howItEnds(e, still))
	f.Fault, f.Variety, f.Acted = e.Program, e.Program, e.Last
	f.Causes = words.Either(isRuntime(e.Program), effect.RuntimeFails, effect.KubeletDown|effect.KubeletFrozen)
	f.Quotes(e.Reason.Line, e.Error, e.Ending)
	row := catalog.ByID(e.Reason.Known)
	if row != nil {
		means := row.Say(e.Reason.Details, !still)
		f.Summary, f.Variety = f.Summary+": "+means, f.Variety+": "+means
		if sequel := catalog.ByID(e.Sequel.Known); sequel != nil {
			f.Summary += ", so " + sequel.Say(e.Sequel.Details, !still)
		}
		adviseCure(v, f, n, row)
	} else if e.Error.Text != "" {
		f.Summary += ": " + words.Gist(e.Error.Text)
		f.Variety += ": " + words.LineTemplate(e.Error.Text)
		f.Advise("Fix what that error names", "")
	} else if e.Status != "" {
		f.Summary += ", with " + e.Status + " and no error of its own"
	}
	if !e.Stopped && (row == nil || row.Part > catalog.Setup) {
		f.Shows = effect.Exits
	}
	if !e.Stopped {
		f.Figure("exits", float64(e.Count))
	} else if n.Node == nil && !slices.Contains(n.Log.Programs, "kernel") {
		f.Confidence = finding.Likely
		f.Or("the machine was shutting down", "its whole journal ends there", shell.On(v, n.Name, "uptime"))
	}
	if !still {
		return f
	}
	unit := words.Either(e.Program == "kubelet" || n.Node != nil && isAgent(e.Program), shell.Unit(v, n.Name),
		strings.TrimSuffix(e.Program, words.Either(strings.Contains(e.Program, "docker"), "d", "")))
	if n.Node == nil && isAgent(e.Program) && e.Program != "kubelet" {
		unit += "*" // a server's or an agent's
	}
	if e.Stopped {
		return f.Advise("If nobody meant to stop it, start it",
			shell.On(v, n.Name, "sudo", "systemctl", "start", "--all", unit))
	}
	return f.Advise("Then see that it stays up", shell.On(v, n.Name, "systemctl", "status", unit))
}

func howItEnds(e *watch.Exit, still bool) string {
	times := fmt.Sprintf("(%d times)", e.Count)
	if lasted := e.Last.Sub(e.First); lasted >= time.Minute {
		times = fmt.Sprintf("(%d times in %s)", e.Count, words.Duration(lasted))
	}
	switch {
	case e.Stopped && still:
		return "was stopped, and has not been started again"
	case e.Stopped:
		return "was stopped for " + words.Duration(e.Restarted.Sub(e.Last))
	case !still:
		return words.Either(e.Count == 1, "exited once", "exited "+strings.Trim(times, "()")) + ", and has run since"
	case e.Count == 1:
		return "exited"
	case e.Lived < time.Minute.Seconds():
		return "exits at every start " + times
	}
	return "keeps exiting " + times
}
