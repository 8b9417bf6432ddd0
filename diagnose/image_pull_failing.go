package diagnose

import (
	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "image-pull-failing", Object: watch.KindDaemonSet, needs: needsPlacement,
		Holds:    "a daemon pod has been unable to pull its image for 30 s; says what the nodes have in common",
		Do:       "Check the image's name, its pull secret, and the nodes' way to the registry.",
		explains: daemonSetSymptoms,
		run: eachDaemonSet(func(v *view, t *placement.Table) *Finding {
			rows := v.stuck(t, placement.NoImage)
			if len(rows) == 0 {
				return nil
			}
			return v.inCommon(v.blocked(t, rows, Certain, "on %s, %s", on(rows), words.Clip(rows[0].Reason, 200)), t, rows).
				advise("Read the registry's answer in the pod's events", v.Server.Command("describe", "pod", rows[0].Pod.Name, "-n", t.Namespace))
		}),
	})
}
