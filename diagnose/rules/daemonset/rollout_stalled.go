package daemonset

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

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
		Name: "rollout-stalled", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds: "a rolling update has been stuck for 3 minutes because unavailable pods have used up maxUnavailable " +
			"or maxSurge",
		Do:    "Repair or delete the nodes or pods that hold it up, or, if only dead nodes do, raise that limit.",
		Shows: effect.RolloutStalled,
		Judge: rule.EachDaemonSet(rolloutStalled),
	})
}

const stallPatience = 3 * time.Minute

func rolloutStalled(v *facts.View, t *placement.Table) *rule.Candidate {
	if t.OnDelete || t.Form != watch.Whole || t.Updated >= t.Desired {
		return nil
	}
	moved, old := slices.MaxFunc([]time.Time{t.Progress, t.Written}, time.Time.Compare), 0
	for _, p := range t.Pods {
		if t.Outdated(p) {
			old++
		} else if p.Created.After(moved) && len(t.ByNode[p.Node].Replaced) == 0 {
			moved = p.Created
		}
	}
	allowed := max(1, scaled(t.MaxUnavailable, t.Desired), scaled(t.MaxSurge, t.Desired))
	rows := unavailable(v, t)
	if old == 0 || len(rows) < allowed || v.Age(moved) < stallPatience {
		return nil
	}
	f := blocked(v, t, rows, finding.Likely, "its rollout is stuck at %d of %d: %s unavailable, and only %d may be",
		t.Updated, t.Desired, facts.NameNodes(rows)+words.Agree(len(rows), " is", " are"), allowed)
	f.Blames, f.Covers = downNodes(rows), nil
	// A higher limit would take more working pods down for a template that fails.
	if slices.ContainsFunc(rows, func(r placement.Row) bool {
		return r.State != placement.NodeDown && (r.Pod == nil || !t.Outdated(r.Pod))
	}) {
		return offerRollbackIfNew(v, f, t, rows).
			Advise("See why the new pods do not run",
				strings.TrimSpace(words.Command("kubevitals", "why", t.Ref().String())+" "+string(v.Server.Kubectl)))
	}
	return f.Offer(fixes.OfferRaiseBudget(v, t, len(rows)))
}

// unavailable adds to the stuck pods those that keep restarting, which are ready now and then, and so never stuck.
func unavailable(v *facts.View, t *placement.Table) []placement.Row {
	rows, stuck := facts.StuckRows(v, t), sets.New[string]()
	for _, r := range rows {
		stuck.Insert(r.Node)
	}
	for _, p := range t.Pods {
		i := slices.IndexFunc(p.Detail().Containers, func(c watch.Container) bool {
			return c.Restarts >= 2 && c.Exit != "Unknown" && v.Age(c.ExitedAt) < stallPatience
		})
		if n := v.Node(p.Node); i >= 0 && !stuck.Has(p.Node) && !p.Deleting && n != nil && n.Node != nil {
			c := p.Detail().Containers[i]
			rows = append(rows, placement.Row{
				Node: p.Node, State: placement.Crashing, Pod: p, Since: p.Created,
				Reason: fmt.Sprintf("container %s has restarted %d times (%s)", c.Name, c.Restarts, c.Exit),
			})
		}
	}
	return rows
}

// scaled resolves a count or a percentage as the controller does.
func scaled(amount string, total int) int {
	value := intstr.Parse(amount)
	n, _ := intstr.GetScaledValueFromIntOrPercent(&value, total, true) // 0 when unset
	return n
}
