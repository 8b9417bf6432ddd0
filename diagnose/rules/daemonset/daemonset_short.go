package daemonset

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "daemonset-short", Object: watch.KindDaemonSet, Needs: []watch.Stream{watch.Pods, watch.DaemonSets},
		Holds: "target nodes have had no ready pod for longer than a start takes; gives the reason for each",
		Do:    "See each node's reason with: kubevitals why NAMESPACE/NAME",
		Shows: effect.PodsMissing, Causes: effect.LackOfDaemon, Vague: true,
		Judge: func(v *facts.View) []*rule.Candidate {
			if !v.Has(watch.Nodes) && v.Covers().AllObjects {
				return rule.EachRecord(shortByStatus)(v)
			}
			return rule.EachDaemonSet(daemonSetShort)(v)
		},
	})
}

func daemonSetShort(v *facts.View, t *placement.Table) *rule.Candidate {
	rows := facts.StuckRows(v, t)
	if len(rows) == 0 && t.Partial {
		return shortInPart(v, t)
	} else if len(rows) == 0 {
		return nil
	}
	runs := fmt.Sprintf("runs on %d of %d nodes%s", t.Running(), t.Targets,
		words.Either(t.Form == watch.Implied, " that the dump shows", ""))
	f := blocked(v, t, rows, finding.Certain, "%s; %s: %s", runs, rows[0].Node, words.Gist(rows[0].Reason))
	if len(rows) > 1 {
		f.Summary = runs + ", not on " + words.List(f.Nodes, 3)
	}
	if len(rows) > 1 && rows[0].State == placement.Starting {
		f.Summary += ": " + words.Gist(rows[0].Reason) // no other rule says why
	}
	if rest := t.Targets - t.Running() - len(rows); rest > 0 {
		f.Summary += fmt.Sprintf("; on %d more, %s", rest,
			words.Either(t.Partial, "the dump does not show why", "the pod or the node is still changing"))
	}
	f.Blames = downNodes(rows)
	// On those, the node is why the pod is missing, not the other way round.
	f.Covers = slices.DeleteFunc(f.Covers, func(node watch.Ref) bool { return slices.Contains(f.Blames, node.Name) })
	return offerRollbackIfNew(v, f, t, rows).Figure("desired", float64(t.Targets)).Figure("ready", float64(t.Running())).
		Offer(fixes.OfferDeletePods(v, t, curable(t, rows)))
}

// shortByStatus serves a user who may not see nodes.
func shortByStatus(v *facts.View, d *watch.DaemonSetRecord) *rule.Candidate {
	if v.Streams[watch.Nodes].State == watch.Loading || d.Ready >= d.Desired {
		return nil
	}
	f := rule.Found(finding.Warning, finding.Likely, v.Now,
		"%d of %d pods are ready; as we cannot see the nodes, the reasons are the pods' own", d.Ready, d.Desired)
	for _, p := range facts.SortedPods(d.Pods) {
		detail := p.Detail()
		overdue := v.Age(p.Created) > facts.PodPatience[placement.Starting] ||
			detail.Reason != "" && v.Age(p.Created) > facts.PodPatience[placement.Full]
		if !p.Ready && overdue && len(f.Evidence) < rule.MaxListed {
			f.Nodes = append(f.Nodes, p.Node)
			f.Saw(p.Created, "%s on %s is %s %s %s", p.Name, p.Node, p.Phase, detail.Reason, detail.Message)
		}
	}
	if len(f.Evidence) == 0 {
		return nil
	}
	return f
}
