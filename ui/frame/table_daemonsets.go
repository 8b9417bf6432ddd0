package frame

import (
	"slices"
	"time"

	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

type daemonColumnOf = widget.Column[*roster.DaemonSet]

// DaemonSetRef is empty for a total.
func DaemonSetRef(d *roster.DaemonSet) watch.Ref {
	if d.DaemonSetRecord == nil {
		return watch.Ref{}
	}
	return d.Ref()
}

// DaemonSetTable has the columns with those keys, sized for the rows. Beyond the roster's, there is "churn".
func DaemonSetTable(f *Frame, rows []*roster.DaemonSet, keys ...string) *widget.Table[*roster.DaemonSet] {
	var columns []daemonColumnOf
	all := roster.DaemonSetColumns(f.Snapshot)
	for _, key := range keys {
		c, _ := all.ByKey(key)
		columns = append(columns, daemonColumn(f, key, c, rows))
	}
	return of(columns)
}

// daemonSetStyle colours a DaemonSet by its worst finding.
func daemonSetStyle(d *roster.DaemonSet) term.Style {
	return []term.Style{term.Good, term.Warn, term.Bad}[d.Weight/2]
}

func daemonColumn(
	f *Frame, key string, c roster.Column[*roster.DaemonSet], rows []*roster.DaemonSet,
) daemonColumnOf {
	faint := always[*roster.DaemonSet](term.Faint)
	switch key {
	case "name":
		return named(c, f.DaemonSetNameSet, 18, func(d *roster.DaemonSet) term.Style {
			return words.Either(d.DaemonSetRecord == nil, term.Bold, term.Normal)
		})
	case "state":
		return prose(c, rows, 12, daemonSetStyle)
	case "ready":
		return figure(c, words.NewNameSet(values(c, rows)).Longest(), daemonSetStyle)
	case "rollout":
		return rollout(f, c, rows)
	case "rate":
		return figure(c, 6, func(d *roster.DaemonSet) term.Style {
			return words.Either(d.Rate > 0, term.Normal, term.Faint)
		})
	case "churn":
		return daemonColumnOf{Title: "CHURN", MinWidth: 5, WantWidth: 5, Stretches: true,
			Cell: func(d *roster.DaemonSet, width int) term.Line {
				return words.Either(d.Weight > 1, daemonSetStyle(d), term.Faint).Text("%s", churn(f, d, width))
			}}
	case "age":
		return figure(c, 6, faint)
	}
	return prose(c, rows, 14, always[*roster.DaemonSet](term.Normal))
}

func rollout(f *Frame, c roster.Column[*roster.DaemonSet], rows []*roster.DaemonSet) daemonColumnOf {
	text := words.NewNameSet(values(c, rows)).Longest()
	if text == 0 {
		return daemonColumnOf{}
	}
	return daemonColumnOf{Title: c.Title, MinWidth: text + 5, WantWidth: text + 13,
		Cell: func(d *roster.DaemonSet, width int) term.Line {
			if d.Rollout == "" {
				return nil
			}
			look := words.Either(d.Rollout == roster.Rolling, term.Accent, term.Warn)
			return f.Glyphs.Gauge(look, d.Progress(), width-text-1).And(term.Normal, " %s", c.Text(d))
		}}
}

// churn draws the pods that it has made in each step of the window.
func churn(f *Frame, d *roster.DaemonSet, count int) string {
	if d.DaemonSetRecord == nil {
		return ""
	}
	buckets := max(1, int(min(f.Window, time.Hour)/watch.BucketSpan)/count)
	start, step := f.TimeCells(count, time.Duration(count*buckets)*watch.BucketSpan)
	values := make([]float64, count)
	for i := range values {
		values[i] = words.Either(start.Add(step*time.Duration(i+1)).Before(f.Began), -1.0, 0)
	}
	for _, b := range d.Buckets {
		if i := int(b.Start.Sub(start) / step); !b.Start.Before(start) && i < count {
			values[i] = max(0, values[i]) + float64(b.Created)
		}
	}
	return f.Glyphs.Sparkline(values, max(slices.Max(values), 5))
}
