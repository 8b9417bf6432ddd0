package ui

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/watch"
)

var churnPane = pane{
	title: func(*frame) string { return "DaemonSet churn" },
	rows: func(f *frame) rows {
		if blind := f.blind(watch.DaemonSets, watch.Pods); blind != nil {
			return listed(blind)
		}
		var found []row
		all, longest := f.daemonSets(), 0
		for _, d := range all {
			longest = max(longest, len(d.Ref().String()))
		}
		for _, d := range all {
			if !f.faultsOnly || f.worst[d.Ref()] > 1 {
				found = append(found, row{id: d.UID + d.Name, object: d.Ref(), lines: func(width int, _ bool) []line { return f.churnLines(d, longest, width) }})
			}
		}
		return f.orNone(listed(found), "no DaemonSets")
	},
}

func (f *frame) churnLines(d *watch.DaemonSetRecord, longest, width int) []line {
	look := []style{faint, faint, warn, bad}[f.worst[d.Ref()]]
	running, targets := d.Ready, d.Desired
	if t := f.Table(d.Ref()); t != nil { // the status can be stale
		running, targets = t.Running(), t.Targets
	}
	name := min(longest, max(8, width/2))
	figures := text(look, " %4.1f/s %*s", f.Rate(d), either(targets > 999, 9, 7), fmt.Sprintf("%d/%d", running, targets))
	lines := []line{slices.Concat(text(normal, "%s ", column(d.Ref().String(), name)), text(look, "%s", f.churnSpark(d, width-name-1-figures.width())), figures)}
	if d.Total != (watch.Churn{}) {
		lines = append(lines, text(look, " %s", churnWords(d.Total)).clip(width))
	}
	return lines
}

func churnWords(c watch.Churn) string {
	return fmt.Sprintf("%d created %d failed %d deleted", c.Created, c.Failed, c.Deleted)
}

func (f *frame) churnSpark(d *watch.DaemonSetRecord, count int) string {
	if count <= 0 {
		return ""
	}
	buckets := max(1, int(min(f.window, time.Hour)/watch.BucketSpan)/count)
	start, step := f.cells(count, time.Duration(count*buckets)*watch.BucketSpan)
	values := make([]float64, count)
	for i := range values {
		values[i] = either(start.Add(step*time.Duration(i+1)).Before(f.Began), -1.0, 0)
	}
	for _, b := range d.Buckets {
		if i := int(b.Start.Sub(start) / step); !b.Start.Before(start) && i < count {
			values[i] = max(0, values[i]) + float64(b.Created)
		}
	}
	return f.glyphs.spark(values, max(slices.Max(values), 5))
}
