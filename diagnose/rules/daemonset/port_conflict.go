package daemonset

import (
	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name: "port-conflict", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds:  "another pod holds a host port that a daemon pod needs; names the port and the holder",
		Do:     "Remove that pod, or move one of the two to another port.",
		Causes: effect.BlockedDaemon,
		Judge: rule.EachDaemonSet(func(v *facts.View, t *placement.Table) *rule.Candidate {
			rows := facts.StuckRows(v, t, placement.PortTaken)
			if len(rows) == 0 {
				return nil
			}
			f := blocked(v, t, rows, finding.Certain, "cannot start on %s: %s", facts.NameNodes(rows), rows[0].Reason)
			return offerRollbackIfNew(v, f, t, rows).
				Advise("Remove that pod, or change this DaemonSet's port", shell.Kubectl(v, "edit", t)).
				Offer(fixes.OfferExcludeNodes(v, t, rows), fixes.OfferDisable(v, t.DaemonSetRecord, t.Troubles))
		}),
	})
}
