package ui

import (
	"context"
	"io"
	"os"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/page"
	"kubevitals/ui/term"
	"kubevitals/watch"
)

// A host is the dashboard as pages see it. Its methods are documented at page.Host and page.PlanHost.
type host struct{ d *dashboard }

func (h host) Push(p *page.Page) { h.d.openPage(p) }
func (h host) Top() *page.Page   { return h.d.pages.top() }
func (h host) Pop()              { h.d.pages.pop() }

func (h host) Say(format string, args ...any) { h.d.notice.say(format, args...) }
func (h host) ShowNotice(l term.Line)         { h.d.notice.show(l) }
func (h host) Copy(lines ...string)           { copyLines(h.d, lines...) }

func (h host) Refresh() { h.d.requestFrame() }

func (h host) Post(f func()) { h.d.loop.post(f) }

// Async drops the work's result if the user has switched to another cluster meanwhile.
func (h host) Async(work func(context.Context) func()) { h.d.loop.async(h.d.contexts.visit, work) }

func (h host) LendTerminal(purpose string, run func(keyboard io.Reader, screen io.Writer)) {
	h.d.terminal.lend(func() string { return purpose }, func() { run(os.Stdin, os.Stderr) })
}

func (h host) IsNewestKey(key term.Key) bool {
	return h.d.terminal.screen.NewestKey.Load() == key.Event
}

func (h host) OpenPlan(subjects []watch.Ref, remedy string) { openPlan(h.d, subjects, remedy) }

func (h host) OpenPlanForOffer(offer finding.Offer) {
	if p := openEmptyPlan(h.d); p != nil {
		const chosen = 0 // There is only one remedy, of one offer.
		p.ShowOffers([][]finding.Offer{{offer}}, chosen)
	}
}

// StartWrite also unmarks the rows that the user had marked for this plan.
func (h host) StartWrite(p *page.Plan, isDrain bool, write func(context.Context) string) context.CancelFunc {
	h.d.marks.clear()
	return h.d.writes.start(&h.d.contexts, p, isDrain, write)
}
