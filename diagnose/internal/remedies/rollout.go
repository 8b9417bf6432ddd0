package remedies

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/internal/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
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
	// What was stuck on another template is not this change's to cure.
	excused, newTemplate := map[string]bool{}, o.ID == Rollback || o.ID == Restart
	for _, row := range before.Troubles {
		stuck := began.Sub(row.Since) > 5*time.Minute
		excused[row.Node] = stuck && (hash == "" || row.Pod != nil && row.Pod.Template == hash)
	}
	return func(c Cluster) (bool, string) {
		t := c.Table(o.Subject)
		if t == nil || t.UID != o.UID {
			return false, o.Subject.String() + " is gone"
		}
		old := 0
		for _, p := range t.Pods {
			n, outdated := c.Node(p.Node), words.Either(hash == "", t.Outdated(p), p.Template != hash)
			old += words.Bit(outdated && n != nil && n.Readiness() != watch.Unknown && !t.OnDelete)
		}
		troubled := slices.ContainsFunc(onUpNodes(t.Troubles), func(r placement.Row) bool { return !excused[r.Node] })
		text := fmt.Sprintf("%d of %d ready", t.Running(), t.Targets)
		if old > 0 {
			text += fmt.Sprintf(", %s to go", words.Count(old, "old pod"))
		}
		landed := !t.Unseen && !t.Paused && (t.Generation != before.Generation || !newTemplate)
		return landed && old == 0 && !troubled, text
	}
}
