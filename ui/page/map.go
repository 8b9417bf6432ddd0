package page

import (
	"fmt"
	"math"
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A palette gives each node its cell.
type palette struct {
	title string
	cell  func(*roster.Node) term.Span
	// count is what a group's heading says of its nodes, and detail what is said of the one selected.
	count  func([]*roster.Node) term.Line
	detail func(*roster.Node) term.Line
	// legend explains the cells, of which only those in use are shown.
	legend []legendEntry
}

type legendEntry struct {
	cell  term.Span
	means string
}

// A nodeMap is one cell for each node, in groups.
type nodeMap struct {
	daemonSet watch.Ref
	grouped   string
	// chosen is the node that keys act on, as of the search in searched.
	chosen, searched string
	// grid is the nodes of each line, as last laid out.
	grid     [][]*roster.Node
	matching []watch.Ref
	top      int
}

// Map shows every node by its state or, if a DaemonSet is named, by how that runs on it.
func Map(daemonSet watch.Ref) *Page {
	m := &nodeMap{daemonSet: daemonSet}
	p := &Page{Title: "Map", ActsOnRows: true, MatchingObjects: func() []watch.Ref { return m.matching }}
	p.Build = func(f *frame.Frame, s *Sheet) { p.Title = m.build(f, s) }
	p.HandleKey = func(key, _ term.Key) bool {
		taken := m.press(key.Name)
		p.Stale = p.Stale || taken
		return taken
	}
	p.Hints = func() []term.Line { return []term.Line{term.Hint("arrows", "move"), term.Hint("o", "group")} }
	return p
}

func (m *nodeMap) build(f *frame.Frame, s *Sheet) (title string) {
	colours, why := m.palette(f)
	if why != "" {
		s.lines(term.Warn.Text("%s", why))
		return "Map"
	}
	groups, found := m.groups(f), map[*roster.Node]bool{}
	matching := f.MatchingNodes(s.search, f.RankedNodes)
	m.matching = nil
	for _, n := range matching {
		found[n], m.matching = true, append(m.matching, watch.NodeRef(n.Name))
	}
	chosen := m.choose(f, s.search, matching)
	used := map[term.Span]bool{}
	cell := func(n *roster.Node) term.Span {
		c := colours.cell(n)
		switch used[c] = true; {
		case n == chosen:
			return term.Span{Style: term.Cursor, Text: c.Text}
		case !found[n]:
			return term.Span{Style: term.Track, Text: f.Glyphs.Gap}
		}
		return c
	}
	const around = 2 // the line of the chosen node, and the legend
	lines := m.draw(groups, cell, colours.count, f, s.width, s.height-around)

	detail := f.ShortenNames(term.Bold.Text("%s  ", chosen.Name), s.width)
	s.rows = []widget.Row{{ID: "chosen", Object: watch.NodeRef(chosen.Name), Lines: func(width int, _ bool) []term.Line {
		return []term.Line{append(slices.Clip(detail), f.ShortenNames(colours.detail(chosen), width)...).Clip(width)}
	}}}
	s.lines(m.window(lines, s.height-around)...)
	var legend term.Line
	for _, k := range colours.legend {
		if used[k.cell] {
			legend = append(legend, k.cell).And(term.Faint, " %s   ", k.means)
		}
	}
	s.lines(legend.Clip(s.width))
	return fmt.Sprintf("%s, by %s%s", colours.title, m.grouped, words.Either(s.search == "", "", "; /"+s.search))
}

// groups begins with the zones or, if those tell no nodes apart, the pools.
func (m *nodeMap) groups(f *frame.Frame) []roster.Group[*roster.Node] {
	columns, nodes := roster.NodeColumns(f.Snapshot, f.Window), f.AllNodes
	if m.grouped == "" {
		zoned := slices.ContainsFunc(nodes, func(n *roster.Node) bool { return n.Zone != nodes[0].Zone })
		m.grouped = words.Either(zoned || len(f.PlaceTotals) == 0, "zone", "pool")
	}
	by, _ := columns.ByKey(m.grouped)
	return by.Group(nodes)
}

// choose begins with the worst node. A search takes the choice to one that matches.
func (m *nodeMap) choose(f *frame.Frame, search string, matching []*roster.Node) *roster.Node {
	among := words.Either(len(matching) > 0 && search != m.searched, matching, f.RankedNodes)
	i := max(0, slices.IndexFunc(among, func(n *roster.Node) bool { return n.Name == m.chosen }))
	m.chosen, m.searched = among[i].Name, search
	return among[i]
}

func (m *nodeMap) press(key string) bool {
	if key == "o" {
		m.grouped = roster.NodeGroupKeys[(slices.Index(roster.NodeGroupKeys, m.grouped)+1)%len(roster.NodeGroupKeys)]
		return true
	}
	step, moves := map[string][2]int{
		"left": {0, -1}, "right": {0, 1}, "up": {-1, 0}, "k": {-1, 0}, "down": {1, 0}, "j": {1, 0},
	}[key]
	lines := slices.DeleteFunc(slices.Clone(m.grid), func(line []*roster.Node) bool { return len(line) == 0 })
	if y, x := find(lines, m.chosen); moves && y >= 0 {
		y, x = y+step[0], x+step[1]
		switch {
		case step[1] < 0 && x < 0:
			y, x = y-1, math.MaxInt
		case step[1] > 0 && x == len(lines[y]):
			y, x = y+1, 0
		}
		if y >= 0 && y < len(lines) {
			m.chosen = lines[y][min(x, len(lines[y])-1)].Name
		}
	}
	return moves
}

func find(lines [][]*roster.Node, name string) (y, x int) {
	for y, line := range lines {
		if x := slices.IndexFunc(line, func(n *roster.Node) bool { return n.Name == name }); x >= 0 {
			return y, x
		}
	}
	return -1, -1
}
