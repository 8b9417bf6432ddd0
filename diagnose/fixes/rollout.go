package fixes

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file holds what the fixes that start or resume a rollout share. Its main part is rolledOut, the Result that
// package apply asks again and again after the write, until the rollout has ended well.

// onUpNodes drops the rows of nodes that are down, which no change of the DaemonSet can cure.
func onUpNodes(rows []placement.Row) []placement.Row {
	return facts.Filter(rows, func(r placement.Row) bool { return r.State != placement.NodeDown })
}

// withoutPause returns a copy of the table as it would be without our pause.
func withoutPause(t *placement.Table) *placement.Table {
	ds := *t.DaemonSet
	ds.OnDelete = ds.OnDelete && !ds.Paused
	record := *t.DaemonSetRecord
	record.DaemonSet = &ds
	table := *t
	table.DaemonSetRecord = &record
	return &table
}

// A rolloutGoal is the template at which a rollout should end. The zero value is the DaemonSet's present template.
type rolloutGoal struct {
	// newTemplate is set if the fix changes the template.
	newTemplate bool
	// hash is the hash of the new template, if pods have had that template before.
	hash string
}

// metBy reports whether a pod, as it was before the fix, already has the goal's template.
func (g rolloutGoal) metBy(before *placement.Table, pod *watch.Pod) bool {
	if g.newTemplate {
		return g.hasHash(pod)
	}
	return !before.Outdated(pod)
}

func (g rolloutGoal) hasHash(pod *watch.Pod) bool { return g.hash != "" && pod.TemplateHash == g.hash }

// rolledOut is the result that every node that is up runs a ready pod of the goal's template.
func (p *Plan) rolledOut(before *placement.Table, goal rolloutGoal) Result {
	o := p.Offer
	// A pod that was already stuck on the goal's template is not this fix's to cure.
	excused := map[string]bool{}
	for _, row := range before.Troubles {
		excused[row.Node] = row.Pod != nil && goal.metBy(before, row.Pod) && p.Now.Sub(row.Since) > stuckAfter
	}
	return func(v *facts.View) (bool, string) {
		t := v.Table(o.Subject)
		if t == nil || t.UID != o.UID {
			return false, o.Subject.String() + " is gone"
		}
		var oldPods, onSilentNodes int
		for _, pod := range t.Pods {
			// After a rollback, a server that has gained defaults gives the same template a new hash. So a pod with the
			// hash that the template had before is up to date too.
			upToDate := !t.Outdated(pod) || goal.hasHash(pod)
			if upToDate || t.OnDelete { // With OnDelete, the controller replaces no old pod, so none is waited for.
				continue
			}
			if n := v.Node(pod.Node); n != nil && !isSilent(n) {
				oldPods++
			} else {
				onSilentNodes++
			}
		}
		text := fmt.Sprintf("%d of %d ready", t.Running(), t.TargetCount)
		if oldPods > 0 {
			text += fmt.Sprintf(", %s to go", words.Count(oldPods, "old pod"))
		}
		if onSilentNodes > 0 {
			text += fmt.Sprintf("; on %s, the pod that it had may still run", words.Count(onSilentNodes, "silent node"))
		}
		templateShows := !goal.newTemplate || t.Generation != before.Generation
		controllerActs := templateShows && !t.StatusOutdated && !t.Paused
		troubled := slices.ContainsFunc(onUpNodes(t.Troubles), func(r placement.Row) bool { return !excused[r.Node] })
		return controllerActs && oldPods == 0 && !troubled && !t.MayLackNewPods(), text
	}
}
