package daemonset

import (
	"cmp"
	"fmt"
	"slices"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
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
	const advice = "Read the registry's answer in the pod's events"
	rows := facts.StuckRows(v, t, placement.NoImage)
	if len(rows) == 0 {
		if rows = facts.StuckRowsWithoutNode(v, t, placement.NoImage); len(rows) == 0 {
			return nil
		}
		rows[0].Reason = cannotPull(v, rows[0].Pod)
		return loose(v, t, rows, "no image").Advise(advice, describePod(v, rows[0].Pod))
	}
	f := blocked(v, t, rows, finding.Certain, "on %s, %s", facts.NameNodes(rows), cannotPull(v, rows[0].Pod))
	return contrast(v, f, t, rows).Advise(advice, describePod(v, rows[0].Pod))
}

func cannotPull(v *facts.View, p *watch.Pod) string {
	c := p.Detail().Containers[slices.IndexFunc(p.Detail().Containers, watch.Container.AwaitsImage)]
	return fmt.Sprintf("cannot pull %s: %s", cmp.Or(c.Image, "its image"), words.LogTail(facts.PullError(v, p, c)))
}
