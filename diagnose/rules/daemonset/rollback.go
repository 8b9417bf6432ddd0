package daemonset

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/source"
)

// contrast says what sets the failing pods apart: their template, or their nodes.
func contrast(v *facts.View, f *rule.Candidate, t *placement.Table, rows []placement.Row) *rule.Candidate {
	var old, current []*watch.Pod // those that work
	for _, p := range t.Pods {
		if workload.Works(p, v.Now) && t.Outdated(p) {
			old = append(old, p)
		} else if workload.Works(p, v.Now) && !tooYoungToTell(p, rows[0], v.Now) {
			current = append(current, p)
		}
	}
	currentFails := slices.ContainsFunc(rows, func(r placement.Row) bool { return !t.Outdated(r.Pod) })
	switch {
	case !currentFails:
		f.Summary += "; those pods are of an earlier template"
	case len(current) > 0:
		if shared := facts.LabelsInCommon(v, f.Nodes); shared != "" {
			f.Summary += "; only those nodes have " + shared
		}
	case rolledBack(t):
		offerRollbackIfNew(v, f, t, rows)
		f.Saw(t.Written,
			"its template went back to an earlier one, so another rollback would bring back the one that was replaced")
	case len(old) > 0:
		f.Summary += "; only the new template fails" + revision(v, t, rows)
		return offerRollback(v, f, t, slices.MaxFunc(old, func(a, b *watch.Pod) int {
			return int(a.Generation - b.Generation)
		}))
	case failsSinceEdit(v, t, rows):
		f.Summary += "; no pod has worked since its template was changed"
		return offerRollback(v, f, t, nil)
	}
	return f.Offer(fixes.OfferDeletePods(v, t, curable(t, rows)), fixes.OfferExcludeNodes(v, t, rows))
}

// revision names that of the failing pods, as an aside: by its number, if we can read that.
func revision(v *facts.View, t *placement.Table, rows []placement.Row) string {
	if history := workload.RolloutOf(v.Snapshot, t.DaemonSetRecord); len(history) > 0 {
		return fmt.Sprintf(" (revision %d)", history[0].Number)
	}
	for _, r := range rows {
		if r.Pod.Template != "" && !t.Outdated(r.Pod) {
			return " (revision " + t.Name + "-" + r.Pod.Template + ")"
		}
	}
	return ""
}

// tooYoungToTell reports whether p may only not have crashed yet.
func tooYoungToTell(p *watch.Pod, failing placement.Row, now time.Time) bool {
	return failing.State == placement.Crashing && p.Created.Sub(failing.Pod.Created) > 5*time.Second &&
		now.Sub(p.Created) < 2*time.Minute
}

// rolledBack reports whether the present template is one that the DaemonSet had before.
func rolledBack(t *placement.Table) bool {
	if len(t.Edits) > 0 && t.Edits[len(t.Edits)-1].Reverts {
		return true
	}
	return slices.ContainsFunc(t.Pods, func(p *watch.Pod) bool {
		return p.Generation != t.Generation && p.Template != "" && !t.Outdated(p)
	})
}

// failsSinceEdit is for a rollout that has replaced every pod.
// After hours, the edit is no likelier a cause than any other.
func failsSinceEdit(v *facts.View, t *placement.Table, rows []placement.Row) bool {
	return t.Generation > 1 && !slices.ContainsFunc(rows, func(r placement.Row) bool {
		return v.Age(r.Pod.Created) > 6*time.Hour
	}) &&
		(t.Written.IsZero() || v.Age(t.Written) < 6*time.Hour)
}

// offerRollback falls back on advice where the revisions cannot be read.
// Working is a pod of an earlier template, or nil.
func offerRollback(v *facts.View, f *rule.Candidate, t *placement.Table, working *watch.Pod) *rule.Candidate {
	back := fixes.OfferRollback(v, t)
	f.Offer(back, fixes.OfferPause(v, t))
	switch {
	case back.ID != "":
		return f
	case source.Revisions.Status(v.Snapshot).State == watch.Live && !t.Unseen:
		return f.Advise("No earlier revision is left that may work, so correct the template", shell.Kubectl(v, "edit", t))
	case working == nil:
		return f.Advise("See what changed", shell.Rollout(v, "history", t)).
			Advise("Roll back, if the revision before this one worked", shell.Rollout(v, "undo", t))
	case working.Generation == t.Generation-1 || working.Template == "":
		return f.Advise("Roll back, unless this change was itself a rollback", shell.Rollout(v, "undo", t))
	}
	// A plain undo goes back one revision only.
	return f.Advise("The template was changed more than once since that of "+working.Name+
		", which works. Find that one's revision, and roll back to it with --to-revision",
		v.Server.Command("get", "controllerrevision", t.Name+"-"+working.Template, "-n", t.Namespace))
}

// offerRollbackIfNew is for troubles that a template can bring about, such as a larger request or another port.
// The template is to blame if the pods in trouble are of it, and none of its pods works where earlier ones do.
func offerRollbackIfNew(v *facts.View, f *rule.Candidate, t *placement.Table, rows []placement.Row) *rule.Candidate {
	history := workload.RolloutOf(v.Snapshot, t.DaemonSetRecord)
	good, _ := history.LastGood()
	ofNewTemplate := slices.ContainsFunc(rows, func(r placement.Row) bool {
		return r.State != placement.NodeDown && (r.Pod == nil || !t.Outdated(r.Pod))
	})
	if ofNewTemplate && good.Healthy() && history[0].Present.Working == 0 {
		f.Offer(fixes.OfferRollback(v, t), fixes.OfferPause(v, t))
	}
	return f
}
