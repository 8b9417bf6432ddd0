package daemonset

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name:     "rollout-stalled",
		Object:   watch.KindDaemonSet,
		Holds:    "a rolling update is stuck because unavailable pods have used up maxUnavailable or maxSurge",
		Do:       "Repair or delete the nodes or pods that hold it up, or, if only dead nodes do, raise that limit.",
		Patience: rule.Patience{"a rollout without progress": stallPatience},
		Needs:    rule.NeedsPlacement,
		Shows:    effect.RolloutStalled,
		Judge:    rule.EachDaemonSet(rolloutStalled),
	})
}

const stallPatience = 3 * time.Minute

// rolloutStalled reports a rolling update that has old pods left, has not moved for stallPatience, and has as many
// unavailable pods as it may. It needs the Whole DaemonSet, since a dump's table or description lacks those limits.
func rolloutStalled(v *facts.View, t *placement.Table) *rule.Candidate {
	rolling := !t.OnDelete && t.Updated < t.Desired
	limitsKnown := t.Form == watch.Whole
	if !rolling || !limitsKnown {
		return nil
	}
	if !slices.ContainsFunc(t.Pods, t.Outdated) || v.Age(lastProgress(t)) < stallPatience {
		return nil
	}
	allowed := t.AllowedUnavailable(t.Desired)
	rows := unavailableRows(v, t)
	if len(rows) < allowed {
		return nil
	}
	f := blocked(v, t, rows, finding.Likely, "its rollout is stuck at %d of %d: %s %s unavailable, and only %d may be",
		t.Updated, t.Desired, facts.NameNodes(rows), words.Plural(len(rows), "is", "are"), allowed)
	f.SuspectNodes = downNodes(rows)
	f.MayExplain = nil // This drops what blocked put there: a stalled rollout explains no node's findings.
	if !newTemplateFails(t, rows) {
		f.Offer(fixes.OfferRaiseBudget(v, t, len(rows)))
		return f
	}
	// A higher limit would take more working pods down for a template that fails.
	offerRollbackIfNew(v, f, t, rows)
	why := words.Command("kubevitals", "why", t.Ref().String()) + " " + string(v.Server.KubectlFlags)
	f.Advise("See why the new pods do not run", strings.TrimSpace(why))
	return f
}

// lastProgress is when the rollout last reached another node. A pod that replaces one of the same template does not
// count.
func lastProgress(t *placement.Table) time.Time {
	// Progress is when we last saw the template or the count of updated pods change. Written is when the template was
	// last written.
	last := facts.Latest(t.Progress, t.Written)
	for _, p := range t.Pods {
		if !t.Outdated(p) && len(t.ByNode[p.Node].Replaced) == 0 {
			last = facts.Latest(last, p.Created)
		}
	}
	return last
}

// unavailableRows adds to the stuck pods those that keep restarting, which are ready now and then, and so never stuck.
func unavailableRows(v *facts.View, t *placement.Table) []placement.Row {
	rows := facts.StuckRows(v, t) // With no state named, it returns the stuck rows of every state.
	stuck := sets.New[string]()
	for _, r := range rows {
		stuck.Insert(r.Node)
	}
	for _, p := range t.Pods {
		reason := keepsRestarting(v, p)
		if reason == "" || stuck.Has(p.Node) || p.Deleting || v.RegisteredNode(p.Node) == nil {
			continue
		}
		rows = append(rows, placement.Row{Node: p.Node, State: placement.Crashing, Pod: p, Since: p.Created, Reason: reason})
	}
	return rows
}

// keepsRestarting describes the pod's first container that keeps restarting. It returns "" if there is none.
func keepsRestarting(v *facts.View, p *watch.Pod) string {
	for _, c := range p.Detail().Containers {
		// An exit for an unknown reason is what a reboot leaves.
		if c.Restarts >= 2 && c.Exit != "Unknown" && v.Age(c.ExitedAt) < stallPatience {
			return fmt.Sprintf("container %s has restarted %d times (%s)", c.Name, c.Restarts, c.Exit)
		}
	}
	return ""
}
