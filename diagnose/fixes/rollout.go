package fixes

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// onUpNodes keeps the rows that a change of the DaemonSet can cure.
func onUpNodes(rows []placement.Row) []placement.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r placement.Row) bool { return r.State == placement.NodeDown })
}

// resumed is the table as it would be without our pause.
func resumed(t *placement.Table) *placement.Table {
	table, record, ds := *t, *t.DaemonSetRecord, *t.DaemonSet
	ds.OnDelete = ds.OnDelete && !ds.Paused
	record.DaemonSet, table.DaemonSetRecord = &ds, &record
	return &table
}

// rolledOut promises that every node that is up runs a ready pod of the template with that hash.
// An empty hash stands for whichever is the latest.
func rolledOut(before *placement.Table, o finding.Offer, began time.Time, hash string) Result {
	// What was already stuck on the template that it ends at is not this change's to cure.
	excused, newTemplate := map[string]bool{}, o.ID == Rollback || o.ID == Restart
	for _, row := range before.Troubles {
		there := row.Pod != nil &&
			words.Either(newTemplate, hash != "" && row.Pod.Template == hash, !before.Outdated(row.Pod))
		excused[row.Node] = there && began.Sub(row.Since) > 5*time.Minute
	}
	return func(c Cluster) (bool, string) {
		t := c.Table(o.Subject)
		if t == nil || t.UID != o.UID {
			return false, o.Subject.String() + " is gone"
		}
		var old, unreached int
		for _, p := range t.Pods {
			// A server that has gained defaults since gives the same template a new hash.
			outdated := t.Outdated(p) && (hash == "" || p.Template != hash) && !t.OnDelete
			n := c.Node(p.Node)
			up := n != nil && n.Readiness() != watch.Unknown
			old, unreached = old+words.Bit(outdated && up), unreached+words.Bit(outdated && !up)
		}
		troubled := slices.ContainsFunc(onUpNodes(t.Troubles), func(r placement.Row) bool { return !excused[r.Node] })
		text := fmt.Sprintf("%d of %d ready", t.Running(), t.Targets)
		if old > 0 {
			text += fmt.Sprintf(", %s to go", words.Count(old, "old pod"))
		}
		if unreached > 0 {
			text += fmt.Sprintf("; on %s, the pod that it had may still run", words.Count(unreached, "silent node"))
		}
		landed := !t.Unseen && !t.Paused && (t.Generation != before.Generation || !newTemplate)
		return landed && old == 0 && !troubled, text
	}
}
