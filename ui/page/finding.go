package page

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Finding builds the page of one finding, and each add function writes one section of it onto the sheet. Here f is the
// frame and g is the finding. s.link adds a row that can be selected, and s.hanging adds plain text. The number that
// they take is the indent of wrapped lines.

// maxAffectedOnFinding bounds the workloads on a finding's page, to leave room for the cause on a small screen.
const maxAffectedOnFinding = 8

// Finding shows a finding's evidence, its other possible causes, its fixes and its effects.
func Finding(h Host, opened *finding.Finding) *Page {
	p := &Page{Title: opened.Rule + " on " + opened.Object.String(), Object: opened.Object, FindingID: opened.ID}
	p.Build = func(f *frame.Frame, s *Sheet) {
		g := f.SameEpisode(opened)
		if g == nil {
			s.Paragraph(term.Faint.Text("This is not happening at this moment."))
			return
		}
		addFindingSummary(s, f, g)
		if g.Active() && g.Object.Kind != watch.KindDaemonSet {
			addAffectedWorkloads(s, f, g.Nodes, maxAffectedOnFinding)
		}
		story := report.Story(append([]*finding.Finding{g}, f.Symptoms(g)...))
		if !g.Active() {
			addImpact(s, f, story)
		}
		if cause := f.Finding(g.Cause); cause != nil {
			s.findings("Cause", []*finding.Finding{cause}, g.Object)
		}
		addEvidence(s, f, g)
		s.contrast(g)
		s.checks(g)
		addAlternatives(s, h, f, g)
		addFixes(s, h, f, g)
		addChanges(s, f, "Changed just before", g.Changes)
		addChanges(s, f, "Done meanwhile", story.Actions(f.Diagnosis.View()))
		addAdvice(s, h, g)
		s.findings("Effects", effectsOf(f, g), g.Object)
	}
	return p
}

func addFindingSummary(s *Sheet, f *frame.Frame, g *finding.Finding) {
	label := severityLabel(g.Severity)
	when := fmt.Sprintf("%s, since %s", g.Confidence, term.Clock(g.Since))
	switch {
	case g.Remembered != nil:
		label = term.Warn.Text("PAST ")
		when = fmt.Sprintf("%s, %s, for %s; %s", g.Confidence, f.PastTimes(g), report.Lasted(g, f.Now), g.Remembered)
	case !g.End().IsZero():
		when += fmt.Sprintf("; it ended at %s, after %s", term.Clock(g.End()), report.Lasted(g, f.Now))
	}
	if !g.Active() && g.Remembered == nil {
		label = term.Good.Text("RESOLVED ")
	}
	s.hanging(severityWidth, label.And(term.Bold, "%s", g.Summary))
	s.hanging(severityWidth, term.Faint.Text("     %s", when))
	if g.Object.Kind != watch.KindCluster {
		s.link(widget.Row{ID: "object", Object: g.Object}, 0, term.Accent.Text("%s %s", g.Object.Kind, g.Object))
	}
}

func addEvidence(s *Sheet, f *frame.Frame, g *finding.Finding) {
	if len(g.Evidence) > 0 {
		s.Heading("Evidence")
	}
	for _, e := range g.Evidence {
		s.timedField(e.Time, f.Now, term.Normal.Text("%s", e.Text))
	}
}

func addAlternatives(s *Sheet, h Host, f *frame.Frame, g *finding.Finding) {
	if len(g.Alternatives) > 0 {
		s.Heading("Other causes that fit")
	}
	for _, a := range g.Alternatives {
		line := term.Normal.Text("%s", a.Cause).And(term.Faint, "; confirmed if %s", a.ConfirmedIf)
		if other := f.Finding(a.Finding); other != nil {
			s.link(widget.Row{ID: a.Finding, Object: other.Object, Finding: other}, 2, line)
		} else {
			s.hanging(2, line)
		}
		addCommand(s, h, a.Cause, a.Command)
	}
}

// addFixes lists the finding's own fixes. For a finding that has none, it gives the best fix in the finding's story.
func addFixes(s *Sheet, h Host, f *frame.Frame, g *finding.Finding) {
	if len(g.Fixes) == 0 {
		addBestFix(s, h, apply.BestForFinding(f.Diagnosis, g))
		return
	}
	if !g.Active() {
		return
	}
	s.Heading("Fixes, the best first")
	for _, o := range g.Fixes {
		row := widget.Row{ID: o.ID, Command: o.Command, Open: func() { h.OpenPlan([]watch.Ref{o.Subject}, o.ID) }}
		s.link(row, 2, term.Normal.Text("%s", o.Title).And(term.Faint, ": %s", o.Cost))
	}
}

func addBestFix(s *Sheet, h Host, fix apply.BestFix) {
	if fix.ID == "" {
		return
	}
	subjects := "all of them"
	if len(fix.Subjects) == 1 {
		subjects = fix.Subjects[0].String()
	}
	s.Heading("Fixes")
	row := widget.Row{ID: fix.ID, Open: func() { h.OpenPlan(fix.Subjects, fix.ID) }}
	s.link(row, 2, term.Normal.Text("%s, on %s", fix.ID, subjects))
}

func addChanges(s *Sheet, f *frame.Frame, heading string, changes []finding.Change) {
	if len(changes) > 0 {
		s.Heading("%s", heading)
	}
	for _, c := range changes {
		s.timedField(c.Time, f.Now, term.Normal.Text("%s", c))
	}
}

// addImpact says what a story that is over has cost the workloads, in the words of the report.
func addImpact(s *Sheet, f *frame.Frame, story report.Story) {
	impacts := story.Impacts(f.Now)
	if len(impacts) > 0 {
		s.Heading("Impact")
	}
	for _, impact := range facts.First(impacts, maxAffectedOnFinding) {
		s.hanging(2, term.Normal.Text("%s", impact))
	}
	if more := len(impacts) - maxAffectedOnFinding; more > 0 {
		s.Paragraph(term.Faint.Text("and %d more; R writes them all", more))
	}
}

func addAdvice(s *Sheet, h Host, g *finding.Finding) {
	if len(g.Advice) > 0 {
		s.Heading("Advice")
	}
	for _, a := range g.Advice {
		s.Paragraph(term.Normal.Text("%s", a.Text))
		addCommand(s, h, a.Text, a.Command)
	}
}

// addCommand adds a shell command that enter copies, unless the command is empty.
func addCommand(s *Sheet, h Host, rowID, command string) {
	if command != "" {
		row := widget.Row{ID: rowID, Command: command, Open: func() { h.Copy(command) }}
		s.link(row, 4, term.Accent.Text("  $ %s", command))
	}
}

// effectsOf lists a finding's symptoms, with the workloads that are down first.
func effectsOf(f *frame.Frame, g *finding.Finding) []*finding.Finding {
	effects := f.Symptoms(g)
	isDown := func(e *finding.Finding) bool { return e.Rule == report.ImpactRule && e.Severity == finding.Critical }
	slices.SortStableFunc(effects, func(a, b *finding.Finding) int { return words.CompareBool(isDown(b), isDown(a)) })
	return effects
}
