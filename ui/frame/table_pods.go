package frame

import (
	"strings"

	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// PodRef returns the object of a row. It is empty for a total.
func PodRef(p *roster.Pod) watch.Ref {
	if p.Pod == nil {
		return watch.Ref{}
	}
	return p.Ref()
}

// PodTable has the columns of roster.PodColumns with those keys, sized for the rows.
func PodTable(f *Frame, rows []*roster.Pod, keys ...string) *widget.Table[*roster.Pod] {
	const shortestName, longestState = 22, 17
	sources := roster.PodColumns(f.Now)
	var columns []widget.Column[*roster.Pod]
	var lastResource string // that of the last column which shows
	for _, key := range keys {
		source, _ := sources.ByKey(key)
		// The titles REQ and LIM are short, and lean on the column before them to say of what.
		resource, _, isAmount := strings.Cut(key, "-")
		if isAmount && resource != lastResource {
			source.Title = strings.ToUpper(resource) + " " + source.Title
		}
		var column widget.Column[*roster.Pod]
		switch key {
		case "name":
			column = nameColumn(source, words.NewNameSet(distinctTexts(source, rows)), shortestName, podNameStyle)
		case "state":
			column = textColumn(source, rows, longestState, podStateStyle)
		case "owner", "namespace":
			column = textColumn(source, rows, wholeText, fixedStyle[*roster.Pod](term.Normal))
		default:
			column = textColumn(source, rows, wholeText, podFigureStyle(key))
			column.AlignRight = true
		}
		if column.Cell != nil {
			lastResource = resource
		}
		column.Key = key
		columns = append(columns, column)
	}
	return newTable(columns)
}

func podNameStyle(p *roster.Pod) term.Style {
	if p.Pod == nil {
		return term.Bold
	}
	return term.Normal
}

func podStateStyle(p *roster.Pod) term.Style {
	if p.Troubled {
		return term.Warn
	}
	return term.Faint
}

// podFigureStyle makes use stand out from what is only asked for, and warns of restarts and of memory near its limit.
func podFigureStyle(key string) func(*roster.Pod) term.Style {
	return func(p *roster.Pod) term.Style {
		isNearLimit := p.Pod != nil && p.MemoryLimited && roster.Share(p.InUse.Memory, p.Limited.Memory) >= nearlyFull
		switch {
		case key == "mem" && isNearLimit, key == "restarts" && p.RestartCount > 0:
			return term.Warn
		case key == "cpu", key == "mem":
			return term.Normal
		}
		return term.Faint
	}
}
