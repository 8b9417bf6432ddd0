package node

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "known-error", Object: watch.KindNode,
		Holds: "the log of a node's kubelet, runtime or etcd has an error whose meaning we know; " +
			"gives the deepest one, and how long it lasted",
		Do:     "Follow the advice that the finding gives for that error.",
		Settle: "the node recovers once that error stops",
		Many:   "%d nodes log the same error",
		Judge: rule.EachName(func(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
			return knownError(v, n, func(row *catalog.Row) bool {
				return !row.Part.InKernel() && (n.Node == nil || !toldByTheNode(row))
			})
		}),
	})
}

// toldByTheNode reports whether the cluster shows the same without any log.
func toldByTheNode(row *catalog.Row) bool {
	return row.Part >= catalog.Sequel || row.Part == catalog.Pressure || row.Part == catalog.Network ||
		row.Part == catalog.Runtime && !row.Mild
}

// roles holds what the errors of each part show, and what they can cause.
var roles = map[catalog.Part]struct{ shows, causes effect.Set }{
	catalog.Machine:  {0, machineFault | effect.TasksHang | effect.DeviceLost},
	catalog.Memory:   {0, machineFault | effect.MemoryPressure},
	catalog.Hang:     {effect.TasksHang, machineFault},
	catalog.Setup:    {effect.Errors, effect.Outage | effect.RuntimeFails},
	catalog.Control:  {0, effect.Outage | effect.CallsFail | effect.Stall | effect.Exits},
	catalog.Login:    {effect.CallsFail, effect.Outage | effect.CallsFail},
	catalog.Resource: {effect.RuntimeFails, machineFault | effect.DiskPressure | effect.PIDPressure},
	catalog.Runtime:  {effect.RuntimeFails, effect.Outage | effect.Exits | effect.PodsFailing},
	catalog.Pressure: {effect.DiskPressure | effect.MemoryPressure, effect.Errors},
	catalog.Network:  {effect.Starting, effect.Errors},
	catalog.Sandbox:  {0, effect.Errors | effect.PodsFailing},
	catalog.Sequel:   {effect.Errors, effect.Errors},
}

const machineFault = effect.MachineFailure | effect.CallsFail | effect.Stall | effect.Exits | effect.RuntimeFails |
	effect.PodsFailing

// knownError tells of the deepest of those errors that are wanted, and names the others.
func knownError(v *facts.View, n *watch.NodeRecord, wanted func(*catalog.Row) bool) *rule.Candidate {
	if n.Log == nil || n.Node == nil && v.Covers().AllObjects {
		return nil
	}
	bearings := func(t facts.LogTrouble) bearing {
		if n.Node == nil {
			return words.Either(t.Over || t.Brief, unrelated, ongoing)
		}
		return words.Either(t.Brief, unrelated, bearingOf(v, n, t.Run.Since, t.Last, t.Over))
	}
	all := slices.DeleteFunc(facts.LogTroubles(n.Log), func(t facts.LogTrouble) bool {
		return t.Row == nil || !wanted(t.Row) || explainsExit(v, n, t.Row)
	})
	present := slices.DeleteFunc(slices.Clone(all), func(t facts.LogTrouble) bool { return bearings(t) == unrelated })
	if len(present) == 0 {
		return passedError(v, n, all)
	}
	slices.SortStableFunc(present, func(a, b facts.LogTrouble) int {
		return cmp.Or(int(bearings(b)-bearings(a)), words.Bit(a.Row.Mild)-words.Bit(b.Row.Mild),
			catalog.Rank(a.Row.ID)-catalog.Rank(b.Row.ID))
	})
	for _, t := range all { // too brief to count alone, these still add to one of their kind
		if t.Brief && !t.Over && !t.StartUp && t.Row.Part == present[0].Row.Part {
			present = append(present, t)
		}
	}
	present = slices.CompactFunc(present, func(a, b facts.LogTrouble) bool { return a.Row == b.Row })
	f := describeError(v, n, present[0])
	for _, t := range present[1:min(len(present), 3)] {
		// One refusal at the API server shows in many ways.
		if part := t.Row.Part; part < catalog.Sequel && (part != catalog.Login || present[0].Row.Part != part) {
			f.Summary += "; " + t.Row.Say(t.Run.Details, t.Over)
		}
	}
	if quoteTroubles(f, present); n.Node == nil {
		return f
	}
	if g := facts.PodsFailingOn(v, n.Name); g != nil && g.Known != nil && g.Known.Part == present[0].Row.Part {
		f.Shows |= effect.Errors // the pods' own events tell the same, and whom it hits
	}
	return placeInOutage(v, n, f, bearings(present[0]))
}

func describeError(v *facts.View, n *watch.NodeRecord, t facts.LogTrouble) *rule.Candidate {
	means := t.Row.Say(t.Run.Details, t.Over)
	f := rule.Found(finding.Critical, finding.Likely, t.Run.Since, "%s", means).Like(means)
	f.Fault, f.Acted, f.Shows, f.Causes = t.Row.ID, t.Last, roles[t.Row.Part].shows, roles[t.Row.Part].causes
	if !t.Row.Part.InKernel() {
		f.Summary += lasting(v, n, t)
	}
	if boot := facts.BootAfter(n.Log, t.Last); boot != nil && t.Row.Part.InKernel() &&
		boot.Before.At.Sub(t.Last) < leadTime {
		f.Causes |= effect.Reboot
	}
	switch part := t.Row.Part; {
	case part == catalog.Workload:
		f.Severity = finding.Info
	case part == catalog.Sequel:
		f.Severity, f.Confidence = finding.Warning, finding.Possible
	case t.Row.Mild:
		f.Severity, f.Causes, f.Incidental = finding.Warning, effect.Errors, n.Node != nil
		if part == catalog.Runtime {
			f.Shows |= effect.Errors
		}
	case part == catalog.Memory, part == catalog.Hang, part == catalog.Pressure:
		f.Severity = finding.Warning
	}
	adviseCure(v, f, n, t.Row)
	return f
}

// passedError tells, of a saved log, of the last trouble that is over, or that may only be part of a start.
func passedError(v *facts.View, n *watch.NodeRecord, all []facts.LogTrouble) *rule.Candidate {
	for _, t := range slices.Backward(all) {
		goesOn := t.Run.Count >= 3 && facts.LogEnd(n.Log).Sub(t.Last) < 15*time.Second
		if n.Node != nil || t.Row.Part >= catalog.Sequel || t.Brief && !goesOn {
			continue
		}
		f := describeError(v, n, t)
		quoteTroubles(f, []facts.LogTrouble{t})
		if !t.Over {
			f.Severity, f.Summary = finding.Info, f.Summary+"; so far that is too short to be a fault"
			return f
		}
		matters := !t.Row.Mild && facts.StillMatters(n.Log, t.Run.Since, t.Last) &&
			t.Run.Since.Sub(t.Run.Started) > watch.StartUp
		return f.Ended(facts.LogEnd(n.Log).Sub(t.Last), words.Either(matters, finding.Warning, finding.Info))
	}
	return nil
}

// explainsExit reports whether process-exits gives that error as its reason.
func explainsExit(v *facts.View, n *watch.NodeRecord, row *catalog.Row) bool {
	e := presentExit(v, n)
	return e != nil && e.Reason.Known == row.ID
}
