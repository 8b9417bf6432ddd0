package node

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-rebooted", Object: watch.KindNode,
		Holds: "a node has a new boot ID, or its log a new boot, with no cordon or shutdown before it; " +
			"info if it was already in trouble, and still running, long before",
		Do: "Read the end of the previous boot's journal, and the cloud's or the hardware's events. " +
			"Drain a node before rebooting it.",
		Shows: effect.Reboot, Causes: effect.MachineFailure, Lingers: true,
		Settle: "the previous boot's journal ends when the heartbeats did",
		Many:   "%d nodes rebooted unplanned",
		Judge:  rule.EachName(nodeRebooted),
	})
}

func nodeRebooted(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if n.Node == nil {
		return abruptBoot(v, n)
	}
	f := unplannedReboot(v, n)
	if f == nil {
		return nil
	}
	noticed, booted := f.Since, f.Since.Add(-time.Minute)
	if s := n.LastSample(); s != nil && s.Uptime > 0 && s.At.After(noticed) {
		booted = s.At.Add(-time.Duration(s.Uptime) * time.Second)
		f.Saw(booted, "about then, it booted")
	}
	f.Summary = "its machine rebooted " + v.Ago(booted) + " ago, with no cordon or shutdown before it"
	boot := facts.BootNear(n.Log, noticed)
	if boot != nil {
		f.Saw(boot.Before.At, "the last line of the boot before: %s", boot.Before.Text)
		if !boot.Abrupt {
			f.Summary = "its machine was shut down and rebooted " + v.Ago(booted) + " ago, with no cordon before it"
		}
	}
	if sickBefore(n, booted) {
		f.Severity, f.Summary = finding.Info, "its machine rebooted "+v.Ago(booted)+" ago, after its trouble had begun"
	}
	// It explains the outage that it ended, and neither a later one nor a node that came back broken.
	onset, _ := facts.OutageOnset(v, n)
	if onset.After(noticed) && (v.Late(n) || n.Readiness() == watch.Unknown) {
		return nil
	}
	f.Incidental = onset.After(noticed) || n.Readiness() == watch.NotReady && !facts.KubeletBooting(n.Node) || v.Late(n)
	advice := "See how the previous boot ended. A log that just stops means " + abruptCauses
	if boot != nil {
		advice = words.Either(boot.Abrupt, "Its log just stops, which means "+abruptCauses, "See what asked for the shutdown")
	}
	return f.Offer(fixes.OfferCordon(v, n)).
		Advise(advice, shell.On(v, n.Name, "sudo", "journalctl", "--boot=-1", "--lines=50", "--no-pager"))
}

const abruptCauses = "a reset, a power loss or a kernel panic"

// abruptBoot is for a node that is known only from its log.
func abruptBoot(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if !facts.OnlyLogKnown(v, n) {
		return nil
	}
	for _, boot := range slices.Backward(n.Log.Boots) {
		if !boot.Abrupt {
			continue
		}
		f := rule.Found(finding.Warning, finding.Likely, boot.At,
			"its machine rebooted with no shutdown before it: "+abruptCauses).
			Quotes(boot.Before).Saw(boot.At, "the next line is of a new boot").
			Advise("Look at the cloud's or the hardware's events from that time, and at its serial console", "")
		// What the new boot logs is another matter.
		f.Incidental = true
		if before := facts.LogEnd(n.Log).Sub(boot.At); before > facts.Window {
			return f.Ended(before, finding.Info)
		}
		return f
	}
	return nil
}

// unplannedReboot starts a finding, dated when the kubelet reported the new boot.
func unplannedReboot(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	for _, c := range slices.Backward(n.Identities) {
		if c.Old.BootID == c.New.BootID || c.Old.BootID == "" || c.New.BootID == "" {
			continue
		}
		otherMachine, _, _ := facts.ChangedMachineID(c)
		if v.Age(c.At) > facts.Window || c.Planned || c.Recreated || otherMachine != "" || leftAsPlanned(n, c.At) {
			return nil
		}
		if unseen := v.Resumed.After(c.At.Add(-time.Minute)); unseen {
			break // we may have missed a cordon, and do not know when it happened
		}
		f := rule.Found(finding.Warning, finding.Certain, c.At, "")
		f.Fault = c.New.BootID
		return f.Saw(c.At, "its boot ID changed from %s to %s", c.Old.BootID, c.New.BootID)
	}
	for _, e := range slices.Backward(n.Events) {
		if e.Reason != "Rebooted" {
			continue
		}
		if v.Age(e.Last) > facts.Window || e.Last.Before(n.Node.Created) || leftAsPlanned(n, e.Last) || announced(n, e.Last) {
			return nil
		}
		// The event comes before the Node has the new boot ID, and both are of one reboot.
		_, bootID, _ := strings.Cut(e.Message, "boot id: ")
		f := rule.Found(finding.Warning, finding.Likely, e.Last, "")
		f.Fault = cmp.Or(bootID, n.Node.Identity.BootID)
		return f.Saw(e.Last, "%s: %s", e.Reason, e.Message)
	}
	return nil
}

// outageBefore returns the transition that began the outage which was under way at that moment.
func outageBefore(n *watch.NodeRecord, at time.Time) (left watch.Transition, ok bool) {
	for _, t := range n.Transitions {
		switch {
		case !t.At.Before(at):
			return left, ok
		case t.To == watch.Ready:
			ok = false
		case !ok:
			left, ok = t, true
		}
	}
	return left, ok
}

func leftAsPlanned(n *watch.NodeRecord, rebooted time.Time) bool {
	left, down := outageBefore(n, rebooted)
	return down && left.Planned
}

// announced reports whether the node and its events remember a cordon or a shutdown from before a reboot that we did
// not see.
func announced(n *watch.NodeRecord, rebooted time.Time) bool {
	if left, down := outageBefore(n, rebooted); down && n.Node.Cordoned.After(left.At) || n.Node.Cordoned.After(rebooted) {
		return false // the operator's answer to it
	}
	planned := n.Leaving() != ""
	for _, e := range n.Events {
		switch {
		// A kubelet reports a cordon again when it starts.
		case e.Reason == "NodeNotSchedulable" && e.First.Before(rebooted.Add(time.Minute)):
			planned = true
		case e.Reason == "NodeSchedulable" && e.Last.Before(rebooted):
			planned = n.Leaving() != ""
		case e.Reason == "Shutdown" && rebooted.Sub(e.Last) < facts.LeavePatience:
			return true
		}
	}
	return planned
}

// sickBefore reports whether the machine was still running, and in the same outage, minutes before it booted.
func sickBefore(n *watch.NodeRecord, booted time.Time) bool {
	long := booted.Add(-2 * time.Minute)
	left, down := outageBefore(n, long)
	if during, _ := outageBefore(n, booted); !down || during != left {
		return false
	}
	return left.To == watch.NotReady && !left.Remembered || slices.ContainsFunc(n.Probes, func(p *watch.Probe) bool {
		return p.Outcome.MachineUp() && p.At.After(left.At) && p.At.Before(booted)
	})
}
