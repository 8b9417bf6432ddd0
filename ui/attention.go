package ui

import (
	"fmt"
	"time"

	"github.com/gdamore/tcell/v2"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/alert"
	"kubevitals/ui/frame"
	"kubevitals/ui/page"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// attention is what the dashboard has done to get the operator's.
type attention struct {
	title string
	rung  time.Time
	// seen holds the objects of the critical findings, and whether each has been on screen.
	seen    map[watch.Ref]bool
	session *session.Session
}

// quietAfterBell keeps an outage of many parts from ringing for each.
const quietAfterBell = 10 * time.Second

// ring tells the terminal of trouble that has just begun, or grown worse.
func (d *dashboard) ring(e alert.Event) {
	if d.hub.Settings.BellOff() || time.Since(d.attention.rung) < quietAfterBell || d.loans.Load() > 0 {
		return
	}
	d.attention.rung = time.Now()
	d.screen.Notify(fmt.Sprintf("%s: %s %s: %s", e.Context, report.SeverityLabel(e.Finding.Severity), e.Finding.Object,
		e.Finding.Summary))
}

// attend follows a new frame with the window's title, and sees that a new critical finding comes into view.
func (d *dashboard) attend() {
	f, a := d.frame, &d.attention
	if title := frame.TerminalTitle(f); title != a.title && d.screen != nil {
		a.title = title
		d.screen.SetTitle(title)
	}
	if _, loading := f.InState(watch.Loading); loading || !f.At.IsZero() || !f.Session.IsLive() {
		return
	}
	// What was there from the start is not new.
	opening, seen := a.session != f.Session, map[watch.Ref]bool{}
	for _, story := range f.Stories {
		if g := story[0]; g.Severity == finding.Critical {
			was, known := a.seen[g.Object]
			seen[g.Object] = was || opening
			// A cursor that rests on no trouble of the present has no claim to hold the pane.
			if on := d.panes[0].Selected().Finding; !known && (on == nil || !on.Active() || on.Severity == finding.Info) {
				d.panes[0].Pinned = false
			}
		}
	}
	a.seen, a.session = seen, f.Session
}

// unseen lists the critical findings that have yet to be on screen.
func (d *dashboard) unseen() (all []*finding.Finding) {
	if d.attention.session != d.frame.Session || !d.frame.At.IsZero() {
		return nil
	}
	for _, story := range d.frame.Stories {
		if seen, known := d.attention.seen[story[0].Object]; known && !seen && story[0].Severity == finding.Critical {
			all = append(all, story[0])
		}
	}
	return all
}

// drawUnseen comes last. It covers the last line above the footer, if a new critical finding has not been drawn.
func (d *dashboard) drawUnseen(screen tcell.Screen, y, width int) {
	findings := &d.panes[0]
	for _, g := range d.unseen() {
		onPage := d.Top() != nil && d.Top().Object == g.Object
		d.attention.seen[g.Object] = onPage || findings.IsOnScreen(g.ID)
	}
	if all := d.unseen(); len(all) > 0 {
		l := term.Alarm.Text(" NEW CRIT%s: press ! ", words.Either(len(all) > 1, fmt.Sprint(", 1 of ", len(all)), "")).
			And(term.Bad, " %s  %s", all[0].Object, all[0].Summary)
		l = d.frame.ShortenNames(l, width).Clip(width)
		l.And(term.Normal, "%*s", max(0, width-l.Width()), "").Draw(screen, 0, y, width, false)
	}
}

func (d *dashboard) noneUnseen() string {
	return unless(len(d.unseen()) > 0, "no new critical finding is out of view")
}

func (d *dashboard) openUnseen() {
	g := d.unseen()[0]
	d.attention.seen[g.Object] = true
	d.Push(page.Finding(d, g))
}
