package page

import (
	"cmp"
	"slices"
	"strings"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/watch/words"
)

// A spacing is one way to lay the map out.
type spacing struct {
	// name is the room for a node's name beside its cell, and gap follows each.
	name, gap int
	// timeline is the room for its timeline, after the name.
	timeline int
	// airy puts a line between groups. Beside puts a group's label left of its cells.
	airy, beside bool
}

// spacings go from the roomiest to the tightest.
var spacings = []spacing{
	{name: 16, timeline: 36, gap: 4, airy: true}, {name: 16, timeline: 18, gap: 3, airy: true},
	{name: 30, gap: 2, airy: true}, {name: 16, gap: 2, airy: true}, {name: 9, gap: 1, airy: true},
	{gap: 1, airy: true}, {gap: 1}, {airy: true}, {}, {beside: true},
}

// labelWidth is that of a label beside its cells.
const labelWidth = 14

func (sp spacing) perLine(width int) int {
	each := 1 + sp.name + words.Bit(sp.name > 0) + sp.timeline + words.Bit(sp.timeline > 0) + sp.gap
	return max(1, (width-words.Bit(sp.beside)*(labelWidth+1)+sp.gap)/each)
}

func (sp spacing) height(groups []roster.Group[*roster.Node], width int) (lines int) {
	for _, g := range groups {
		lines += (len(g.Rows)+sp.perLine(width)-1)/sp.perLine(width) + words.Bit(!sp.beside) + words.Bit(sp.airy)
	}
	return lines + words.Bit(sp.airy)
}

// draw takes the roomiest spacing that fits, or else the one that scrolls least.
func (m *nodeMap) draw(
	groups []roster.Group[*roster.Node], cell func(*roster.Node) term.Span, count func([]*roster.Node) term.Line,
	f *frame.Frame, width, height int,
) (lines []term.Line) {
	total := 0
	for _, g := range groups {
		total += len(g.Rows)
	}
	usable := slices.DeleteFunc(slices.Clone(spacings), func(sp spacing) bool {
		return sp.name > 0 && total*sp.name > 2*width*height // before the work of shortening every name
	})
	for i, sp := range usable {
		if sp.name > 0 {
			usable[i].name = f.NodeNameSet.Width(sp.name)
		}
	}
	sp := slices.MinFunc(usable, func(a, b spacing) int {
		return max(height, a.height(groups, width)) - max(height, b.height(groups, width))
	})
	var labels []string
	for _, g := range groups {
		labels = append(labels, g.Label)
	}
	places := words.NewNameSet(labels)
	m.grid = nil
	add := func(l term.Line, nodes []*roster.Node) { lines, m.grid = append(lines, l), append(m.grid, nodes) }
	for _, g := range groups {
		if sp.airy {
			add(nil, nil)
		}
		label := places.Fit(g.Label, labelWidth)
		if !sp.beside {
			add(append(term.Bold.Text("%s  ", g.Label), count(g.Rows)...).Clip(width), nil)
		}
		for nodes := range slices.Chunk(g.Rows, sp.perLine(width)) {
			var l term.Line
			if sp.beside {
				l, label = term.Bold.Text("%s ", term.Pad(label, labelWidth)), ""
			}
			for _, n := range nodes {
				c := cell(n)
				if l = append(l, c); sp.name > 0 {
					look := cmp.Or(map[term.Style]term.Style{term.Good: term.Faint, term.Alarm: term.Bad}[c.Style], c.Style)
					l = l.And(look, " %s", term.Pad(f.NodeNameSet.Fit(n.Name, sp.name), sp.name))
				}
				if sp.timeline > 0 {
					l = append(l.And(term.Normal, " "), f.Timeline(sp.timeline, n.NodeRecord)...)
				}
				l = append(l, term.Span{Text: strings.Repeat(" ", sp.gap)})
			}
			add(l, nodes)
		}
	}
	if sp.airy {
		add(nil, nil)
	}
	return lines
}

// window keeps the chosen node in view.
func (m *nodeMap) window(lines []term.Line, height int) []term.Line {
	height = max(1, height)
	y, _ := find(m.grid, m.chosen)
	m.top = max(0, min(max(m.top, y-height+1), y-1, len(lines)-height))
	return lines[m.top:min(len(lines), m.top+height)]
}
