package daemonset

import (
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
)

func init() {
	rule.Register(rule.Rule{
		Name:   "daemon-pods-misplaced",
		Object: watch.KindDaemonSet,
		Holds: "a daemon pod runs on a node where it would not be started: info if a taint came after it, and a warning " +
			"if the controller should have deleted it",
		Do:       "If the pod belongs there, tolerate the taint, or its next rollout removes it. If not, delete it.",
		Patience: rule.Patience{"a changed node or template": misplacedPatience},
		Needs:    rule.NeedsPlacement,
		Judge:    rule.EachDaemonSet(daemonPodsMisplaced),
	})
}

const misplacedPatience = 2 * time.Minute

// misplacedByDaemonSet holds the rows of misplaced pods, for as long as the nodes and each DaemonSet's record stay.
type misplacedByDaemonSet map[watch.Ref]cachedRows

type cachedRows struct {
	epoch uint64
	rows  []placement.Row
}

func daemonPodsMisplaced(v *facts.View, t *placement.Table) *rule.Candidate {
	if t.Form != watch.Whole || v.Age(t.Written) < misplacedPatience {
		return nil
	}
	cache := facts.PerLayout(v, func(*facts.View) misplacedByDaemonSet { return misplacedByDaemonSet{} })
	if cached, known := cache[t.Ref()]; !known || cached.epoch != t.Epoch {
		cache[t.Ref()] = cachedRows{t.Epoch, findMisplaced(v, t)}
	}
	hasLasted := func(row placement.Row) bool { return v.Age(row.Since) >= misplacedPatience }
	rows := facts.Filter(cache[t.Ref()].rows, hasLasted)
	if len(rows) == 0 {
		return nil
	}
	f := rule.Found(finding.Info, finding.Certain, v.Now, "it runs on %s only until its pod there is replaced: %s",
		facts.NameNodes(rows), rows[0].Reason)
	shouldBeGone := func(row placement.Row) bool { return !t.KeepsPod(v.Node(row.Node).Node, row.Pod) }
	if overdue := facts.Filter(rows, shouldBeGone); len(overdue) > 0 && v.Covers().WatchedOverTime {
		rows = overdue
		f = rule.Found(finding.Warning, finding.Certain, v.Now, "it still runs on %s, where it no longer should: %s",
			facts.NameNodes(rows), rows[0].Reason)
		f.Advise("Its controller should have deleted those pods. See that the controller manager runs", "")
	} else {
		f.Offer(fixes.OfferToleration(v, t, rows[0].Node))
	}
	for _, row := range rows {
		f.Nodes = append(f.Nodes, row.Node)
	}
	for _, row := range facts.First(rows, rule.MaxListed) {
		f.AddEvidence(v.Now, "%s on %s: %s", row.Pod.Name, row.Node, row.Reason)
	}
	return f
}

// findMisplaced lists the running pods on working nodes that would get no new pod.
func findMisplaced(v *facts.View, t *placement.Table) []placement.Row {
	var rows []placement.Row
	for _, p := range t.Pods {
		n := v.RegisteredNode(p.Node)
		if n == nil || n.FromTableRow() || !p.Ready || p.Deleting {
			continue
		}
		state, why := t.Exclusion(n.Node, nil /* pod */)
		isPassing := n.Readiness() != watch.Ready || n.Node.CordonedOrRemoving() || strings.Contains(why, "taint node.")
		if state != "" && !isPassing {
			rows = append(rows, placement.Row{Node: n.Name, State: state, Reason: why, Pod: p, Since: n.PlacementChangedAt})
		}
	}
	slices.SortFunc(rows, func(a, b placement.Row) int { return strings.Compare(a.Node, b.Node) })
	return rows
}
