package page

import (
	"fmt"
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
)

// A nodeMap is the state of the page that Map returns: one cell for each node, in groups.
type nodeMap struct {
	Page
	// choosePalette returns nil, and the reason, if there can be no map.
	choosePalette func(*frame.Frame) (palette, string)
	// groupKey is the key of the column that the nodes are grouped by.
	groupKey string
	// selected names the node that keys act on, and selectedInSearch is the search under which it was selected.
	selected, selectedInSearch string

	// grid holds the nodes on each line, as last laid out. A heading or a blank line has none.
	grid [][]*roster.Node
	// firstLine is the index of the first line of the grid that is on screen.
	firstLine int
	// matching lists the nodes that match the search.
	matching []watch.Ref
}

// linesAroundGrid counts the line about the selected node, above the grid, and the legend below.
const linesAroundGrid = 2

// Map shows every node by its state or, if a DaemonSet is named, by how the DaemonSet runs on it.
func Map(daemonSet watch.Ref) *Page {
	return newMap(func(f *frame.Frame) (palette, string) { return choosePalette(f, daemonSet) })
}

func newMap(choose func(*frame.Frame) (palette, string)) *Page {
	m := &nodeMap{choosePalette: choose}
	m.Page = Page{
		Title: "Map", ActsOnRows: true, Build: m.build, HandleKey: m.handleKey,
		MatchingObjects: func() []watch.Ref { return m.matching },
		Hints:           func() []term.Line { return []term.Line{term.Hint("arrows", "move"), term.Hint("o", "group")} },
	}
	return &m.Page
}

// build writes the page: a line about the selected node, the grid, and the legend. A palette says which character and
// colour each node gets. Nodes that do not match the search are dimmed.
func (m *nodeMap) build(f *frame.Frame, s *Sheet) {
	colours, whyNone := m.choosePalette(f)
	if len(f.AllNodes) == 0 && colours != nil {
		colours, whyNone = nil, "This cluster has no nodes."
	}
	if colours == nil {
		m.Title = "Map"
		s.lines(term.Warn.Text("%s", whyNone))
		return
	}
	groups := m.groups(f)
	matching := f.MatchingNodes(s.search, f.RankedNodes)
	matches := map[*roster.Node]bool{}
	m.matching = nil
	for _, n := range matching {
		matches[n] = true
		m.matching = append(m.matching, watch.NodeRef(n.Name))
	}
	selected := m.updateSelection(f, s.search, matching)

	// Laying out the grid calls cellOf for each node, which notes the kinds of cell that the legend must explain.
	inUse := map[term.Span]bool{}
	cellOf := func(n *roster.Node) term.Span {
		cell := colours.cell(n)
		inUse[cell] = true
		switch {
		case n == selected:
			return term.Span{Style: term.Cursor, Text: cell.Text}
		case !matches[n]:
			return term.Span{Style: term.Track, Text: f.Glyphs.Gap}
		}
		return cell
	}
	height := s.height - linesAroundGrid
	grid := mapGrid{frame: f, cellOf: cellOf, summary: colours.summary, width: s.width}
	grid.layOut(groups, height)
	m.grid = grid.nodes

	s.rows = []widget.Row{selectedNodeRow(f, selected, colours, s.width)}
	s.lines(m.scrollToSelected(grid.lines, height)...)
	s.lines(legendLine(colours.legend(), inUse).Clip(s.width))
	m.Title = fmt.Sprintf("%s, by %s", colours.title(), m.groupKey)
	if s.search != "" {
		m.Title += "; /" + s.search
	}
}

// selectedNodeRow is the only row that can be selected, so that keys such as enter act on the selected node.
func selectedNodeRow(f *frame.Frame, n *roster.Node, colours palette, sheetWidth int) widget.Row {
	name := f.ShortenNames(term.Bold.Text("%s  ", n.Name), sheetWidth)
	return widget.Row{ID: "chosen", Object: watch.NodeRef(n.Name), Lines: func(width int, _ bool) []term.Line {
		return []term.Line{slices.Concat(name, f.ShortenNames(colours.detail(n), width)).Clip(width)}
	}}
}

// legendLine explains only the cells that are in use.
func legendLine(entries []legendEntry, inUse map[term.Span]bool) term.Line {
	var line term.Line
	for _, entry := range entries {
		if inUse[entry.cell] {
			line = append(line, entry.cell).And(term.Faint, " %s   ", entry.meaning)
		}
	}
	return line
}

// groups splits the nodes. At first it does so by zone or, if only their pools tell the nodes apart, by pool.
func (m *nodeMap) groups(f *frame.Frame) []roster.Group[*roster.Node] {
	nodes := f.AllNodes
	if m.groupKey == "" {
		m.groupKey = "zone"
		severalZones := slices.ContainsFunc(nodes, func(n *roster.Node) bool { return n.Zone != nodes[0].Zone })
		// PlaceTotals has a row for each zone or, failing that, for each pool.
		if !severalZones && len(f.PlaceTotals) > 0 {
			m.groupKey = "pool"
		}
	}
	column, _ := roster.NodeColumns(f.Snapshot, f.Window).ByKey(m.groupKey)
	return column.Group(nodes)
}

// updateSelection returns the selected node, which at first is the worst. A new search moves the selection to a match.
func (m *nodeMap) updateSelection(f *frame.Frame, search string, matching []*roster.Node) *roster.Node {
	candidates := f.RankedNodes
	if search != m.selectedInSearch && len(matching) > 0 {
		candidates = matching
	}
	i := max(0, slices.IndexFunc(candidates, m.isSelected))
	m.selected = candidates[i].Name
	m.selectedInSearch = search
	return candidates[i]
}

func (m *nodeMap) isSelected(n *roster.Node) bool { return n.Name == m.selected }

// findSelected returns the position of the selected node among the lines. y is -1 if the node is not there.
func (m *nodeMap) findSelected(lines [][]*roster.Node) (x, y int) {
	for y, line := range lines {
		if x := slices.IndexFunc(line, m.isSelected); x >= 0 {
			return x, y
		}
	}
	return -1, -1
}

// scrollToSelected returns the lines that fit in the height. They include the selected node and the line above it.
func (m *nodeMap) scrollToSelected(lines []term.Line, height int) []term.Line {
	height = max(1, height)
	_, y := m.findSelected(m.grid)
	// Scroll down if the node is below the screen. Then scroll up if it is above, or if there is room to spare at the
	// end.
	m.firstLine = max(m.firstLine, y-height+1)
	m.firstLine = max(0, min(m.firstLine, y-1, len(lines)-height))
	return lines[m.firstLine:min(len(lines), m.firstLine+height)]
}

func (m *nodeMap) handleKey(key, _ term.Key) bool {
	switch key.Name {
	case "o":
		keys := roster.NodeGroupKeys
		m.groupKey = keys[cycle(slices.Index(keys, m.groupKey), 1, len(keys))]
	case "left":
		m.moveSelection(-1, 0)
	case "right":
		m.moveSelection(1, 0)
	case "up", "k":
		m.moveSelection(0, -1)
	case "down", "j":
		m.moveSelection(0, 1)
	default:
		return false
	}
	m.NeedsRebuild = true // so that the page is built again
	return true
}

// moveSelection moves by one cell or one line. Past the end of a line, it goes on in the next or the previous line.
func (m *nodeMap) moveSelection(dx, dy int) {
	var lines [][]*roster.Node
	for _, line := range m.grid {
		if len(line) > 0 {
			lines = append(lines, line)
		}
	}
	x, y := m.findSelected(lines)
	if y < 0 {
		return
	}
	x += dx
	y += dy
	pastLeftEnd := x < 0
	if pastLeftEnd {
		y--
	} else if dx > 0 && x == len(lines[y]) {
		x = 0
		y++
	}
	if y < 0 || y >= len(lines) {
		return
	}
	if pastLeftEnd || x >= len(lines[y]) {
		x = len(lines[y]) - 1
	}
	m.selected = lines[y][x].Name
}
