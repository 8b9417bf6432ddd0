package ui

import (
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// A sheet collects a page's rows. While there is a search, it keeps only those that match.
type sheet struct {
	width  int
	search string
	rows   []row
}

func (s *sheet) matches(l line) bool {
	return s.search == "" || strings.Contains(strings.ToLower(l.String()), strings.ToLower(s.search))
}

// hang adds text that cannot be selected, a row for each line, so that it scrolls evenly.
func (s *sheet) hang(indent int, l line) {
	if s.matches(l) {
		for _, part := range l.wrap(s.width, indent) {
			s.rows = append(s.rows, row{lines: func(int, bool) []line { return []line{part} }})
		}
	}
}

func (s *sheet) para(l line) { s.hang(0, l) }

func (s *sheet) pair(width int, label string, value line) {
	s.hang(width, append(text(faint, "%-*s", width, label+" "), value...))
}

func (s *sheet) timed(at time.Time, now time.Time, value line) {
	if now.Sub(at).Abs() > 20*time.Hour {
		s.pair(16, at.Local().Format("Jan _2 15:04:05"), value)
	} else {
		s.pair(9, clock(at), value)
	}
}

func (s *sheet) heading(format string, args ...any) {
	if s.search == "" && len(s.rows) > 0 {
		s.para(nil)
	}
	s.para(text(bold, format, args...))
}

// link adds a row that can be selected.
func (s *sheet) link(r row, indent int, l line) {
	if s.matches(l) {
		r.lines = func(width int, _ bool) []line { return l.wrap(width, indent) }
		s.rows = append(s.rows, r)
	}
}

// links adds a row for each item that the fuzzy search finds. Their text is made only when shown.
func links[T any](s *sheet, items []T, name func(T) string, each func(T) (row, func() line), indent int) {
	for _, item := range search(s.search, items, name) {
		r, content := each(item)
		r.lines = func(width int, _ bool) []line { return content().wrap(width, indent) }
		s.rows = append(s.rows, r)
	}
}

// findings links to findings, under a heading if there are any.
func (s *sheet) findings(heading string, all []*diagnose.Finding, about watch.Ref) {
	if len(all) > 0 {
		s.heading("%s", heading)
	}
	for _, f := range all {
		l := text(severityStyle(f.Severity), "%s ", report.Label(f.Severity))
		if f.Object != about {
			l = l.and(bold, "%s  ", f.Object)
		}
		s.link(row{id: f.ID, object: f.Object, finding: f}, 5, l.and(normal, "%s", f.Summary))
	}
}

func (s *sheet) events(f *frame, events []*watch.Event) {
	if len(events) > 0 {
		s.heading("Events")
	}
	for _, e := range slices.Backward(events) {
		l := text(normal, "%s: %s", e.Reason, e.Message)
		if e.Count > 1 {
			l = l.and(faint, " (%d times)", e.Count)
		}
		s.timed(e.Last, f.Now, l)
	}
}

func (s *sheet) checks(g *diagnose.Finding) {
	if len(g.Checks) > 0 {
		s.heading("What was checked")
	}
	for _, c := range g.Checks {
		s.pair(13, c.Name, text(normal, "%s", c.Result))
	}
}
