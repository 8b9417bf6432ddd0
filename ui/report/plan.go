package report

import (
	"fmt"
	"io"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
)

// WritePlan writes a preview, and the other remedies that would apply.
func WritePlan(w io.Writer, p *apply.Plan, others []finding.Offer) {
	PrintLine(w, "%s (%s)", p.Title, p.Remedy)
	sections := PlanSections(p)
	for i, o := range others {
		if i == 0 {
			sections = append(sections, Section{Title: "Others"})
		}
		last := &sections[len(sections)-1]
		last.Lines = append(last.Lines, fmt.Sprintf("--remedy %s: %s", o.ID, o.Cost))
	}
	for _, s := range sections {
		for _, line := range s.Lines {
			PrintLine(w, "  %-8s %s", s.Title, line)
			s.Title = ""
		}
	}
}

// WriteUndoLog lists the changes that have been made.
func WriteUndoLog(w io.Writer, entries []*apply.Entry) {
	if len(entries) == 0 {
		PrintLine(w, "The journal is empty: nothing has been changed.")
	}
	for _, e := range entries {
		PrintLine(w, "%s  %s  %s on %s", e.ID, FormatTime(e.At), e.User, e.Cluster.Context)
		PrintLine(w, "    %s", e.Title)
		PrintLine(w, "    %s", e.Status())
		PrintLine(w, "    %s", ChangedObjects(e))
	}
}
