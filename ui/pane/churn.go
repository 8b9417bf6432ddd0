package pane

import (
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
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
		return widget.RowsOf(why)
	}
	all := f.MatchingDaemonSets(f.Search)
	columns := frame.DaemonSetTable(f, all, "name", "ready", "churn", "rate", "rollout")
	rows := frame.TableRows(columns, all, frame.DaemonSetRef)
	plain := rows.At
	rows.SingleLine = false
	rows.At = func(i int) widget.Row {
		row, d := plain(i), all[i]
		// Counts are worth a second line where they may explain something.
		if line := row.Lines; d.Total != (watch.Churn{}) && (f.Zoomed || d.Weight > 1 && d.Rate > 0) {
			row.Lines = func(width int, selected bool) []term.Line {
				return append(line(width, selected), term.Faint.Text(" %s", frame.ChurnText(d.Total)).Clip(width))
			}
		}
		return row
	}
	return orNone(f, rows, "no DaemonSets")
}
