package diagnose

import (
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "node-full", Object: watch.KindDaemonSet, needs: needsPlacement,
		Holds:    "a daemon pod does not fit on its own node; says how much CPU, memory or room for pods is missing there",
		Do:       "Give it a priority class, so that it displaces other pods, or lower its requests.",
		explains: daemonSetSymptoms,
		run: eachDaemonSet(func(v *view, t *placement.Table) *Finding {
			rows := v.stuck(t, placement.Full)
			if len(rows) == 0 {
				return nil
			}
			f := v.blocked(t, rows, Certain, "does not fit on %s: %s%s", on(rows), either(len(rows) > 1, "on "+rows[0].Node+", ", ""), rows[0].Reason)
			if t.PriorityClass == "" {
				f.advise("A priority class lets it displace other pods", v.Server.Command("patch", "daemonset", t.Name, "-n", t.Namespace,
					"--type=merge", "-p", `{"spec":{"template":{"spec":{"priorityClassName":"system-node-critical"}}}}`))
			}
			return f.advise("See what fills the node", v.Server.Command("describe", "node", rows[0].Node)).offer(v.excludeNodes(t, rows))
		}),
	})
}
