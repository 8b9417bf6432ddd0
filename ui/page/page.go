// Package page holds the pages that cover the panes, a file for each.
package page

import (
	"context"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Host is what a page may ask of the dashboard.
type Host interface {
	Push(*Page)
	Say(format string, args ...any)
	Copy(lines ...string)
	// OpenPlan opens the remedies that all the subjects have, at the one named.
	OpenPlan(subjects []watch.Ref, remedy string)
	// OpenPlanForOffer opens that one alone.
	OpenPlanForOffer(finding.Offer)
	// Async runs work elsewhere, and then what it returns on the event goroutine.
	Async(work func(context.Context) func())
	// LendTerminal gives run the terminal, for that purpose. It waits, so it is for the work of Async.
	LendTerminal(purpose string, run func())
}

// A Page covers the panes, until esc.
type Page struct {
	widget.List
	Title string
	Build func(*frame.Frame, *Sheet)
	// Object and finding are what keys act on here.
	Object    watch.Ref
	FindingID string
	// ActsOnRows is for a page about nothing in particular, on which keys act on the selected row.
	ActsOnRows bool
	// Static pages are not built again for every frame.
	Static bool
	// IsPicker pages open with a search, whose enter takes the choice.
	IsPicker bool
	// HandleKey, if set, gets keys first and reports whether it took one.
	HandleKey func(this, before term.Key) bool
	Footer    func() term.Line
	// Hints, if set, adds the page's own to the usual footer.
	Hints func() []term.Line
	// MatchingObjects, if set, lists what the search admits, where that is not simply its rows' objects.
	MatchingObjects func() []watch.Ref
	// UndoTarget, if set, names the journal entry that U undoes here.
	UndoTarget func() string
	OnClose    func()

	// afterLayout, if set, is called once, after the next layout.
	afterLayout func()

	Search string
	Stale  bool
	built  [2]int // at this width and height
}

// Layout builds the page again if it is stale, or the size is new.
func (p *Page) Layout(f *frame.Frame, width, height int) {
	if !p.Stale && p.built == [2]int{width, height} {
		return
	}
	s := &Sheet{width: max(1, width-widget.Gutter), height: height, search: p.Search}
	if !p.Static { // those show a plan or a document, word for word
		s.brief = f.ShortenNames
	}
	p.Build(f, s)
	if len(s.rows)+s.table.Count == 0 && p.Search != "" {
		s.rows = []widget.Row{widget.MessageRow(term.Faint.Text("nothing matches /%s", p.Search))}
	}
	p.Stale, p.built, p.Width = false, [2]int{width, height}, width
	p.SetRows(words.Either(s.table.Count > 0, s.table, widget.RowsOf(s.rows)))
	if then := p.afterLayout; then != nil {
		p.afterLayout = nil
		then()
	}
}
