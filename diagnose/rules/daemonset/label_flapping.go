package daemonset

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name: "label-flapping", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds:  "a node label that a DaemonSet selects keeps vanishing and returning; names the label and its manager",
		Do:     "Find what removes the label. Often two agents disagree, or one clears its labels when it restarts.",
		Causes: effect.BlockedDaemon,
		Judge: func(v *facts.View) []*rule.Candidate {
			var restless []*watch.NodeRecord
			for _, n := range v.Nodes {
				if len(n.LabelChanges) >= 4 {
					restless = append(restless, n)
				}
			}
			return rule.EachDaemonSet(func(v *facts.View, t *placement.Table) *rule.Candidate {
				return labelFlapping(v, t, restless)
			})(v)
		},
	})
}

func labelFlapping(v *facts.View, t *placement.Table, nodes []*watch.NodeRecord) *rule.Candidate {
	var f *rule.Candidate
	for _, n := range nodes {
		for _, want := range facts.WantedLabels(t.DaemonSet) {
			changes := slices.DeleteFunc(slices.Clone(n.LabelChanges), func(c watch.LabelChange) bool {
				return c.Key != want.Key || v.Age(c.At) > facts.Window
			})
			returns := slices.DeleteFunc(slices.Clone(changes), func(c watch.LabelChange) bool {
				return c.Removed || want.Value != "" && c.Value != want.Value
			})
			if len(changes) < 4 || len(returns) < 2 || t.ByNode[n.Name].Deleted == 0 {
				continue
			}
			last := returns[len(returns)-1]
			if v.Age(last.At) > max(20*time.Second, 3*last.At.Sub(returns[len(returns)-2].At)) {
				continue
			}
			if f == nil {
				f = rule.Found(finding.Warning, finding.Certain, changes[0].At,
					"the label %s keeps vanishing and being set again by %s, and its pods follow", want,
					cmp.Or(last.Writer, "an unnamed client")).
					Advise("See who manages the node's labels",
						shell.Managers(v, "node", n.Name))
			}
			f.Nodes = append(f.Nodes, n.Name)
			if len(f.Nodes) <= rule.MaxListed {
				f.Saw(last.At, "%s: %d changes in %s", n.Name, len(changes), v.Ago(changes[0].At))
			}
			break
		}
	}
	return f
}
