package page

import (
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Sheet collects a page's rows. While there is a search, it keeps only those that match.
type Sheet struct {
	width, height int
	search        string
	rows          []widget.Row
	// table, if it has rows, is the whole page.
	table widget.Rows
	brief func(term.Line, int) term.Line
}

// shorten gives nodes their short names, on a page that does.
func (s *Sheet) shorten(l term.Line) term.Line {
	if s.brief == nil {
		return l
	}
	return s.brief(l, s.width)
}

func (s *Sheet) matches(l term.Line) bool {
	return s.search == "" || strings.Contains(strings.ToLower(l.String()), strings.ToLower(s.search))
}

// hanging adds text that cannot be selected, a row for each line, so that it scrolls evenly.
func (s *Sheet) hanging(indent int, l term.Line) {
	if s.matches(l) {
		s.lines(s.shorten(l).Wrap(s.width, indent)...)
	}
}

func (s *Sheet) lines(all ...term.Line) {
	for _, l := range all {
		s.rows = append(s.rows, widget.Row{Lines: func(int, bool) []term.Line { return []term.Line{l} }})
	}
}

func (s *Sheet) Paragraph(l term.Line) { s.hanging(0, l) }

// Field adds a label and a value, which is never shortened.
func (s *Sheet) Field(width int, label string, value term.Line) {
	if l := append(term.Faint.Text("%-*s", width, label+" "), value...); s.matches(l) {
		s.lines(l.Wrap(s.width, width)...)
	}
}

func (s *Sheet) timedField(at time.Time, now time.Time, value term.Line) {
	value = s.shorten(value)
	if now.Sub(at).Abs() > 20*time.Hour {
		s.Field(16, at.Local().Format("Jan _2 15:04:05"), value)
	} else {
		s.Field(9, term.Clock(at), value)
	}
}

func (s *Sheet) Heading(format string, args ...any) {
	if s.search == "" && len(s.rows) > 0 {
		s.Paragraph(nil)
	}
	s.Paragraph(term.Bold.Text(format, args...))
}

// link adds a row that can be selected.
func (s *Sheet) link(r widget.Row, indent int, l term.Line) {
	if s.matches(l) {
		r.Lines = func(width int, _ bool) []term.Line { return s.shorten(l).Wrap(width, indent) }
		s.rows = append(s.rows, r)
	}
}

// links adds a row for each item that the fuzzy search finds. Their text is made only when shown.
func links[T any](s *Sheet, items []T, name func(T) string, each func(T) (widget.Row, func() term.Line), indent int) {
	for _, item := range widget.Search(s.search, items, name) {
		r, content := each(item)
		r.Lines = func(width int, _ bool) []term.Line { return s.shorten(content()).Wrap(width, indent) }
		s.rows = append(s.rows, r)
	}
}

// findings links to findings, under a heading if there are any.
func (s *Sheet) findings(heading string, all []*finding.Finding, about watch.Ref) {
	if len(all) > 0 {
		s.Heading("%s", heading)
	}
	for _, f := range all {
		l := term.SeverityStyle(f.Severity).Text("%s ", report.SeverityLabel(f.Severity))
		if f.Object != about {
			l = l.And(term.Bold, "%s  ", f.Object)
		}
		s.link(widget.Row{ID: f.ID, Object: f.Object, Finding: f}, 5, l.And(term.Normal, "%s", f.Summary))
	}
}

func (s *Sheet) events(f *frame.Frame, events []*watch.Event) {
	if len(events) > 0 {
		s.Heading("Events")
	}
	for _, e := range slices.Backward(events) {
		l := term.Normal.Text("%s: %s", e.Reason, e.Message)
		if e.Count > 1 {
			l = l.And(term.Faint, " (%d times)", e.Count)
		}
		s.timedField(e.Last, f.Now, l)
	}
}

func (s *Sheet) checks(g *finding.Finding) {
	if len(g.Checks) > 0 {
		s.Heading("What was checked")
	}
	for _, c := range g.Checks {
		s.Field(13, c.Name, term.Normal.Text("%s", c.Result))
	}
}

// sections adds the parts of a plan or a change.
func (s *Sheet) sections(sections []report.Section) {
	looks := map[report.SectionKind]term.Style{
		report.ContextName: term.Bold, report.Danger: term.Bad, report.Caution: term.Warn, report.Commands: term.Accent,
	}
	for _, section := range sections {
		look := looks[section.Kind]
		for i, content := range section.Lines {
			if section.Kind == report.Diff {
				look = diffStyle(content)
			}
			s.Field(9, words.Either(i == 0, section.Title, ""), look.Text("%s", content))
		}
	}
}

func diffStyle(line string) term.Style {
	return map[byte]term.Style{'+': term.Good, '-': term.Bad}[line[0]]
}
