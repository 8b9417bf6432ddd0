package page

import (
	"time"

	"kubevitals/diagnose/past"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Past lists the incidents from before we came, and what is known of that time. If a moment is given, the incidents
// that went on then come first.
func Past(moment time.Time) *Page {
	return &Page{Title: "Before you came", ActsOnRows: true, Build: func(f *frame.Frame, s *Sheet) {
		if f.Before == nil {
			s.Paragraph(term.Faint.Text("%s", words.Either(f.Covers().WatchedOverTime,
				"Nothing so far: the present loads first.", "This dump does not show a past.")))
			return
		}
		if !moment.IsZero() {
			addIncidentsAt(s, f, moment)
		}
		reach := words.Duration(f.Before.Length())
		s.Heading("%s in the %s before %s", words.Count(len(f.Before.Incidents), "incident"), reach, term.Clock(f.Before.To))
		for _, incident := range f.Before.Incidents {
			addIncident(s, f, incident, "")
		}
		if f.Session.LookingBack() {
			s.Paragraph(term.Faint.Text("Still asking Prometheus and the nodes' journals."))
		}
		s.Heading("How this is known")
		s.hanging(2, term.Faint.Text("None of it was seen. l on an incident reads its journal, and + looks further back."))
		for _, line := range report.PastSources(f.Diagnosis) {
			s.hanging(2, term.Faint.Text("- %s", line))
		}
	}}
}

func addIncidentsAt(s *Sheet, f *frame.Frame, moment time.Time) {
	s.Heading("At %s, of which there is no recording", moment.Local().Format(time.DateTime))
	theMinute := watch.Span{From: moment, To: moment.Add(time.Minute)}
	found := false
	for _, incident := range f.Before.Incidents {
		if incident.Span().Overlaps(theMinute) {
			addIncident(s, f, incident, "at/")
			found = true
		}
	}
	switch {
	case found:
	case moment.Before(f.Before.From):
		s.Paragraph(term.Warn.Text("Nothing is known of that time%s.", words.Either(f.Session.LookingBack(), ", so far", "")))
	default:
		s.Paragraph(term.Normal.Text("No incident is remembered."))
	}
}

// addIncident adds a row that opens the incident's cause. The prefix keeps the IDs of two rows for one incident apart.
func addIncident(s *Sheet, f *frame.Frame, incident past.Incident, idPrefix string) {
	const indent = 2
	root := incident.Root()
	s.lazyLink(widget.Row{ID: idPrefix + root.ID, Object: root.Object, Finding: root}, indent, func() term.Line {
		return f.PastLine(root).And(term.Faint, " (%s)", root.Remembered)
	})
}
