package page

import (
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose"
	"kubevitals/internal/words"
	"kubevitals/ui/internal/frame"
	"kubevitals/ui/internal/style"
	"kubevitals/ui/internal/widget"
	"kubevitals/ui/internal/wording"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// A Sheet collects a page's rows. While there is a search, it keeps only those that match.
type Sheet struct {
	width, height int
	search        string
	rows          []widget.Row
	// table, if it has rows, is the whole page.
	table widget.Rows
	brief func(style.Line, int) style.Line
}

// shorten gives nodes their short names, on a page that does.
func (s *Sheet) shorten(l style.Line) style.Line {
	if s.brief == nil {
		return l
	}
	return s.brief(l, s.width)
}

func (s *Sheet) matches(l style.Line) bool {
	return s.search == "" || strings.Contains(strings.ToLower(l.String()), strings.ToLower(s.search))
}

// Hang adds text that cannot be selected, a row for each line, so that it scrolls evenly.
func (s *Sheet) Hang(indent int, l style.Line) {
	if s.matches(l) {
		s.lines(s.shorten(l).Wrap(s.width, indent)...)
	}
}

func (s *Sheet) lines(all ...style.Line) {
	for _, l := range all {
		s.rows = append(s.rows, widget.Row{Lines: func(int, bool) []style.Line { return []style.Line{l} }})
	}
}

func (s *Sheet) Para(l style.Line) { s.Hang(0, l) }

// Pair adds a label and a value, which is never shortened.
func (s *Sheet) Pair(width int, label string, value style.Line) {
	if l := append(style.Faint.Text("%-*s", width, label+" "), value...); s.matches(l) {
		s.lines(l.Wrap(s.width, width)...)
	}
}

func (s *Sheet) timed(at time.Time, now time.Time, value style.Line) {
	value = s.shorten(value)
	if now.Sub(at).Abs() > 20*time.Hour {
		s.Pair(16, at.Local().Format("Jan _2 15:04:05"), value)
	} else {
		s.Pair(9, style.Clock(at), value)
	}
}

func (s *Sheet) Heading(format string, args ...any) {
	if s.search == "" && len(s.rows) > 0 {
		s.Para(nil)
	}
	s.Para(style.Bold.Text(format, args...))
}

// link adds a row that can be selected.
func (s *Sheet) link(r widget.Row, indent int, l style.Line) {
	if s.matches(l) {
		r.Lines = func(width int, _ bool) []style.Line { return s.shorten(l).Wrap(width, indent) }
		s.rows = append(s.rows, r)
	}
}

// links adds a row for each item that the fuzzy search finds. Their text is made only when shown.
func links[T any](s *Sheet, items []T, name func(T) string, each func(T) (widget.Row, func() style.Line), indent int) {
	for _, item := range widget.Search(s.search, items, name) {
		r, content := each(item)
		r.Lines = func(width int, _ bool) []style.Line { return s.shorten(content()).Wrap(width, indent) }
		s.rows = append(s.rows, r)
	}
}

// findings links to findings, under a heading if there are any.
func (s *Sheet) findings(heading string, all []*diagnose.Finding, about watch.Ref) {
	if len(all) > 0 {
		s.Heading("%s", heading)
	}
	for _, f := range all {
		l := style.OfSeverity(f.Severity).Text("%s ", report.Label(f.Severity))
		if f.Object != about {
			l = l.And(style.Bold, "%s  ", f.Object)
		}
		s.link(widget.Row{ID: f.ID, Object: f.Object, Finding: f}, 5, l.And(style.Normal, "%s", f.Summary))
	}
}

func (s *Sheet) events(f *frame.Frame, events []*watch.Event) {
	if len(events) > 0 {
		s.Heading("Events")
	}
	for _, e := range slices.Backward(events) {
		l := style.Normal.Text("%s: %s", e.Reason, e.Message)
		if e.Count > 1 {
			l = l.And(style.Faint, " (%d times)", e.Count)
		}
		s.timed(e.Last, f.Now, l)
	}
}

func (s *Sheet) checks(g *diagnose.Finding) {
	if len(g.Checks) > 0 {
		s.Heading("What was checked")
	}
	for _, c := range g.Checks {
		s.Pair(13, c.Name, style.Normal.Text("%s", c.Result))
	}
}

// Sections adds the parts of a plan or a change.
func (s *Sheet) Sections(sections []wording.Section) {
	looks := map[wording.Kind]style.Style{
		wording.Place: style.Bold, wording.Danger: style.Bad, wording.Caution: style.Warn, wording.Commands: style.Accent,
	}
	for _, section := range sections {
		look := looks[section.Kind]
		for i, content := range section.Lines {
			if section.Kind == wording.Diff {
				look = diffLook(content)
			}
			s.Pair(9, words.Either(i == 0, section.Title, ""), look.Text("%s", content))
		}
	}
}

func diffLook(line string) style.Style {
	return map[byte]style.Style{'+': style.Good, '-': style.Bad}[line[0]]
}
