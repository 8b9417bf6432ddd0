package daemonset

import (
	"kubevitals/diagnose/internal/effect"
	"kubevitals/diagnose/internal/facts"
	"kubevitals/diagnose/internal/facts/daemon"
	"kubevitals/diagnose/internal/finding"
	"kubevitals/diagnose/internal/remedies"
	"kubevitals/diagnose/internal/rule"
	"kubevitals/diagnose/internal/shell"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name: "port-conflict", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds:  "another pod holds a host port that a daemon pod needs; names the port and the holder",
		Do:     "Remove that pod, or move one of the two to another port.",
		Causes: effect.BlockedDaemon,
		Judge: rule.EachDaemonSet(func(v *facts.View, t *placement.Table) *rule.Candidate {
			rows := daemon.Stuck(v, t, placement.PortTaken)
			if len(rows) == 0 {
				return nil
			}
			f := blocked(v, t, rows, finding.Certain, "cannot start on %s: %s", daemon.On(rows), rows[0].Reason)
			return offerRollbackIfNew(v, f, t, rows).
				Advise("Remove that pod, or change this DaemonSet's port", shell.Kubectl(v, "edit", t)).
				Offer(remedies.OfferExcludeNodes(v, t, rows), remedies.OfferDisable(v, t.DaemonSetRecord, t.Troubles))
		}),
	})
}
