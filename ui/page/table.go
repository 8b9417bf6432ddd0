package page

import (
	"fmt"
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A listing is what a table page needs to know of its kind of row.
type listing[T any] struct {
	noun    string
	stream  watch.Stream
	groups  []string
	columns func(*frame.Frame) roster.Columns[T]
	rows    func(f *frame.Frame, search string) []T
	total   func(label string, members []T) T
	// summary words the total of all the rows.
	summary func(T) string
	table   func(f *frame.Frame, rows []T, keys ...string) *widget.Table[T]
	object  func(T) watch.Ref
}

// Nodes is the table of nodes.
func Nodes(search string) *Page {
	return tablePage(search, listing[*roster.Node]{
		noun: "Nodes", stream: watch.Nodes, groups: roster.NodeGroupKeys, total: roster.NodeTotal, table: frame.NodeTable,
		object:  frame.NodeRef,
		columns: func(f *frame.Frame) roster.Columns[*roster.Node] { return roster.NodeColumns(f.Snapshot, f.Window) },
		rows:    func(f *frame.Frame, search string) []*roster.Node { return f.MatchingNodes(search, f.AllNodes) },
		summary: func(total *roster.Node) string { return total.State },
	})
}

// DaemonSets is the table of DaemonSets.
func DaemonSets(search string) *Page {
	return tablePage(search, listing[*roster.DaemonSet]{
		noun: "DaemonSets", stream: watch.DaemonSets, groups: roster.DaemonSetGroupKeys, total: roster.DaemonSetTotal,
		table: frame.DaemonSetTable, object: frame.DaemonSetRef, rows: (*frame.Frame).MatchingDaemonSets,
		columns: func(f *frame.Frame) roster.Columns[*roster.DaemonSet] { return roster.DaemonSetColumns(f.Snapshot) },
		summary: func(total *roster.DaemonSet) string { return total.State },
	})
}

// An arrangement is how the operator wants a table.
type arrangement struct {
	sorted, grouped string
	reversed        bool
	// skipped counts the columns after the name that are scrolled out of view. Follow brings the sorted one into it.
	skipped int
	follow  bool
	// keys are those of the columns that have anything to show, and beyond counts those that did not fit.
	keys   []string
	beyond int
}

func tablePage[T any](search string, l listing[T]) *Page {
	a := &arrangement{sorted: "state"}
	p := &Page{Title: l.noun, ActsOnRows: true, Search: search}
	p.Build = func(f *frame.Frame, s *Sheet) {
		rows, columns := slices.Clone(l.rows(f, s.search)), l.columns(f)
		if !f.Has(l.stream) {
			s.lines(term.Warn.Text("%s %s", l.stream, f.Streams[l.stream].Why()))
			return
		}
		p.Title = fmt.Sprintf("%s: %s", l.noun, l.summary(l.total("", rows)))
		byName, _ := columns.ByKey("name")
		by, _ := columns.ByKey(a.sorted)
		byName.Sort(rows, false)
		by.Sort(rows, a.reversed)
		if c, grouped := columns.ByKey(a.grouped); grouped {
			rows, p.Title = roster.WithTotals(c.Group(rows), l.total), p.Title+", by "+a.grouped
		}
		if s.search != "" {
			p.Title += "; /" + s.search
		}
		t := l.table(f, rows, columns.Keys()...)
		arrange(a, t, f.Glyphs, s.width)
		if a.beyond > 0 {
			p.Title += fmt.Sprintf("; right arrow: %s", words.Count(a.beyond, "more column"))
		}
		s.table = frame.TableRows(t, rows, l.object)
		if len(rows) == 0 && s.search == "" {
			s.Paragraph(term.Faint.Text("%s", words.Either(f.FaultsOnly, "No faults; ctrl-z shows everything.", "There are none.")))
		}
	}
	p.HandleKey = func(key, _ term.Key) bool {
		taken := a.press(key.Name, l.groups)
		if taken && key.Name != "left" && key.Name != "right" {
			p.Pinned, p.Top = false, 0
		}
		p.Stale = p.Stale || taken
		return taken
	}
	p.Hints = func() []term.Line { return []term.Line{term.Hint("<>", "sort"), term.Hint("o", "group")} }
	return p
}

func keyOf(title string) string { return roster.Column[any]{Title: title}.Key() }

// arrange marks the column that is sorted by, and scrolls the table sideways.
func arrange[T any](a *arrangement, t *widget.Table[T], glyphs term.Glyphs, width int) {
	a.keys = nil
	for i, c := range t.Columns {
		if a.keys = append(a.keys, keyOf(c.Title)); keyOf(c.Title) == a.sorted {
			title := c.Title + words.Either(a.reversed, glyphs.Up, glyphs.Down)
			t.Columns[i].Header = func(int) term.Line { return term.Bold.Text("%s", title) }
			t.Columns[i].MinWidth, t.Columns[i].Title = max(c.MinWidth, len(c.Title)+1), c.Title+" "
		}
	}
	if len(t.Columns) == 0 {
		return
	}
	all, sorted := t.Columns, slices.Index(a.keys, a.sorted)
	scroll := func() {
		*t = widget.Table[T]{Columns: slices.Delete(slices.Clone(all), 1, 1+a.skipped)}
		a.beyond = len(t.Columns) - t.ColumnsThatFit(width)
	}
	a.skipped = max(0, min(a.skipped, len(all)-2, words.Either(a.follow, sorted-1, a.skipped)))
	for scroll(); a.follow && sorted >= len(all)-a.beyond && a.skipped < sorted-1; scroll() {
		a.skipped++
	}
	a.follow = false
}

func (a *arrangement) press(key string, groups []string) bool {
	switch key {
	case "<", ">":
		if len(a.keys) > 0 {
			next := slices.Index(a.keys, a.sorted) + words.Either(key == ">", 1, len(a.keys)-1)
			a.sorted, a.reversed, a.follow = a.keys[next%len(a.keys)], false, true
		}
	case "i":
		a.reversed = !a.reversed
	case "o":
		a.grouped = append(slices.Clip(groups), "")[slices.Index(groups, a.grouped)+1]
	case "left":
		a.skipped = max(0, a.skipped-3)
	case "right":
		a.skipped += min(3, a.beyond)
	default:
		return false
	}
	return true
}
