package diagnose

import (
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "port-conflict", Object: watch.KindDaemonSet, needs: needsPlacement,
		Holds:    "another pod holds a host port that a daemon pod needs; names the port and the holder",
		Do:       "Remove the holder, or move one of the two to another port.",
		explains: daemonSetSymptoms,
		run: eachDaemonSet(func(v *view, t *placement.Table) *Finding {
			rows := v.stuck(t, placement.PortTaken)
			if len(rows) == 0 {
				return nil
			}
			return v.blocked(t, rows, Certain, "cannot start on %s: %s", on(rows), rows[0].Reason).
				advise("Remove the holder, or change this DaemonSet's port", v.kubectl("edit", t)).
				offer(v.excludeNodes(t, rows), v.disable(t.DaemonSetRecord, t.Troubles))
		}),
	})
}
