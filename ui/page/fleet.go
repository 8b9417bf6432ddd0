package page

import (
	"maps"
	"slices"

	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Fleet starts watching the contexts, and gives each a line.
func Fleet(hub *session.Hub, contexts []string, choose func(string)) *Page {
	sessions, titles, errs := map[string]*session.Session{}, map[string]string{}, map[string]error{}
	for _, name := range contexts {
		titles[name] = name
		if sessions[name], errs[name] = hub.Open(name); errs[name] == nil {
			titles[name] = sessions[name].Title
		}
	}
	short := words.NewNameSet(slices.Collect(maps.Values(titles)))
	return &Page{Title: "Fleet", Build: func(_ *frame.Frame, s *Sheet) {
		width := short.Width(s.width * 2 / 5)
		for _, name := range contexts {
			s.link(widget.Row{ID: name, Open: func() { choose(name) }}, width+1,
				append(term.Bold.Text("%s ", term.Pad(short.Fit(titles[name], s.width*2/5), width)),
					summarize(sessions[name], errs[name])...))
		}
	}}
}

func summarize(s *session.Session, err error) term.Line {
	if err != nil {
		return term.Bad.Text("unusable: %v", err)
	}
	d := s.Latest()
	for _, stream := range session.EssentialStreams {
		switch status := d.Streams[stream]; status.State {
		case watch.Failed, watch.Stale:
			return term.Bad.Text("unreachable: %s", status.Reason)
		case watch.Loading:
			return term.Faint.Text("%s", status.Why())
		}
	}
	ready, all := d.ReadyNodes()
	l := term.Normal.Text("nodes %d/%d  ", ready, all)
	findings, _ := s.VisibleFindings(d.Findings, "")
	if problems := report.CountProblems(report.Stories(findings)); problems > 0 {
		worst := findings[0]
		return l.And(term.SeverityStyle(worst.Severity), "%s ", report.SeverityLabel(worst.Severity)).
			And(term.Normal, "%s: %s", worst.Object, worst.Summary).
			And(term.Faint, " (%s)", words.Count(problems, "problem"))
	}
	if i := slices.IndexFunc(session.EssentialStreams, func(stream watch.Stream) bool { return !d.Has(stream) }); i >= 0 {
		return l.And(term.Warn, "blind to %s", session.EssentialStreams[i])
	}
	return l.And(term.Good, "all is well")
}
