package ui

import (
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/alert"
	"kubevitals/ui/frame"
	"kubevitals/ui/page"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
)

// attention makes sure that the operator learns of new trouble. It rings the bell, and it shows a banner for each new
// critical finding until that finding has been on screen.
type attention struct {
	lastBell time.Time
	// seen has an entry for the object of each critical finding, which is true once that finding has been on screen.
	// session is the cluster that seen is for.
	seen map[watch.Ref]bool
	// problems holds the IDs of the last frame's problems.
	problems map[string]bool
	session  *session.Session
}

// quietAfterBell keeps an outage of many parts from ringing for each part.
const quietAfterBell = 10 * time.Second

// ring tells the terminal of trouble that has just begun, or grown worse.
func (a *attention) ring(t *terminal, e alert.Event) {
	if time.Since(a.lastBell) < quietAfterBell || t.isLent() {
		return
	}
	a.lastBell = time.Now()
	g := e.Finding
	t.screen.Notify(fmt.Sprintf("%s: %s %s: %s", e.Context, report.SeverityLabel(g.Severity), g.Object, g.Summary))
}

// idleAfter is how long after the last key the cursor may be moved to a new problem.
const idleAfter = 15 * time.Second

// update notes the findings of a new frame, whose rows the pane has. For a new critical one, it lets the pane scroll
// back to the top, unless the cursor there is on a present problem. An idle cursor goes to any new problem.
func (a *attention) update(f *frame.Frame, panes *paneGrid, isIdle bool) {
	findings := panes.findings()
	_, loading := f.InState(watch.Loading)
	if loading || f.InPast() || !f.Session.IsLive() {
		return
	}
	justOpened := a.session != f.Session // What was there from the start is not new.
	seen := map[watch.Ref]bool{}
	for _, story := range f.Stories {
		g := story.Root()
		if g.Severity != finding.Critical {
			continue
		}
		wasSeen, known := a.seen[g.Object]
		seen[g.Object] = wasSeen || justOpened
		if !known && !isActiveProblem(findings.Selected().Finding) {
			findings.Pinned = false // A list that is not pinned keeps its cursor on the first row.
			findings.SetRows(findings.Rows)
		}
	}
	problems := map[string]bool{}
	for _, story := range slices.Backward(f.Stories) { // The worst comes last, and so gets the cursor.
		if g := story.Root(); g.Severity != finding.Info {
			problems[g.ID] = true
			if isIdle && !justOpened && !a.problems[g.ID] && findings.Select(g.ID) {
				panes.focus = findingsPane
			}
		}
	}
	a.problems = problems
	a.seen = seen
	a.session = f.Session
}

func isActiveProblem(g *finding.Finding) bool {
	return g != nil && g.Active() && g.Severity != finding.Info
}

// unseen lists the critical findings that have yet to be on screen.
func (a *attention) unseen(f *frame.Frame) []*finding.Finding {
	if a.session != f.Session || f.InPast() {
		return nil
	}
	var unseen []*finding.Finding
	for _, story := range f.Stories {
		g := story.Root()
		seen, known := a.seen[g.Object]
		if known && !seen && g.Severity == finding.Critical {
			unseen = append(unseen, g)
		}
	}
	return unseen
}

// noteDrawn counts a finding as seen if its row has just been drawn, or its object's page is on top. top may be nil.
func (a *attention) noteDrawn(f *frame.Frame, top *page.Page, findings *widget.List) {
	for _, g := range a.unseen(f) {
		onPage := top != nil && top.Object == g.Object
		a.seen[g.Object] = onPage || findings.IsOnScreen(g.ID)
	}
}

// banner is a line of the full width about the first unseen finding. It is nil if all have been seen.
func (a *attention) banner(f *frame.Frame, width int) term.Line {
	unseen := a.unseen(f)
	if len(unseen) == 0 {
		return nil
	}
	count := ""
	if len(unseen) > 1 {
		count = fmt.Sprint(", 1 of ", len(unseen))
	}
	line := term.Alarm.Text(" NEW CRIT%s: press ! ", count).And(term.Bad, " %s  %s", unseen[0].Object, unseen[0].Summary)
	line = f.ShortenNames(line, width).Clip(width)
	return line.And(term.Normal, "%*s", max(0, width-line.Width()), "")
}

// whyNoUnseen and openUnseen are the key "!", which opens the finding that the banner names.
func whyNoUnseen(d *dashboard) string {
	if len(d.attention.unseen(d.frame)) == 0 {
		return "no new critical finding is out of view"
	}
	return ""
}

func openUnseen(d *dashboard) {
	g := d.attention.unseen(d.frame)[0]
	d.attention.seen[g.Object] = true
	d.openPage(page.Finding(host{d}, g))
}
