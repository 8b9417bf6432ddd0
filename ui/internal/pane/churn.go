package pane

import (
	"kubevitals/ui/internal/frame"
	"kubevitals/ui/internal/style"
	"kubevitals/ui/internal/table"
	"kubevitals/ui/internal/widget"
	"kubevitals/watch"
)

func init() {
	register(pane{
		Number: 4,
		Title:  func(*frame.Frame) string { return "DaemonSet churn" },
		Rows:   churnRows,
	})
}

func churnRows(f *frame.Frame) widget.Rows {
	if why := blind(f, watch.DaemonSets, watch.Pods); why != nil {
		return widget.Listed(why)
	}
	all := f.MatchingDaemons(f.Search)
	columns := table.DaemonSets(f, all, "name", "ready", "churn", "rate", "rollout")
	rows := table.Rows(columns, all, table.DaemonRef)
	plain := rows.At
	rows.Flat = false
	rows.At = func(i int) widget.Row {
		row, d := plain(i), all[i]
		// Counts are worth a second line where they may explain something.
		if line := row.Lines; d.Total != (watch.Churn{}) && (f.Zoomed || d.Weight > 1 && d.Rate > 0) {
			row.Lines = func(width int, selected bool) []style.Line {
				return append(line(width, selected), style.Faint.Text(" %s", frame.ChurnWords(d.Total)).Clip(width))
			}
		}
		return row
	}
	return orNone(f, rows, "no DaemonSets")
}
