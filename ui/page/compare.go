package page

import (
	"cmp"
	"slices"

	"kubevitals/diagnose/contrast"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A comparePage is the state of the page that Compare returns.
type comparePage struct {
	Page
	// others are the nodes that tab moves through. They are chosen once, so that the page stays put.
	others []string
	shown  int
}

// Compare sets a node beside a healthy sibling, or beside the given nodes, and shows only what differs.
func Compare(node watch.Ref, others []string) *Page {
	p := &comparePage{others: others}
	p.Page = Page{
		Title: "Compare " + node.Name, Object: node, Build: p.build, HandleKey: p.handleKey,
		Hints: func() []term.Line { return []term.Line{term.Hint("tab", "another node")} },
	}
	return &p.Page
}

func (p *comparePage) handleKey(key, _ term.Key) bool {
	if (key.Name != "tab" && key.Name != "shift-tab") || len(p.others) == 0 {
		return false
	}
	p.shown = cycle(p.shown, tabStep(key.Name), len(p.others))
	p.NeedsRebuild = true
	return true
}

func (p *comparePage) build(f *frame.Frame, s *Sheet) {
	v := f.Diagnosis.View()
	own := v.RegisteredNode(p.Object.Name)
	if own != nil && p.others == nil {
		for _, sibling := range contrast.Siblings(v, own) {
			p.others = append(p.others, sibling.Name)
		}
	}
	if len(p.others) == 0 {
		s.Paragraph(term.Normal.Text("Its pool has no other healthy node. Mark one with space, and press = on this one."))
		return
	}
	other := v.RegisteredNode(p.others[p.shown])
	if own == nil || other == nil {
		s.Paragraph(term.Faint.Text("One of the two nodes is gone."))
		return
	}
	mismatches, alike := contrast.OfPair(v, own, other)
	if len(mismatches) == 0 {
		s.Paragraph(term.Good.Text("It is like %s in all %d things compared. x compares the machines themselves.",
			other.Name, alike))
		return
	}
	const minValueWidth = 18 // A node's name must fit too.
	nameWidth, valueWidth := 0, minValueWidth
	for _, m := range mismatches {
		nameWidth = max(nameWidth, len(m.Name)+2)
		valueWidth = max(valueWidth, len(m.Own)+1, len(m.Other)+1)
	}
	nameWidth = min(nameWidth, max(s.width*2/5, s.width-2*valueWidth))
	width := min((s.width-nameWidth)/2, 60)
	widths := []int{nameWidth, width, width}
	s.columns(widths, nil, term.Bold.Text("%s", f.NodeNameSet.Fit(own.Name, width-1)),
		term.Bold.Text("%s", f.NodeNameSet.Fit(other.Name, width-1)))
	for _, m := range mismatches {
		s.columns(widths, term.Faint.Text("%s", m.Name), term.Warn.Text("%s", cmp.Or(m.Own, "-")),
			term.Normal.Text("%s", cmp.Or(m.Other, "-")))
	}
	s.blankLine()
	s.Paragraph(term.Faint.Text("They differ in %s, and agree in %d. x compares the machines themselves.",
		words.Count(len(mismatches), "thing"), alike))
}

// columns adds texts side by side, each wrapped to its width.
func (s *Sheet) columns(widths []int, texts ...term.Line) {
	if !s.matches(slices.Concat(texts...)) {
		return
	}
	var lines []term.Line
	left := 0
	for i, text := range texts {
		for row, part := range text.Wrap(max(2, widths[i]-1), 1) {
			if row == len(lines) {
				lines = append(lines, nil)
			}
			lines[row] = append(lines[row].And(term.Normal, "%*s", max(0, left-lines[row].Width()), ""), part...)
		}
		left += widths[i]
	}
	s.lines(lines...)
}
