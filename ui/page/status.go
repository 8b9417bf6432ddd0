package page

import (
	"cmp"
	"time"

	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

const statusLabelWidth = 12

// Status shows the state of each source, and the limits of the history.
func Status() *Page {
	return &Page{Title: "Status", Build: func(f *frame.Frame, s *Sheet) {
		s.Field(statusLabelWidth, "Context", term.Normal.Text("%s %s", f.Session.Title, f.Server.Version))
		s.Field(statusLabelWidth, "Grace", term.Normal.Text("%s (%s)", words.Duration(f.Grace.Period), f.Grace.Source))
		addStreams(s, f)
		if dump := f.Server.Dump; dump != nil {
			s.Heading("This dump")
			for _, caveat := range dump.Caveats {
				s.hanging(4, term.Normal.Text("  %s", caveat))
			}
		}
		addHistoryLimits(s, f)
		addOptionalSources(s, f)
	}}
}

func addStreams(s *Sheet, f *frame.Frame) {
	s.Heading("Streams")
	for _, stream := range watch.Streams() {
		status := f.Streams[stream]
		style := term.Warn
		// Unserved means that this server has no such resource, which is no fault.
		if status.State == watch.Live || status.State == watch.Unserved {
			style = term.Good
		}
		line := style.Text("%s", status.Why())
		if status.Namespace != "" {
			line = line.And(term.Warn, ", in %s only: you may not read all namespaces", status.Namespace)
		}
		s.Field(statusLabelWidth, frame.StreamName(stream), line)
	}
}

func addHistoryLimits(s *Sheet, f *frame.Frame) {
	s.Heading("History")
	s.Paragraph(term.Normal.Text("Since %s. Limits: %s.", f.Began.Local().Format(time.DateTime), watch.DescribeLimits()))
	if f.HistoryErr != nil {
		s.Paragraph(term.Warn.Text("It is kept only in memory: %v", f.HistoryErr))
	}
	for _, gap := range f.Gaps {
		lasted := cmp.Or(gap.To, f.Now).Sub(gap.From)
		s.timedField(gap.From, f.Now, term.Normal.Text("nothing seen for %s", words.Duration(lasted)))
	}
	for _, note := range f.Session.DamageNotes() {
		s.Paragraph(term.Warn.Text("%s", note))
	}
}

func addOptionalSources(s *Sheet, f *frame.Frame) {
	s.Heading("Optional sources: each only adds evidence")
	for _, src := range source.All() {
		if src.Optional() {
			addOptionalSource(s, src.Name, src.Status(f.Snapshot), src.Purpose)
		}
	}
	for _, witness := range []struct {
		stream  watch.Stream
		purpose string
	}{
		{watch.PrometheusStream, "the past, disks that fill up, and nodes' load"},
		{watch.ExporterStream, "whether a machine is up, and its load, without nodes/proxy"},
	} {
		if state := f.Optional[witness.stream]; state != nil {
			addOptionalSource(s, witness.stream, state.Status, witness.purpose)
		}
	}
}

func addOptionalSource(s *Sheet, name watch.Stream, status watch.Status, purpose string) {
	const labelWidth = 20
	style := term.Faint
	if status.State == watch.Live {
		style = term.Good
	}
	s.Field(labelWidth, string(name), style.Text("%s", status.Why()).And(term.Faint, "; it tells %s", purpose))
}
