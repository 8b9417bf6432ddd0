package fixes

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch/words"
)

// quiet is how long no pod may have been made before a loop counts as ended.
const quiet = 2 * time.Second

// cured promises that the nodes in question are no longer in trouble, that no
// other has fallen into any, and that the pods have come to rest.
func cured(before *placement.Table, o finding.Offer, rate float64, now time.Time) Result {
	edited := slices.Contains(o.Targets, o.Subject)
	elsewhere, looped := map[string]bool{}, false
	for _, row := range before.Troubles {
		// Trouble elsewhere is not this fix's to cure, but a pod that was merely on its way must arrive.
		passing := row.State == placement.Starting || row.State == placement.Missing || row.State == placement.Terminating
		elsewhere[row.Node] = !slices.Contains(o.Nodes, row.Node) && (!passing || now.Sub(row.Since) > 5*time.Minute)
		looped = looped || len(before.ByNode[row.Node].Replaced) > 0
	}
	return func(d Cluster) (bool, string) {
		t := d.Table(o.Subject)
		if t == nil || t.UID != o.UID {
			return false, o.Subject.String() + " is gone"
		}
		old := 0
		for _, pod := range t.Pods {
			unwanted := pod.Generation != t.Generation && (slices.Contains(o.Nodes, pod.Node) || t.Targets == 0)
			if edited && !elsewhere[pod.Node] && (unwanted || t.Outdated(pod) && !t.OnDelete) {
				old++
			}
		}
		settled := d.Now.Sub(t.LastCreate) > quiet
		text := fmt.Sprintf("%d of %d ready", t.Running(), t.Targets)
		if old > 0 {
			text += fmt.Sprintf(", %s to go", words.Count(old, "old pod"))
		} else if t.Targets == 0 {
			text = "its pods are gone"
		}
		if looped && settled {
			text = fmt.Sprintf("churn %.1f/s -> 0, %s", rate, text)
		}
		troubled := slices.ContainsFunc(t.Troubles, func(row placement.Row) bool { return !elsewhere[row.Node] })
		return settled && !troubled && old == 0 && (!edited || t.Generation != before.Generation), text
	}
}
