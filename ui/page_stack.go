package ui

import (
	"slices"

	"github.com/gdamore/tcell/v2"

	"kubevitals/ui/frame"
	"kubevitals/ui/page"
)

// A pageStack holds the open pages. Only the top page is on screen.
type pageStack struct {
	pages []*page.Page
	// height is the number of lines that a page has below its title.
	height int
}

// top returns the page on screen, or nil if the panes are showing.
func (s *pageStack) top() *page.Page {
	if len(s.pages) == 0 {
		return nil
	}
	return s.pages[len(s.pages)-1]
}

func (s *pageStack) isEmpty() bool { return len(s.pages) == 0 }

func (s *pageStack) push(p *page.Page) {
	if covered := s.top(); covered != nil {
		covered.DropRows() // They hold a whole diagnosis, and are built again when the page is uncovered.
	}
	p.NeedsRebuild = true
	s.pages = append(s.pages, p)
}

// pop closes the top page.
func (s *pageStack) pop() {
	closed := s.top()
	s.pages = slices.Delete(s.pages, len(s.pages)-1, len(s.pages)) // Unlike a reslice, this lets the page be freed.
	if closed.OnClose != nil {
		closed.OnClose()
	}
	if uncovered := s.top(); uncovered != nil {
		uncovered.NeedsRebuild = true
	}
}

func (s *pageStack) popAll() {
	for !s.isEmpty() {
		s.pop()
	}
}

// layOutTop brings the top page's rows up to date.
func (s *pageStack) layOutTop(f *frame.Frame, width int) { s.top().Layout(f, width, s.height) }

func (s *pageStack) drawTop(screen tcell.Screen, c drawContext, a area) {
	s.layOutTop(c.frame, a.width)
	p := s.top()
	const focused = true
	drawList(screen, c, &p.List, p.Title, a, focused)
}
