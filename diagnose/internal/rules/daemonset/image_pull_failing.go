package daemonset

import (
	"slices"

	"kubevitals/diagnose/internal/effect"
	"kubevitals/diagnose/internal/facts"
	"kubevitals/diagnose/internal/facts/daemon"
	"kubevitals/diagnose/internal/facts/failing"
	"kubevitals/diagnose/internal/finding"
	"kubevitals/diagnose/internal/rule"
	"kubevitals/diagnose/placement"
	"kubevitals/internal/logline"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name: "image-pull-failing", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds: "a daemon pod has been unable to pull its image for 30 s; says what the nodes have in common",
		Do:    "Check the image's name, its pull secret, and the nodes' route to the registry.",
		Shows: effect.PodsFail, Causes: effect.BlockedDaemon,
		Judge: rule.EachDaemonSet(imagePullFailing),
	})
}

func imagePullFailing(v *facts.View, t *placement.Table) *rule.Candidate {
	rows := daemon.Stuck(v, t, placement.NoImage)
	if len(rows) == 0 {
		return nil
	}
	p := rows[0].Pod
	c := p.Detail().Containers[slices.IndexFunc(p.Detail().Containers, watch.Container.AwaitsImage)]
	f := blocked(v, t, rows, finding.Certain, "on %s, cannot pull %s: %s", daemon.On(rows), c.Image,
		logline.Tail(failing.PullError(v, p, c)))
	return contrast(v, f, t, rows).
		Advise("Read the registry's answer in the pod's events",
			v.Server.Command("describe", "pod", p.Name, "-n", t.Namespace))
}
