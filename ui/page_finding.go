package ui

import (
	"fmt"

	"kubevitals/diagnose"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

func (d *dashboard) showFinding(g *diagnose.Finding) {
	d.push(&page{title: g.Rule + " on " + g.Object.String(), object: g.Object, finding: g.ID, build: func(f *frame, s *sheet) {
		now := f.Finding(g.ID)
		if now == nil {
			s.para(text(faint, "This does not hold at this moment."))
			return
		}
		d.findingSheet(f, s, now)
	}})
}

func (d *dashboard) findingSheet(f *frame, s *sheet, g *diagnose.Finding) {
	s.hang(5, text(severityStyle(g.Severity), "%s ", report.Label(g.Severity)).and(bold, "%s", g.Summary))
	when := fmt.Sprintf("%s, since %s", g.Confidence, clock(g.Since))
	if !g.Active() {
		when += "; it ended at " + clock(g.Until)
	}
	s.para(text(faint, "     %s", when))
	if object := g.Object; object.Kind != watch.KindCluster {
		s.link(row{id: "object", object: object}, 0, text(accent, "%s %s", object.Kind, object))
	}
	if cause := f.Finding(g.Cause); cause != nil {
		s.findings("Cause", []*diagnose.Finding{cause}, g.Object)
	}
	s.heading("Evidence")
	for _, e := range g.Evidence {
		s.timed(e.Time, f.Now, text(normal, "%s", e.Text))
	}
	s.checks(g)

	if len(g.Remedies) > 0 && g.Active() {
		s.heading("Fixes, the best first")
		for _, o := range g.Remedies {
			s.link(row{id: o.ID, command: o.Command, open: func() { d.preview([]watch.Ref{o.Subject}, o.ID) }}, 2, text(normal, "%s", o.Title).and(faint, ": %s", o.Cost))
		}
	}
	if subjects, best := f.cure(g); len(g.Remedies) == 0 && best != "" {
		s.heading("Fixes")
		s.link(row{id: best, open: func() { d.preview(subjects, best) }}, 2, text(normal, "%s, on %s", best, either(len(subjects) > 1, "all of them", subjects[0].String())))
	}
	if len(g.Advice) > 0 {
		s.heading("Advice")
	}
	for _, a := range g.Advice {
		s.para(text(normal, "%s", a.Text))
		if a.Command != "" {
			s.link(row{id: a.Text, command: a.Command, open: func() { d.copy(a.Command) }}, 4, text(accent, "  $ %s", a.Command))
		}
	}
	s.findings("Effects", f.symptoms(g), g.Object)
}

// symptoms lists all that follows from g.
func (f *frame) symptoms(g *diagnose.Finding) (all []*diagnose.Finding) {
	under := map[string]bool{g.ID: true}
	for _, other := range f.Findings {
		if under[other.Cause] {
			under[other.ID], all = true, append(all, other)
		}
	}
	return all
}
