package page

import (
	"cmp"
	"fmt"
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A rowKind is what a table page needs to know of its kind of row.
type rowKind[T any] struct {
	// noun is the page's title, and stream is where the rows come from.
	noun   string
	stream watch.Stream
	// sortKey is that of the first order. If it is empty, the worst rows come first.
	sortKey string
	// groupKeys are the keys of the columns that o steps through.
	groupKeys []string
	columns   func(*frame.Frame) roster.Columns[T]
	// columnsOfSearch, if set, gives the keys of the columns that a search brings to the front.
	columnsOfSearch func(search string) []string
	// searchHint, if set, is shown when a search finds nothing.
	searchHint string
	rows       func(f *frame.Frame, search string) []T
	// total makes the row that sums up a group.
	total func(label string, members []T) T
	// state is a row's state. For a total, it counts the healthy members.
	state  func(T) string
	table  func(f *frame.Frame, rows []T, keys ...string) *widget.Table[T]
	object func(T) watch.Ref
}

// Nodes is the table of nodes.
func Nodes(search string) *Page {
	return newTablePage(search, rowKind[*roster.Node]{
		noun:      "Nodes",
		stream:    watch.Nodes,
		groupKeys: roster.NodeGroupKeys,
		columns:   (*frame.Frame).NodeColumns,
		rows:      func(f *frame.Frame, search string) []*roster.Node { return f.MatchingNodes(search, f.AllNodes) },
		total:     roster.NodeTotal,
		state:     func(n *roster.Node) string { return n.State },
		table:     frame.NodeTable,
		object:    frame.NodeRef,

		columnsOfSearch: roster.ColumnsOfSearch,
		searchHint:      "To find the nodes of a pod, search for pod=NAME.",
	})
}

// DaemonSets is the table of DaemonSets.
func DaemonSets(search string) *Page {
	return newTablePage(search, rowKind[*roster.DaemonSet]{
		noun:      "DaemonSets",
		stream:    watch.DaemonSets,
		groupKeys: roster.DaemonSetGroupKeys,
		columns:   func(f *frame.Frame) roster.Columns[*roster.DaemonSet] { return roster.DaemonSetColumns(f.Snapshot) },
		rows:      (*frame.Frame).MatchingDaemonSets,
		total:     roster.DaemonSetTotal,
		state:     func(d *roster.DaemonSet) string { return d.State },
		table:     frame.DaemonSetTable,
		object:    frame.DaemonSetRef,
	})
}

// A tablePage is a table that the operator can sort, group and scroll sideways.
type tablePage[T any] struct {
	Page
	kind rowKind[T]
	// sortKey and groupKey are keys of columns. groupKey is empty while the rows are not grouped.
	sortKey, groupKey string
	reversed          bool
	// columnKeys are the keys of the columns that have anything to show, as last built.
	columnKeys []string
	// hiddenLeft counts the columns after the name that are scrolled out of view, and hiddenRight those that did not fit.
	hiddenLeft, hiddenRight int
	// revealSorted asks the next build to scroll the column of sortKey into view.
	revealSorted bool
}

// columnsPerScroll is how many columns the left and right keys scroll.
const columnsPerScroll = 3

func newTablePage[T any](search string, kind rowKind[T]) *Page {
	p := &tablePage[T]{kind: kind, sortKey: cmp.Or(kind.sortKey, "state")}
	p.Page = Page{
		Title: kind.noun, ActsOnRows: true, Search: search, Build: p.build, HandleKey: p.handleKey,
		Hints: func() []term.Line { return []term.Line{term.Hint("<>", "sort"), term.Hint("o", "group")} },
	}
	return &p.Page
}

// build takes the rows that match the search, sorts and groups them, and shows the columns that are in view.
func (p *tablePage[T]) build(f *frame.Frame, s *Sheet) {
	kind := p.kind
	if !f.HasData(kind.stream) {
		s.lines(term.Warn.Text("%s %s", kind.stream, f.Streams[kind.stream].Why()))
		return
	}
	rows := slices.Clone(kind.rows(f, s.search)) // The frame's own slice must not be sorted.
	p.Title = fmt.Sprintf("%s: %s", kind.noun, kind.state(kind.total("", rows)))
	columns := kind.columns(f)
	columns.Sort(rows, p.sortKey, p.reversed)
	if column, grouped := columns.ByKey(p.groupKey); grouped {
		rows = roster.WithTotals(column.Group(rows), kind.total)
		p.Title += ", by " + p.groupKey
	}
	if s.search != "" {
		p.Title += "; /" + s.search
	}

	table := kind.table(f, rows, p.orderedKeys(columns, s.search)...)
	// The name takes what it needs first, since all the other columns can be scrolled to.
	if len(table.Columns) > 0 && table.Columns[0].UsedWidth != nil {
		name := &table.Columns[0]
		name.MinWidth = max(name.MinWidth, name.UsedWidth(min(name.WantWidth, s.width/4)))
	}
	p.markSortedColumn(table.Columns, f.Glyphs)
	if len(table.Columns) > 0 {
		table = p.scrollSideways(table.Columns, s.width)
	}
	if p.hiddenRight > 0 {
		p.Title += "; right arrow: " + words.Count(p.hiddenRight, "more column")
	}
	s.table = frame.TableRows(table, rows, kind.object)
	if len(rows) == 0 && s.search == "" {
		message := words.Either(f.FaultsOnly, "No faults; ctrl-z shows everything.", "There are none.")
		s.Paragraph(term.Faint.Text("%s", message))
	}
	s.searchHint = kind.searchHint
}

// orderedKeys returns the columns' keys, with those that the search asks about just after the name and the state.
func (p *tablePage[T]) orderedKeys(columns roster.Columns[T], search string) []string {
	const alwaysFirst = 2
	keys := columns.Keys()
	if p.kind.columnsOfSearch == nil {
		return keys
	}
	for _, key := range p.kind.columnsOfSearch(search) {
		keys = slices.DeleteFunc(keys, func(other string) bool { return other == key })
		keys = slices.Insert(keys, alwaysFirst, key)
	}
	return keys
}

// markSortedColumn puts an arrow after the title of the column that is sorted by. It also notes every column's key.
func (p *tablePage[T]) markSortedColumn(columns []widget.Column[T], glyphs term.Glyphs) {
	arrow := glyphs.Down
	if p.reversed {
		arrow = glyphs.Up
	}
	p.columnKeys = nil
	for i := range columns {
		column := &columns[i]
		key := column.Key
		p.columnKeys = append(p.columnKeys, key)
		if key != p.sortKey {
			continue
		}
		header := term.Bold.Text("%s%s", column.Title, arrow)
		column.Header = func(int) term.Line { return header }
		column.Title += " " // The layout goes by the title, and must leave a cell for the arrow.
		column.MinWidth = max(column.MinWidth, len(column.Title))
	}
}

// scrollSideways returns the table without the columns that are scrolled out of view. The name always stays.
func (p *tablePage[T]) scrollSideways(columns []widget.Column[T], width int) *widget.Table[T] {
	sortedIndex := slices.Index(p.columnKeys, p.sortKey)
	reveal := p.revealSorted
	p.revealSorted = false
	// The name and one more column always show. A sorted column that is to be revealed must not be hidden on the left.
	maxHidden := len(columns) - 2
	if reveal {
		maxHidden = min(maxHidden, sortedIndex-1)
	}
	p.hiddenLeft = max(0, min(p.hiddenLeft, maxHidden))
	// Scroll right, a column at a time, until the sorted column fits.
	for {
		table := &widget.Table[T]{Columns: slices.Concat(columns[:1], columns[1+p.hiddenLeft:])}
		p.hiddenRight = len(table.Columns) - table.ColumnsThatFit(width)
		sortedIsHidden := sortedIndex >= len(columns)-p.hiddenRight
		if !reveal || !sortedIsHidden || p.hiddenLeft >= maxHidden {
			return table
		}
		p.hiddenLeft++
	}
}

func (p *tablePage[T]) handleKey(key, _ term.Key) bool {
	switch key.Name {
	case "<":
		p.sortByNeighbour(-1)
	case ">":
		p.sortByNeighbour(1)
	case "i":
		p.reversed = !p.reversed
		p.returnToTop()
	case "o":
		p.groupByNext()
	case "left":
		p.hiddenLeft = max(0, p.hiddenLeft-columnsPerScroll)
	case "right":
		p.hiddenLeft += min(columnsPerScroll, p.hiddenRight)
	default:
		return false
	}
	p.NeedsRebuild = true // The page is built again before it is drawn.
	return true
}

// sortByNeighbour sorts by the column that is one step left or right of the present one.
func (p *tablePage[T]) sortByNeighbour(step int) {
	if len(p.columnKeys) > 0 {
		p.sortKey = p.columnKeys[cycle(slices.Index(p.columnKeys, p.sortKey), step, len(p.columnKeys))]
		p.reversed = false
		p.revealSorted = true
	}
	p.returnToTop()
}

// groupByNext steps through the group keys, and then back to no grouping.
func (p *tablePage[T]) groupByNext() {
	keys := p.kind.groupKeys
	next := slices.Index(keys, p.groupKey) + 1
	p.groupKey = ""
	if next < len(keys) {
		p.groupKey = keys[next]
	}
	p.returnToTop()
}

// returnToTop shows and selects the first row of a new order.
func (p *tablePage[T]) returnToTop() {
	p.Pinned = false // The cursor of a list that is not pinned stays on the first row.
	p.Top = 0
}
