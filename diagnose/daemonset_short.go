package diagnose

import (
	"fmt"

	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "daemonset-short", Object: watch.KindDaemonSet, needs: []watch.Stream{watch.Pods, watch.DaemonSets},
		Holds:    "target nodes have had no ready pod for longer than a start takes; gives the reason for each",
		Do:       "See each node's reason with: kubevitals why NAMESPACE/NAME",
		explains: []string{"node-not-ready"},
		run: func(v *view) []*Finding {
			if !v.Has(watch.Nodes) {
				return eachRecord(shortByStatus)(v)
			}
			return eachDaemonSet(daemonSetShort)(v)
		},
	})
}

func daemonSetShort(v *view, t *placement.Table) *Finding {
	rows := v.stuck(t)
	if len(rows) == 0 {
		return nil
	}
	f := v.blocked(t, rows, Certain, "runs on %d of %d nodes; %s: %s", t.Running(), t.Targets, rows[0].Node, words.Clip(rows[0].Reason, 160))
	if len(rows) > 1 {
		f.Summary = fmt.Sprintf("runs on %d of %d nodes, not on %s", t.Running(), t.Targets, words.List(f.Nodes, 3))
	}
	if len(rows) > 1 && rows[0].State == placement.Starting {
		f.Summary += ": " + words.Clip(rows[0].Reason, 160) // no other rule says why
	}
	f.blames = downNodes(rows)
	if len(f.blames) > 0 {
		f.covers = nil // the node is why the pod is missing, not the other way round
	}
	return f.figure("desired", float64(t.Targets)).figure("ready", float64(t.Running())).offer(v.deletePods(t, rows))
}

// shortByStatus serves a user who may not see nodes.
func shortByStatus(v *view, d *watch.DaemonSetRecord) *Finding {
	if v.Streams[watch.Nodes].State == watch.Loading || d.Ready >= d.Desired {
		return nil
	}
	f := found(Warning, Likely, v.Now, "%d of %d pods are ready; without sight of the nodes, the reasons are the pods' own", d.Ready, d.Desired)
	for _, p := range sortedPods(d.Pods) {
		detail := p.Detail()
		overdue := v.age(p.Created) > podPatience[placement.Starting] || detail.Reason != "" && v.age(p.Created) > podPatience[placement.Full]
		if !p.Ready && overdue && len(f.Evidence) < maxListed {
			f.Nodes = append(f.Nodes, p.Node)
			f.saw(p.Created, "%s on %s is %s %s %s", p.Name, p.Node, p.Phase, detail.Reason, detail.Message)
		}
	}
	if len(f.Evidence) == 0 {
		return nil
	}
	return f
}
