package node

import (
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "clock-skew", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "heartbeats arrive on time with timestamps over 30 s off; " +
			"above info only if a step back has made the node Unknown",
		Do: "Fix time synchronisation on the node. After a step back, " +
			"the controller ignores its Lease until the clock catches up.",
		Causes: effect.MachineFailure, Standing: true, Lingers: true,
		Settle: "its Lease is still renewed, with times that the controller has already seen",
		Judge:  rule.EachNode(clockSkew),
	})
}

func clockSkew(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	stepped := !n.SteppedBack.IsZero() && v.Age(n.SteppedBack) < facts.Window
	if n.Skew.Abs() < 30*time.Second && !stepped || v.Late(n) {
		return nil
	}
	off := words.Duration(n.Skew.Abs()) + words.Either(n.Skew < 0, " behind", " ahead")
	f := rule.Found(finding.Info, finding.Certain, v.Now, "its clock is %s; heartbeats arrive on time", off).
		Saw(n.LastBeat, "a heartbeat arrived, stamped %s", n.LastBeat.Add(n.Skew).Format(time.RFC3339)).
		Figure("skewSeconds", n.Skew.Seconds())
	if left := n.Departures(n.SteppedBack); stepped && len(left) > 0 && left[0].To == watch.Unknown &&
		beatThrough(v, n, left[0].At) {
		f.Severity, f.Confidence, f.Since = facts.OutageSeverity(v, n), finding.Likely, n.SteppedBack
		f.Summary = "its clock stepped back, so the controller ignores its Lease although it is renewed"
		f.Saw(n.SteppedBack, "its Lease's time went backwards")
	} else if n.Skew.Abs() < 30*time.Second {
		return nil
	}
	return f.Advise("Check its time synchronisation", shell.On(v, n.Name, "timedatectl"))
}

// beatThrough reports whether the node was still sending heartbeats when it was marked.
func beatThrough(v *facts.View, n *watch.NodeRecord, marked time.Time) bool {
	return slices.ContainsFunc(n.Beats, func(b watch.Beat) bool {
		return b.At().Before(marked) && marked.Sub(b.At()) < v.Grace.Period/2
	})
}
