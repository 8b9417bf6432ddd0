package pane

import (
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
)

func init() {
	register(pane{
		Number: 4,
		Title:  func(f *frame.Frame) string { return "DaemonSet churn" + f.PastLegend(watch.PastChurn) },
		Rows:   churnRows,
	})
}

// churnRows shows each DaemonSet's churn, which is how fast it creates pods.
func churnRows(f *frame.Frame) widget.Rows {
	if why := missingStream(f, watch.DaemonSets, watch.Pods); why != nil {
		return onlyMessage(why)
	}
	daemonSets := f.MatchingDaemonSets(f.Search)
	table := frame.DaemonSetTable(f, daemonSets, "name", "ready", "churn", "rate", "rollout")
	tableRows := frame.TableRows(table, daemonSets, frame.DaemonSetRef)
	rows := widget.Rows{Count: tableRows.Count, Header: tableRows.Header, At: func(i int) widget.Row {
		if showsCounts(f, daemonSets[i]) {
			return withCounts(tableRows.At(i), daemonSets[i].Total)
		}
		return tableRows.At(i)
	}}
	isBusy := func(d *roster.DaemonSet) bool { return d.Rollout != "" || (d.Troubled() && d.Rate > 0) }
	if !slices.ContainsFunc(daemonSets, isBusy) {
		rows.Quiet = "calm"
	}
	return explainIfEmpty(f, rows, "no DaemonSets")
}

// showsCounts reports whether the counts of pods are worth a second line: if there is room, or they may explain
// trouble.
func showsCounts(f *frame.Frame, d *roster.DaemonSet) bool {
	if d.Total == (watch.Churn{}) {
		return false
	}
	churnsInTrouble := d.Troubled() && d.Rate > 0
	return f.Zoomed || churnsInTrouble
}

// withCounts adds a line to the row, with the counts of created, failed and deleted pods.
func withCounts(row widget.Row, churn watch.Churn) widget.Row {
	tableLine := row.Lines
	row.Lines = func(width int, selected bool) []term.Line {
		counts := term.Faint.Text(" %s", frame.ChurnText(churn))
		return append(tableLine(width, selected), counts.Clip(width))
	}
	return row
}
