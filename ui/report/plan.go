package report

import (
	"fmt"
	"io"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
)

// A Section is a titled part of a preview.
type Section struct {
	Title string
	Lines []string
}

// Preview lays a plan out, what matters most first.
func Preview(p *apply.Plan) (sections []Section) {
	for _, s := range PlanSections(p) {
		sections = append(sections, Section{s.Title, s.Lines})
	}
	return sections
}

// Plan writes a preview, and the other remedies that would apply.
func Plan(w io.Writer, p *apply.Plan, others []finding.Offer) {
	Say(w, "%s (%s)", p.Title, p.Remedy)
	sections := Preview(p)
	for i, o := range others {
		if i == 0 {
			sections = append(sections, Section{Title: "Others"})
		}
		last := &sections[len(sections)-1]
		last.Lines = append(last.Lines, fmt.Sprintf("--remedy %s: %s", o.ID, o.Cost))
	}
	for _, s := range sections {
		for _, line := range s.Lines {
			Say(w, "  %-8s %s", s.Title, line)
			s.Title = ""
		}
	}
}

// Journal lists the changes that have been made.
func Journal(w io.Writer, entries []*apply.Entry) {
	if len(entries) == 0 {
		Say(w, "The journal is empty: nothing has been changed.")
	}
	for _, e := range entries {
		Say(w, "%s  %s  %s on %s", e.ID, Stamp(e.At), e.User, e.Cluster.Context)
		Say(w, "    %s", e.Title)
		Say(w, "    %s", e.Status())
		Say(w, "    %s", Changed(e))
	}
}
