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
)

// A Sheet collects a page's rows. Each method adds some. While there is a search, only text that matches is added.
type Sheet struct {
	width, height int
	search        string
	// searchHint is advice for a search that finds nothing.
	searchHint string
	rows       []widget.Row
	// table, if it has any rows, is the whole page.
	table widget.Rows
	// shortenNames is nil on a page that shows names in full.
	shortenNames func(l term.Line, width int) term.Line
}

// content returns all that has been added.
func (s *Sheet) content() widget.Rows {
	if s.table.Count > 0 {
		return s.table
	}
	if len(s.rows) == 0 && s.search != "" {
		message := term.Faint.Text("nothing matches /%s", s.search)
		if s.searchHint != "" {
			message = message.And(term.Faint, ". %s", s.searchHint)
		}
		return widget.RowsOf([]widget.Row{widget.MessageRow(message)})
	}
	return widget.RowsOf(s.rows)
}

// shorten gives nodes their short names, unless the page shows names in full.
func (s *Sheet) shorten(l term.Line) term.Line {
	if s.shortenNames == nil {
		return l
	}
	return s.shortenNames(l, s.width)
}

func (s *Sheet) matches(l term.Line) bool { return s.search == "" || s.matchesText(l.String()) }

func (s *Sheet) matchesText(text string) bool {
	return s.search == "" || strings.Contains(strings.ToLower(text), strings.ToLower(s.search))
}

// lines adds lines as they are, whatever the search. Each is a row of its own, so that text scrolls evenly.
func (s *Sheet) lines(all ...term.Line) {
	for _, l := range all {
		s.rows = append(s.rows, widget.Row{Lines: func(int, bool) []term.Line { return []term.Line{l} }})
	}
}

// Paragraph adds wrapped text that cannot be selected.
func (s *Sheet) Paragraph(l term.Line) { s.hanging(0, l) }

// hanging is Paragraph with an indent for the lines after the first.
func (s *Sheet) hanging(indent int, l term.Line) {
	if s.matches(l) {
		s.lines(s.shorten(l).Wrap(s.width, indent)...)
	}
}

func (s *Sheet) blankLine() { s.Paragraph(nil) }

// Heading adds a heading, with a blank line above it.
func (s *Sheet) Heading(format string, args ...any) {
	if len(s.rows) > 0 {
		s.blankLine()
	}
	s.Paragraph(term.Bold.Text(format, args...))
}

// Field adds a label in a column of that width, and a value beside it. Names in the value are not shortened.
func (s *Sheet) Field(labelWidth int, label string, value term.Line) {
	l := append(term.Faint.Text("%-*s", labelWidth, label+" "), value...)
	if s.matches(l) {
		s.lines(l.Wrap(s.width, labelWidth)...)
	}
}

const (
	// clockWidth is the width of a time of day and the space after it.
	clockWidth = len(time.TimeOnly) + 1
	// maxUndatedAge is how far from now a time may be, and still be shown without its date.
	maxUndatedAge = 20 * time.Hour
)

// timedField adds a field whose label is a time.
func (s *Sheet) timedField(at, now time.Time, value term.Line) {
	label := formatMoment(at, now)
	s.Field(max(clockWidth, len(label)+1), label, s.shorten(value))
}

// formatMoment gives the time of day, and the date too if that is not near.
func formatMoment(at, now time.Time) string {
	if !at.IsZero() && now.Sub(at).Abs() > maxUndatedAge {
		return at.Local().Format(time.Stamp)
	}
	return term.Clock(at)
}

// link adds a row that can be selected. The indent is for the lines after the first.
func (s *Sheet) link(row widget.Row, indent int, l term.Line) {
	if s.matches(l) {
		s.lazyLink(row, indent, func() term.Line { return l })
	}
}

// lazyLink is link for long lists. The row's text is made only when it is shown, so the caller does the searching.
func (s *Sheet) lazyLink(row widget.Row, indent int, text func() term.Line) {
	row.Lines = func(width int, _ bool) []term.Line { return s.shorten(text()).Wrap(width, indent) }
	s.rows = append(s.rows, row)
}

// severityWidth is the width of a label such as "CRIT ".
const severityWidth = 5

func severityLabel(s finding.Severity) term.Line {
	return term.SeverityStyle(s).Text("%s ", report.SeverityLabel(s))
}

// findings adds a heading and a link for each finding. It does not name the object that the page is about.
func (s *Sheet) findings(heading string, all []*finding.Finding, pageObject watch.Ref) {
	if len(all) > 0 {
		s.Heading("%s", heading)
	}
	for _, g := range all {
		l := severityLabel(g.Severity)
		if g.Object != pageObject {
			l = l.And(term.Bold, "%s  ", g.Object)
		}
		s.link(widget.Row{ID: g.ID, Object: g.Object, Finding: g}, severityWidth, l.And(term.Normal, "%s", g.Summary))
	}
}

// events adds an object's events, the latest first.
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

// checks adds what was checked on the way to a finding.
func (s *Sheet) checks(g *finding.Finding) {
	const labelWidth = 13
	if len(g.Checks) > 0 {
		s.Heading("What was checked")
	}
	for _, c := range g.Checks {
		s.Field(labelWidth, c.Name, term.Normal.Text("%s", c.Result))
	}
}

// contrast adds what was ruled out as the cause of a finding, and how its node differs from healthy ones.
func (s *Sheet) contrast(g *finding.Finding) {
	if len(g.RuledOut) > 0 {
		s.Heading("Ruled out")
	}
	for _, r := range g.RuledOut {
		s.Paragraph(term.Normal.Text("%s", r))
	}
	if len(g.Differences) > 0 {
		s.Heading("Unlike its healthy siblings")
	}
	for _, d := range g.Differences {
		s.Paragraph(term.Normal.Text("%s", d))
	}
}

// sections adds the parts of a plan, or of a change in the undo log.
func (s *Sheet) sections(sections []report.Section) {
	const labelWidth = 9
	for _, section := range sections {
		title := section.Title
		for _, line := range section.Lines {
			s.Field(labelWidth, title, sectionStyle(section.Kind, line).Text("%s", line))
			title = "" // Only a section's first line has the title.
		}
	}
}

func sectionStyle(kind report.SectionKind, line string) term.Style {
	switch kind {
	case report.ContextName:
		return term.Bold
	case report.Danger:
		return term.Bad
	case report.Caution:
		return term.Warn
	case report.Commands:
		return term.Accent
	case report.Diff:
		return diffStyle(line)
	}
	return term.Normal
}

func diffStyle(line string) term.Style {
	switch {
	case strings.HasPrefix(line, "+"):
		return term.Good
	case strings.HasPrefix(line, "-"):
		return term.Bad
	}
	return term.Normal
}
