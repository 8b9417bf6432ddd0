package diagnose

import (
	"slices"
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
				f.advise("Raise its memory limit", v.Server.Command("edit", "daemonset", t.Name, "-n", t.Namespace))
			}
			return v.inCommon(f, t, rows).advise("Read its last words", v.Server.Command("logs", rows[0].Pod.Name, "-n", t.Namespace, "--all-containers", "--previous"))
		}),
	})
}

// inCommon says what sets the failing pods apart: their template, or their nodes.
func (v *view) inCommon(f *Finding, t *placement.Table, rows []placement.Row) *Finding {
	old := slices.ContainsFunc(t.Pods, func(p *watch.Pod) bool { return p.Ready && p.Generation != t.Generation })
	works := slices.ContainsFunc(t.Pods, func(p *watch.Pod) bool { return p.Ready && p.Generation == t.Generation })
	if old && !works {
		f.Summary += "; only the new template fails"
		return f.advise("Roll back", v.Server.Command("rollout", "undo", "daemonset/"+t.Name, "-n", t.Namespace))
	}
	if shared := v.shared(f.Nodes); shared != "" && works {
		f.Summary += "; those nodes alone have " + shared
	}
	return f.offer(v.deletePods(t, rows), v.excludeNodes(t, rows))
}
