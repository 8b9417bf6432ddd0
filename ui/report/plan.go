package report

import (
	"fmt"
	"io"

	"kubevitals/diagnose"
	"kubevitals/diagnose/remedy"
	"kubevitals/ui/internal/wording"
)

// A Section is a titled part of a preview.
type Section struct {
	Title string
	Lines []string
}

// Preview lays a plan out, what matters most first.
func Preview(p *remedy.Plan) (sections []Section) {
	for _, s := range wording.Plan(p) {
		sections = append(sections, Section{s.Title, s.Lines})
	}
	return sections
}

// Plan writes a preview, and the other remedies that would apply.
func Plan(w io.Writer, p *remedy.Plan, others []diagnose.Offer) {
	wording.Say(w, "%s (%s)", p.Title, p.Remedy)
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
			wording.Say(w, "  %-8s %s", s.Title, line)
			s.Title = ""
		}
	}
}

// Journal lists the changes that have been made.
func Journal(w io.Writer, entries []*remedy.Entry) {
	if len(entries) == 0 {
		wording.Say(w, "The journal is empty: nothing has been changed.")
	}
	for _, e := range entries {
		wording.Say(w, "%s  %s  %s on %s", e.ID, wording.Stamp(e.At), e.User, e.Cluster.Context)
		wording.Say(w, "    %s", e.Title)
		wording.Say(w, "    %s", e.Status())
		wording.Say(w, "    %s", wording.Changed(e))
	}
}
