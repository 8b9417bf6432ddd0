package daemonset

import (
	"slices"
	"strings"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name: "eviction-loop", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds:  "a node under pressure evicts a daemon pod again and again, however slowly",
		Do:     "Relieve the node's pressure. Daemon pods tolerate its taint, so the controller keeps sending them.",
		Causes: effect.BlockedDaemon,
		Judge:  rule.EachDaemonSet(evictionLoop),
	})
}

func evictionLoop(v *facts.View, t *placement.Table) *rule.Candidate {
	var rows []placement.Row
	for _, row := range t.Troubles {
		churn := t.ByNode[row.Node]
		if row.State == placement.Starting && churn.Last != nil && churn.Last.Detail().Reason == "Evicted" {
			row.State, row.Reason = placement.Evicted, "Evicted: "+churn.Last.Detail().Message // the next one's turn is coming
		}
		// Under backoff we may see one failure in 15 minutes, but events remember more.
		remembered := slices.ContainsFunc(t.Events, func(e *watch.Event) bool {
			return e.Reason == "FailedDaemonPod" &&
				slices.Contains(strings.FieldsFunc(e.Message, func(r rune) bool {
					return r == ' ' || r == ',' || r == '/'
				}), row.Node) &&
				row.Pod != nil && !strings.Contains(e.Message, row.Pod.Name)
		})
		if row.State == placement.Evicted && (churn.Failed >= 2 || remembered) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	f := blocked(v, t, rows, finding.Certain,
		"evicted again and again on %s: %s", facts.NameNodes(rows), strings.TrimPrefix(rows[0].Reason, "Evicted: "))
	f.Blames = f.Nodes
	return f.Advise("See what the node is short of", v.Server.Command("describe", "node", rows[0].Node)).
		Offer(fixes.OfferExcludeNodes(v, t, rows))
}
