package page

import (
	"slices"
	"strings"

	"kubevitals/diagnose/apply"
	"kubevitals/ui/frame"
	"kubevitals/ui/report"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch/words"
)

// UndoLog lists the changes that have been made.
func UndoLog(h Host, journal *apply.Journal) *Page {
	entries, err := journal.Entries()
	p := &Page{Title: "Journal of changes", Static: true, Build: func(f *frame.Frame, s *Sheet) {
		if err != nil {
			s.Paragraph(term.Bad.Text("%v", err))
		}
		if len(entries) == 0 {
			s.Paragraph(term.Faint.Text("Nothing has been changed."))
		}
		for _, e := range entries {
			where := e.Cluster.Context + words.Either(e.Cluster.ID != f.Server.ID, " (another cluster)", "")
			s.link(widget.Row{ID: e.ID, Command: strings.Join(e.Commands, "\n"), Open: func() { h.Push(entryPage(e)) }}, 2,
				term.Faint.Text("%s ", e.At.Local().Format("Jan _2 15:04")).And(term.Bold, "%s", e.Title).
					And(term.Normal, "  by %s on %s", e.User, where))
			s.hanging(2, term.Normal.Text("  %s", e.Status()))
			s.hanging(2, term.Faint.Text("  %s", words.Clip(report.ChangedObjects(e), 400)))
		}
	}, Footer: func() term.Line {
		return slices.Concat(term.Hint("enter", "the change "), term.Hint("U", "undo it "),
			term.Hint("C", "copy its commands "), term.Hint("esc", "back"))
	}}
	p.UndoTarget = func() string { return p.Selected().ID }
	return p
}

func entryPage(e *apply.Entry) *Page {
	return &Page{Title: e.ID, Static: true, UndoTarget: func() string { return e.ID }, Build: func(_ *frame.Frame, s *Sheet) {
		s.Paragraph(term.Bold.Text("%s", e.Title))
		s.Paragraph(term.Normal.Text("%s", e.Status()))
		s.sections(report.ChangeSections(e))
	}}
}
