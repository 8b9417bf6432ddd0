package fixes

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch/words"
)

// After a fix has been written, package apply asks its Result again and again until that reports success. A Result also
// returns a text of the progress, such as "5 of 6 ready, 1 old pod to go".

const (
	// loopEndedAfter is how long no pod may have been made before a loop counts as ended.
	loopEndedAfter = 2 * time.Second
	// stuckAfter is how long a daemon pod may be on its way before it counts as stuck.
	stuckAfter = 5 * time.Minute
)

// cured is the usual result of a fix for a DaemonSet: the offer's nodes are no longer in trouble, no other node has
// fallen into any, and the controller has stopped making pods. churn is the rate at which it made them before.
func cured(before *placement.Table, o finding.Offer, churn float64, now time.Time) Result {
	editsDaemonSet := slices.Contains(o.Targets, o.Subject)
	// ignored holds the nodes whose trouble does not count against the result.
	ignored := map[string]bool{}
	var looped bool
	for _, row := range before.Troubles {
		// Trouble on other nodes is not this fix's to cure, but a pod that was merely on its way must arrive.
		transient := row.State == placement.Starting || row.State == placement.Missing || row.State == placement.Terminating
		onItsWay := transient && now.Sub(row.Since) <= stuckAfter
		ignored[row.Node] = !slices.Contains(o.Nodes, row.Node) && !onItsWay
		// Replaced holds the times at which a pod there was replaced by another of the same template.
		if len(before.ByNode[row.Node].Replaced) > 0 {
			looped = true
		}
	}
	return func(v *facts.View) (bool, string) {
		t := v.Table(o.Subject)
		if t == nil || t.UID != o.UID {
			return false, o.Subject.String() + " is gone"
		}
		var oldPods int
		if editsDaemonSet {
			oldPods = countPodsToGo(t, o.Nodes, ignored)
		}
		atRest := v.Now.Sub(t.LastCreate) > loopEndedAfter
		text := fmt.Sprintf("%d of %d ready", t.Running(), t.TargetCount)
		if oldPods > 0 {
			text += fmt.Sprintf(", %s to go", words.Count(oldPods, "old pod"))
		} else if t.TargetCount == 0 {
			text = "its pods are gone"
		}
		if looped && atRest {
			text = fmt.Sprintf("churn %.1f/s -> 0, %s", churn, text)
		}
		troubled := slices.ContainsFunc(t.Troubles, func(row placement.Row) bool { return !ignored[row.Node] })
		// Until our view has the new Generation and its pods, it still describes the DaemonSet from before the edit.
		editShows := !editsDaemonSet || (t.Generation != before.Generation && !t.MayLackNewPods())
		return editShows && atRest && !troubled && oldPods == 0, text
	}
}

// countPodsToGo counts the pods that the controller has yet to delete or replace after an edit for those nodes.
func countPodsToGo(t *placement.Table, nodes []string, ignored map[string]bool) int {
	var count int
	for _, pod := range t.Pods {
		if ignored[pod.Node] {
			continue
		}
		// With no target left, as after disabling the DaemonSet, the pods on every node must go.
		concerned := slices.Contains(nodes, pod.Node) || t.TargetCount == 0
		unwanted := concerned && pod.Generation != t.Generation
		awaitsRollout := t.Outdated(pod) && !t.OnDelete
		if unwanted || awaitsRollout {
			count++
		}
	}
	return count
}
