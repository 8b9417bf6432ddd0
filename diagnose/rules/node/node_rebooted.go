package node

import (
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/effect"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-rebooted", Object: watch.KindNode,
		Holds: "a node has a new boot ID, or its log a new boot, with no cordon or shutdown before it; " +
			"info if it was already in trouble, and still running, long before",
		Do: "Read the end of the previous boot's journal, and the cloud's or the hardware's events. " +
			"Drain a node before rebooting it.",
		Shows: effect.Reboot, Causes: effect.MachineFailure, Traits: rule.Lingers,
		ConfirmedIf: "the previous boot's journal ends when the heartbeats did",
		Many:        "%d nodes rebooted unplanned",
		Judge:       rule.EachName(nodeRebooted),
	})
}

const abruptCauses = "a reset, a power loss or a kernel panic"

// nodeRebooted reports a recent reboot that nobody announced. Where the node's log covers it, the finding also says
// whether the machine shut down in order or just stopped.
func nodeRebooted(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if !n.IsRegistered() {
		return abruptBootInLog(v, n)
	}
	reboot := facts.UnplannedReboot(v, n)
	if reboot == nil {
		return nil
	}
	// A reboot explains the outage that it ended, and neither a later one nor a node that came back broken. While the
	// node is silent again, the reboot is not reported at all. In the other cases it is only incidental.
	onset, _ := facts.OutageOnset(v, n)
	failedAgain := onset.After(reboot.Reported)
	silentNow := v.Late(n) || n.Readiness() == watch.Unknown
	if failedAgain && silentNow {
		return nil
	}
	cameBackBroken := n.Readiness() == watch.NotReady && !facts.KubeletBooting(v, n.Node)

	f := rule.Found(finding.Warning, finding.Likely, reboot.Reported, "") // The summary is set below.
	// Watched means that we saw the boot ID change. Otherwise only an event tells of the reboot.
	if reboot.Watched {
		f.Confidence = finding.Certain
	}
	f.Instance = reboot.BootID // Each reboot is an episode of its own.
	// An incidental finding is still shown, but is not taken for the cause of the node's present trouble.
	f.Incidental = failedAgain || cameBackBroken || v.Late(n)
	f.AddEvidence(reboot.Reported, "%s", reboot.Evidence)

	// The boot is put a minute before the kubelet reported it, unless a later sample has the machine's uptime.
	booted := reboot.Reported.Add(-time.Minute)
	if s := n.LastSample(); s != nil && s.Uptime > 0 && s.At.After(reboot.Reported) {
		booted = s.At.Add(-time.Duration(s.Uptime) * time.Second)
		f.AddEvidence(booted, "about then, it booted")
	}
	f.Summary = "its machine rebooted " + v.When(booted) + ", with no cordon or shutdown before it"
	advice := "See how the previous boot ended. A log that just stops means " + abruptCauses
	if boot := facts.BootNear(n.Log, reboot.Reported); boot != nil {
		f.AddEvidence(boot.Before.At, "the last line of the boot before: %s", boot.Before.Text)
		if boot.Abrupt {
			advice = "Its log just stops, which means " + abruptCauses
		} else {
			f.Summary = "its machine was shut down and rebooted " + v.When(booted) + ", with no cordon before it"
			advice = "See what asked for the shutdown"
		}
	}
	if wasSickBefore(n, booted) {
		f.Severity = finding.Info
		f.Summary = "its machine rebooted " + v.When(booted) + ", after its trouble had begun"
	}
	f.Offer(fixes.OfferCordon(v, n))
	f.Advise(advice, shell.On(v, n.Name, "sudo", "journalctl", "--boot=-1", "--lines=50", "--no-pager"))
	return f
}

// wasSickBefore reports whether the machine was still running, and in the same outage, minutes before it booted.
// The reboot is then someone's cure, and not the cause.
func wasSickBefore(n *watch.NodeRecord, booted time.Time) bool {
	const wellBefore = 2 * time.Minute
	// An outage is identified by its departure, which is the node's transition away from Ready.
	departure, down := facts.OutageAt(n, booted.Add(-wellBefore))
	departureAtBoot, _ := facts.OutageAt(n, booted)
	inSameOutage := down && departureAtBoot == departure
	if !inSameOutage {
		return false
	}
	sawItTurnNotReady := departure.To == watch.NotReady && !departure.Reconstructed
	if sawItTurnNotReady {
		return true // Only a running kubelet reports that.
	}
	return slices.ContainsFunc(n.Probes, func(p *watch.Probe) bool {
		return p.Outcome.MachineUp() && p.At.After(departure.At) && p.At.Before(booted)
	})
}

// abruptBootInLog is for a node that we know only from its log.
func abruptBootInLog(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if !facts.OnlyLogKnown(v, n) {
		return nil
	}
	for _, boot := range slices.Backward(n.Log.Boots) {
		if !boot.Abrupt {
			continue
		}
		f := rule.Found(finding.Warning, finding.Likely, boot.At,
			"its machine rebooted with no shutdown before it: %s", abruptCauses)
		f.Incidental = true // What the new boot logs is another matter.
		f.QuoteLines(boot.Before)
		f.AddEvidence(boot.At, "the next line is of a new boot")
		f.Advise("Look at the cloud's or the hardware's events from that time, and at its serial console", "")
		if beforeEnd := facts.LogEnd(n.Log).Sub(boot.At); beforeEnd > facts.Window {
			f.MarkEnded(beforeEnd, finding.Info)
		}
		return f
	}
	return nil
}
