package diagnose

import (
	"strings"

	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "daemon-pod-crashing", Object: watch.KindDaemonSet, needs: needsPlacement,
		Holds:    "a daemon pod's container keeps exiting or cannot start; gives the exit reason and what the nodes have in common",
		Do:       "Read the container's previous log. If a rollout brought it, roll back.",
		explains: daemonSetSymptoms,
		run: eachDaemonSet(func(v *view, t *placement.Table) *Finding {
			rows := v.stuck(t, placement.Crashing)
			if len(rows) == 0 {
				return nil
			}
			f := v.blocked(t, rows, Certain, "crashing on %s: %s", on(rows), words.Clip(rows[0].Reason, 160))
			if strings.Contains(rows[0].Reason, "OOMKilled") {
				f.advise("Raise its memory limit", v.kubectl("edit", t))
			}
			f, pod := v.inCommon(f, t, rows), rows[0].Pod.Name
			if rows[0].Container == "" {
				return f.advise("Read why it cannot start", v.Server.Command("describe", "pod", pod, "-n", t.Namespace))
			}
			// With --all-containers, kubectl gives up at the first that has no previous run.
			return f.advise("Read its last words", v.Server.Command("logs", pod, "-n", t.Namespace, "-c", rows[0].Container, "--previous"))
		}),
	})
}
