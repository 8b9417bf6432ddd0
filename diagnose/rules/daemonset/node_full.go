package daemonset

import (
	"slices"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-full", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds:  "a daemon pod does not fit on its own node; says how much CPU, memory or room for pods is missing there",
		Do:     "Evict a less important pod, give it a priority class, or lower its requests.",
		Causes: effect.BlockedDaemon,
		Judge: rule.EachDaemonSet(func(v *facts.View, t *placement.Table) *rule.Candidate {
			rows := facts.StuckRows(v, t, placement.Full)
			if len(rows) == 0 {
				return nil
			}
			f := blocked(v, t, rows, finding.Certain, "does not fit on %s: %s%s", facts.NameNodes(rows),
				words.Either(len(rows) > 1, "on "+rows[0].Node+", ", ""), rows[0].Reason)
			if _, _, virtual := v.Node(rows[0].Node).Node.Virtual(); virtual {
				return f.Offer(fixes.OfferExcludeNodes(v, t, rows))
			}
			offerRollbackIfNew(v, f, t, rows)
			makeRoom := fixes.OfferMakeRoom(v, t, rows)
			priority := fixes.OfferRaisePriority(v, t, rows, makeRoom)
			if priority.ID == "" && t.PriorityClass == "" && shell.Since(v, 11) {
				f.Advise("A priority class lets it displace other pods; give it one of your own",
					v.Server.Command("get", "priorityclasses"))
			}
			f.Advise("See what fills the node", v.Server.Command("describe", "node", rows[0].Node)).Offer(makeRoom)
			offerRollbackIfGrown(v, f, t)
			return f.Offer(priority, fixes.OfferExcludeNodes(v, t, rows))
		}),
	})
}

// offerRollbackIfGrown is for a template that asks for more than the one before it, even if it fits on some nodes.
func offerRollbackIfGrown(v *facts.View, f *rule.Candidate, t *placement.Table) {
	history := workload.RolloutOf(v.Snapshot, t.DaemonSetRecord)
	good, exists := history.LastGood()
	if !exists || slices.ContainsFunc(f.Remedies, func(o finding.Offer) bool { return o.ID == fixes.Rollback }) {
		return
	}
	now, before := history[0].Requests, good.Requests
	grown := now.CPU > before.CPU || now.Memory > before.Memory
	// A template that fitted for a long time is not what has changed.
	if grown && (good.Pods > 0 || f.Since.Sub(history[0].At) < facts.Recent) {
		f.Saw(history[0].At, "revision %d asks for more than revision %d did", history[0].Number, good.Number)
		f.Offer(fixes.OfferRollback(v, t))
	}
}
