package diagnose

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "label-flapping", Object: watch.KindDaemonSet, needs: needsPlacement,
		Holds:    "a node label that a DaemonSet selects keeps vanishing and returning; names the label and its manager",
		Do:       "Find what removes the label. Often two agents disagree, or one clears its labels when it restarts.",
		explains: daemonSetSymptoms,
		run: func(v *view) []*Finding {
			var restless []*watch.NodeRecord
			for _, n := range v.Nodes {
				if len(n.LabelChanges) >= 4 {
					restless = append(restless, n)
				}
			}
			return eachDaemonSet(func(v *view, t *placement.Table) *Finding { return labelFlapping(v, t, restless) })(v)
		},
	})
}

func labelFlapping(v *view, t *placement.Table, nodes []*watch.NodeRecord) *Finding {
	var f *Finding
	for _, n := range nodes {
		for _, want := range wanted(t.DaemonSet) {
			changes := slices.DeleteFunc(slices.Clone(n.LabelChanges), func(c watch.LabelChange) bool { return c.Key != want.key || v.age(c.At) > Window })
			returns := slices.DeleteFunc(slices.Clone(changes), func(c watch.LabelChange) bool { return c.Removed || want.value != "" && c.Value != want.value })
			if len(changes) < 4 || len(returns) < 2 || t.ByNode[n.Name].Deleted == 0 {
				continue
			}
			last := returns[len(returns)-1]
			if v.age(last.At) > max(20*time.Second, 3*last.At.Sub(returns[len(returns)-2].At)) {
				continue
			}
			if f == nil {
				f = found(Warning, Certain, changes[0].At, "the label %s keeps vanishing and being set again by %s, and its pods follow", want, cmp.Or(last.Writer, "an unnamed client")).
					advise("See who manages the node's labels", v.Server.Command("get", "node", n.Name, "-o", "yaml", "--show-managed-fields"))
			}
			f.Nodes = append(f.Nodes, n.Name)
			if len(f.Nodes) <= maxListed {
				f.saw(last.At, "%s: %d changes in %s", n.Name, len(changes), v.ago(changes[0].At))
			}
			break
		}
	}
	return f
}
