package page

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Finding shows its evidence, its other possible causes, and its fixes.
func Finding(h Host, g *finding.Finding) *Page {
	return &Page{Title: g.Rule + " on " + g.Object.String(), Object: g.Object, FindingID: g.ID,
		Build: func(f *frame.Frame, s *Sheet) {
			now := f.SameEpisode(g)
			if now == nil {
				s.Paragraph(term.Faint.Text("This is not happening at this moment."))
				return
			}
			findingSheet(h, f, s, now)
		}}
}

func findingSheet(h Host, f *frame.Frame, s *Sheet, g *finding.Finding) {
	label := term.SeverityStyle(g.Severity).Text("%s ", report.SeverityLabel(g.Severity))
	s.hanging(5, words.Either(g.Active(), label, term.Good.Text("RESOLVED ")).And(term.Bold, "%s", g.Summary))
	when := fmt.Sprintf("%s, since %s", g.Confidence, term.Clock(g.Since))
	if !g.Active() {
		when += "; it ended at " + term.Clock(g.Until)
	}
	s.Paragraph(term.Faint.Text("     %s", when))
	if object := g.Object; object.Kind != watch.KindCluster {
		s.link(widget.Row{ID: "object", Object: object}, 0, term.Accent.Text("%s %s", object.Kind, object))
	}
	if g.Active() && g.Object.Kind != watch.KindDaemonSet {
		s.affected(f, g.Nodes, maxAffected)
	}
	if cause := f.Finding(g.Cause); cause != nil {
		s.findings("Cause", []*finding.Finding{cause}, g.Object)
	}
	if len(g.Evidence) > 0 {
		s.Heading("Evidence")
	}
	for _, e := range g.Evidence {
		s.timedField(e.Time, f.Now, term.Normal.Text("%s", e.Text))
	}
	s.checks(g)
	alternatives(h, f, s, g)

	if len(g.Remedies) > 0 && g.Active() {
		s.Heading("Fixes, the best first")
		for _, o := range g.Remedies {
			s.link(widget.Row{ID: o.ID, Command: o.Command, Open: func() {
				h.OpenPlan([]watch.Ref{o.Subject}, o.ID)
			}}, 2, term.Normal.Text("%s", o.Title).And(term.Faint, ": %s", o.Cost))
		}
	}
	if fix := apply.BestForFinding(f.Diagnosis, g); len(g.Remedies) == 0 && fix.Remedy != "" {
		s.Heading("Fixes")
		s.link(widget.Row{ID: fix.Remedy, Open: func() {
			h.OpenPlan(fix.Subjects, fix.Remedy)
		}}, 2, term.Normal.Text("%s, on %s", fix.Remedy,
			words.Either(len(fix.Subjects) > 1, "all of them", fix.Subjects[0].String())))
	}
	if len(g.Changes) > 0 {
		s.Heading("Changed just before")
	}
	for _, c := range g.Changes {
		s.timedField(c.Time, f.Now, term.Normal.Text("%s", c))
	}
	if len(g.Advice) > 0 {
		s.Heading("Advice")
	}
	for _, a := range g.Advice {
		s.Paragraph(term.Normal.Text("%s", a.Text))
		if a.Command != "" {
			s.link(widget.Row{ID: a.Text, Command: a.Command, Open: func() { h.Copy(a.Command) }}, 4,
				term.Accent.Text("  $ %s", a.Command))
		}
	}
	s.findings("Effects", effects(f, g), g.Object)
}

// effects has the workloads that are down first. An ended finding keeps those that it had.
func effects(f *frame.Frame, g *finding.Finding) (all []*finding.Finding) {
	var gather func(cause *finding.Finding)
	gather = func(cause *finding.Finding) {
		for _, e := range f.Ended {
			if e.Cause == cause.ID && e.Since.Before(g.Until) && e.Until.After(g.Since) && !slices.Contains(all, e) {
				all = append(all, e)
				gather(e)
			}
		}
	}
	if g.Active() {
		all = slices.Clone(f.Symptoms(g))
	} else {
		gather(g)
	}
	down := func(e *finding.Finding) int {
		return words.Bit(e.Rule == report.ImpactRule && e.Severity == finding.Critical)
	}
	slices.SortStableFunc(all, func(a, b *finding.Finding) int { return down(b) - down(a) })
	return all
}

func alternatives(h Host, f *frame.Frame, s *Sheet, g *finding.Finding) {
	if len(g.Alternatives) > 0 {
		s.Heading("Other causes that fit")
	}
	for _, a := range g.Alternatives {
		l := term.Normal.Text("%s", a.Cause).And(term.Faint, "; confirmed if %s", a.Settle)
		if other := f.Finding(a.Finding); other != nil {
			s.link(widget.Row{ID: a.Finding, Object: other.Object, Finding: other}, 2, l)
		} else {
			s.hanging(2, l)
		}
		if a.Command != "" {
			s.link(widget.Row{ID: a.Cause, Command: a.Command, Open: func() { h.Copy(a.Command) }}, 4,
				term.Accent.Text("  $ %s", a.Command))
		}
	}
}
