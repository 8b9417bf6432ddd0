// Package page holds the pages that cover the panes, such as a finding's evidence, a node, a log or a fix's plan.
//
// A function such as [Node] or [Finding] returns a [Page]. The page's Build function writes a frame onto a [Sheet],
// which wraps the text into rows and applies the page's search. A page may also take keys and have its own footer.
//
// Pages only draw. They fetch what a frame lacks through package session, and ask the dashboard for everything else
// through [Host].
package page

import (
	"context"
	"io"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
)

// A Host is what a page may ask of the dashboard.
type Host interface {
	// Push opens a page on top of the present one.
	Push(*Page)
	// Say shows a notice above the footer until the next key.
	Say(format string, args ...any)
	// Copy sends lines to the clipboard.
	Copy(lines ...string)
	// OpenPlan shows the plan of the named remedy, and offers the other remedies that all the subjects have.
	OpenPlan(subjects []watch.Ref, remedy string)
	// OpenPlanForOffer shows the plan of one offer alone.
	OpenPlanForOffer(finding.Offer)
	// Async runs work on another goroutine, and then runs the function that work returns on the event goroutine.
	Async(work func(context.Context) (useResult func()))
	// Refresh has the page on top built again.
	Refresh()
	// LendTerminal gives the terminal to run, and tells the user the purpose. It blocks, so call it from Async's work.
	LendTerminal(purpose string, run func(keyboard io.Reader, screen io.Writer))
}

// A Page covers the panes until esc is pressed.
type Page struct {
	widget.List
	Title string
	// Build writes the page's content.
	Build func(*frame.Frame, *Sheet)

	// Object and FindingID are what keys act on here.
	Object    watch.Ref
	FindingID string
	// ActsOnRows is for a page about no single object. On such a page, keys act on the selected row.
	ActsOnRows bool
	// Static is for a plan or a document. It is not built again for each frame, and its node names are not shortened.
	Static bool
	// IsPicker makes the page open with a search, in which enter takes the selected row.
	IsPicker bool

	// The functions of this group are all optional.

	// HandleKey gets each key before the dashboard does, and reports whether it took the key.
	HandleKey func(key, previous term.Key) bool
	// Footer replaces the usual footer, and Hints adds the page's own keys to the usual footer.
	Footer func() term.Line
	Hints  func() []term.Line
	// MatchingObjects lists what the search admits, where that is not simply the objects of the rows.
	MatchingObjects func() []watch.Ref
	// UndoTarget returns the ID of the change in the undo log that U undoes here.
	UndoTarget func() string
	OnClose    func()
	// afterLayout is called once, after the next layout.
	afterLayout func()

	Search string
	// NeedsRebuild asks for the page to be built again before it is next drawn.
	NeedsRebuild bool
	// builtWidth and builtHeight are the size for which the page was last built.
	builtWidth, builtHeight int
}

// Layout builds the page again if it is stale, or its size has changed.
func (p *Page) Layout(f *frame.Frame, width, height int) {
	if !p.NeedsRebuild && p.builtWidth == width && p.builtHeight == height {
		return
	}
	s := &Sheet{width: max(1, width-widget.Gutter), height: height, search: p.Search}
	if !p.Static {
		s.shortenNames = f.ShortenNames
	}
	p.Build(f, s)
	p.NeedsRebuild = false
	p.builtWidth = width
	p.builtHeight = height
	p.Width = width
	p.SetRows(s.content())
	if callback := p.afterLayout; callback != nil {
		p.afterLayout = nil
		callback()
	}
}

// cycle moves an index by step within a list of that length, and wraps around at both ends.
func cycle(index, step, length int) int { return (index + step + length) % length }

// tabStep is 1 for tab, and -1 for shift-tab.
func tabStep(key string) int {
	if key == "shift-tab" {
		return -1
	}
	return 1
}
