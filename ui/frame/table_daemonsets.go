package frame

import (
	"slices"
	"time"

	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
)

type daemonSetColumn = widget.Column[*roster.DaemonSet]

// DaemonSetRef returns the object of a row. It is empty for a total, which is a row that sums up a group of DaemonSets.
func DaemonSetRef(d *roster.DaemonSet) watch.Ref {
	if d.IsTotal() {
		return watch.Ref{}
	}
	return d.Ref()
}

// DaemonSetTable has the columns with those keys, sized for the rows. Besides the keys of roster.DaemonSetColumns,
// it knows "churn".
func DaemonSetTable(f *Frame, rows []*roster.DaemonSet, keys ...string) *widget.Table[*roster.DaemonSet] {
	sources := roster.DaemonSetColumns(f.Snapshot)
	var columns []daemonSetColumn
	for _, key := range keys {
		source, _ := sources.ByKey(key)
		column := newDaemonSetColumn(f, key, source, rows)
		column.Key = key
		columns = append(columns, column)
	}
	return newTable(columns)
}

// newDaemonSetColumn chooses how the column with that key is drawn. The numbers are widths in cells.
func newDaemonSetColumn(
	f *Frame, key string, source roster.Column[*roster.DaemonSet], rows []*roster.DaemonSet,
) daemonSetColumn {
	switch key {
	case "name":
		return nameColumn(source, f.DaemonSetNameSet, 18, boldIfTotal)
	case "state":
		return textColumn(source, rows, 12, daemonSetStyle)
	case "ready":
		return numberColumn(source, longestText(source, rows), daemonSetStyle)
	case "rollout":
		return rolloutColumn(f, source, rows)
	case "rate":
		return numberColumn(source, 6, faintIfNoChurn)
	case "churn":
		return churnColumn(f)
	case "age":
		return numberColumn(source, 6, fixedStyle[*roster.DaemonSet](term.Faint))
	}
	return textColumn(source, rows, 14, fixedStyle[*roster.DaemonSet](term.Normal))
}

// daemonSetStyle colours a DaemonSet by its worst finding.
func daemonSetStyle(d *roster.DaemonSet) term.Style {
	switch {
	case d.Critical():
		return term.Bad
	case d.Troubled():
		return term.Warn
	}
	return term.Good
}

func boldIfTotal(d *roster.DaemonSet) term.Style {
	if d.IsTotal() {
		return term.Bold
	}
	return term.Normal
}

func faintIfNoChurn(d *roster.DaemonSet) term.Style {
	if d.Rate > 0 {
		return term.Normal
	}
	return term.Faint
}

// rolloutColumn draws a bar of a rollout's progress before its text.
func rolloutColumn(f *Frame, source roster.Column[*roster.DaemonSet], rows []*roster.DaemonSet) daemonSetColumn {
	const minBar, maxBar = 4, 12
	longest := longestText(source, rows)
	if longest == 0 {
		return daemonSetColumn{} // Nothing is rolling out. The table leaves out a zero column.
	}
	textWidth := 1 + longest // A space follows the bar.
	return daemonSetColumn{
		Title: source.Title, MinWidth: minBar + textWidth, WantWidth: maxBar + textWidth,
		Cell: func(d *roster.DaemonSet, width int) term.Line {
			if d.Rollout == "" {
				return nil
			}
			style := term.Warn
			if d.Rollout == roster.Rolling {
				style = term.Accent
			}
			return f.Glyphs.Gauge(style, d.Progress(), width-textWidth).And(term.Normal, " %s", source.Text(d))
		},
	}
}

func churnColumn(f *Frame) daemonSetColumn {
	return daemonSetColumn{
		Title: "CHURN", MinWidth: 5, WantWidth: 5, Stretches: true,
		Cell: func(d *roster.DaemonSet, width int) term.Line {
			style := term.Faint
			if d.Troubled() {
				style = daemonSetStyle(d)
			}
			return style.Text("%s", churnSparkline(f, d, width))
		},
	}
}

const (
	// churnKept is how far back the history counts created pods.
	churnKept = time.Hour
	// minChurnScale is the least number of pods that fills a bar, so that a single pod does not look like a storm.
	minChurnScale = 5
)

// churnSparkline draws how many pods the DaemonSet created in each step of the window.
func churnSparkline(f *Frame, d *roster.DaemonSet, width int) string {
	if d.IsTotal() {
		return ""
	}
	// The history counts created pods in buckets of BucketSpan. Each cell covers a whole number of those.
	window := min(f.Window, churnKept)
	if len(f.Scraped(watch.PastChurn)) > 0 {
		window = f.Window
	}
	bucketsPerCell := max(1, int(window/watch.BucketSpan)/width)
	start, step := f.TimeCells(width, time.Duration(width*bucketsPerCell)*watch.BucketSpan)
	created := make([]float64, width)
	scraped := f.scrapedCells(watch.PastChurn, width, start, step)
	for i := range created {
		cellEnd := start.Add(step * time.Duration(i+1))
		isUnseen := cellEnd.Before(f.Began) || f.Now.Sub(cellEnd) > churnKept
		if isUnseen && (scraped == nil || !scraped[i]) {
			created[i] = term.NoValue
		}
	}
	for _, p := range f.Past {
		for _, batch := range p.Pods {
			middle := batch.From.Add(batch.Length() / 2)
			if i := CellIndex(middle, start, step); batch.DaemonSet == d.Ref() && i >= 0 && i < width {
				created[i] = max(0, created[i]) + float64(batch.Created)
			}
		}
	}
	for _, bucket := range d.Buckets {
		if i := CellIndex(bucket.Start, start, step); i >= 0 && i < width {
			created[i] = max(0, created[i]) + float64(bucket.Created)
		}
	}
	return f.Glyphs.Sparkline(created, max(slices.Max(created), minChurnScale))
}
