package page

import (
	"cmp"
	"strings"
	"time"

	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// Status shows the state of each source, and the limits of the history.
func Status() *Page {
	return &Page{Title: "Status", Build: func(f *frame.Frame, s *Sheet) {
		s.Field(12, "Context", term.Normal.Text("%s %s", f.Session.Title, f.Server.Version))
		s.Field(12, "Grace", term.Normal.Text("%s (%s)", words.Duration(f.Grace.Period), f.Grace.Source))
		s.Heading("Streams")
		for _, stream := range watch.Streams() {
			status := f.Streams[stream]
			l := words.Either(status.State == watch.Live || status.State == watch.Unserved, term.Good, term.Warn).
				Text("%s", status.Why())
			if status.Namespace != "" {
				l = l.And(term.Warn, ", in %s only: you may not read all namespaces", status.Namespace)
			}
			s.Field(12, strings.Replace(string(stream), string(watch.CSRs), "CSRs", 1), l)
		}
		if dump := f.Server.Dump; dump != nil {
			s.Heading("This dump")
			for _, caveat := range dump.Caveats {
				s.hanging(4, term.Normal.Text("  %s", caveat))
			}
		}
		s.Heading("History")
		s.Paragraph(term.Normal.Text("Since %s. Limits: %s.", f.Began.Local().Format(time.DateTime), watch.Limits()))
		if f.HistoryErr != nil {
			s.Paragraph(term.Warn.Text("It is kept only in memory: %v", f.HistoryErr))
		}
		for _, gap := range f.Gaps {
			s.timedField(gap.From, f.Now,
				term.Normal.Text("nothing seen for %s", words.Duration(cmp.Or(gap.To, f.Now).Sub(gap.From))))
		}
		for _, note := range f.Session.DamageNotes() {
			s.Paragraph(term.Warn.Text("%s", note))
		}
		s.Heading("Optional sources: each only adds evidence")
		for _, from := range source.All() {
			if status := from.Status(f.Snapshot); from.Optional() {
				look := words.Either(status.State == watch.Live, term.Good, term.Faint)
				s.Field(20, string(from.Name), look.Text("%s", status.Why()).And(term.Faint, "; it tells %s", from.Adds))
			}
		}
	}}
}
