package report

import (
	"fmt"
	"io"
	"text/tabwriter"

	"kubevitals/diagnose/placement"
	"kubevitals/watch/words"
)

// WritePlacement writes for each node whether the DaemonSet runs there, or why not, as text or JSON.
func WritePlacement(w io.Writer, context string, t *placement.Table, rows []placement.Row, format string) error {
	if format == "json" {
		nodes := make([]map[string]string, len(rows))
		for i, r := range rows {
			nodes[i] = map[string]string{"node": r.Node, "state": string(r.State), "reason": r.Reason}
		}
		return WriteJSON(w, map[string]any{
			"schema": Schema, "context": context, "object": t.Ref(), "running": t.Running(), "targets": t.TargetCount,
			"nodes": nodes,
		})
	}
	PrintLine(w, "%s runs on %d of %s", t.Ref(), t.Running(), words.Count(t.TargetCount, "target node"))
	if added := t.Added; len(added.Selector) > 0 {
		PrintLine(w, "%s adds the selector %s", added.From(), words.Labels(added.Selector))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nNODE\tSTATE\tREASON")
	for _, row := range rows {
		fmt.Fprintf(table, "%s\t%s\t%s\n", words.Clean(row.Node), row.State, words.Clean(row.Reason))
	}
	return table.Flush()
}
