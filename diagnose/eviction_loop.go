package diagnose

import (
	"slices"
	"strings"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "eviction-loop", Object: watch.KindDaemonSet, needs: needsPlacement,
		Holds:    "a node under pressure evicts a daemon pod again and again, however slowly",
		Do:       "Relieve the node's pressure. Daemon pods tolerate its taint, so the controller keeps sending them.",
		explains: daemonSetSymptoms,
		run:      eachDaemonSet(evictionLoop),
	})
}

func evictionLoop(v *view, t *placement.Table) *Finding {
	var rows []placement.Row
	for _, row := range t.Troubles {
		churn := t.ByNode[row.Node]
		if row.State == placement.Starting && churn.Last != nil && churn.Last.Detail().Reason == "Evicted" {
			row.State, row.Reason = placement.Evicted, "Evicted: "+churn.Last.Detail().Message // the next one's turn is coming
		}
		// Under backoff we may see one failure in 15 minutes, but events remember more.
		remembered := slices.ContainsFunc(t.Events, func(e *watch.Event) bool {
			return e.Reason == "FailedDaemonPod" && slices.Contains(strings.FieldsFunc(e.Message, func(r rune) bool { return r == ' ' || r == ',' || r == '/' }), row.Node) &&
				row.Pod != nil && !strings.Contains(e.Message, row.Pod.Name)
		})
		if row.State == placement.Evicted && (churn.Failed >= 2 || remembered) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	f := v.blocked(t, rows, Certain, "evicted again and again on %s: %s", on(rows), strings.TrimPrefix(rows[0].Reason, "Evicted: "))
	f.blames = f.Nodes
	return f.advise("See what the node is short of", v.Server.Command("describe", "node", rows[0].Node)).offer(v.excludeNodes(t, rows))
}
