package page

import (
	"slices"
	"strings"

	"kubevitals/diagnose/remedy"
	"kubevitals/internal/words"
	"kubevitals/ui/internal/frame"
	"kubevitals/ui/internal/style"
	"kubevitals/ui/internal/widget"
	"kubevitals/ui/internal/wording"
)

// Journal lists the changes that have been made.
func Journal(h Host, journal *remedy.Journal) *Page {
	entries, err := journal.Entries()
	p := &Page{Title: "Journal of changes", Fixed: true, Build: func(f *frame.Frame, s *Sheet) {
		if err != nil {
			s.Para(style.Bad.Text("%v", err))
		}
		if len(entries) == 0 {
			s.Para(style.Faint.Text("Nothing has been changed."))
		}
		for _, e := range entries {
			where := e.Cluster.Context + words.Either(e.Cluster.ID != f.Server.ID, " (another cluster)", "")
			s.link(widget.Row{ID: e.ID, Command: strings.Join(e.Commands, "\n"), Open: func() { h.Push(entryPage(e)) }}, 2,
				style.Faint.Text("%s ", e.At.Local().Format("Jan _2 15:04")).And(style.Bold, "%s", e.Title).
					And(style.Normal, "  by %s on %s", e.User, where))
			s.Hang(2, style.Normal.Text("  %s", e.Status()))
			s.Hang(2, style.Faint.Text("  %s", words.Clip(wording.Changed(e), 400)))
		}
	}, Footer: func() style.Line {
		return slices.Concat(style.Hint("enter", "the change "), style.Hint("U", "undo it "),
			style.Hint("C", "copy its commands "), style.Hint("esc", "back"))
	}}
	p.Change = func() string { return p.Selected().ID }
	return p
}

func entryPage(e *remedy.Entry) *Page {
	return &Page{Title: e.ID, Fixed: true, Change: func() string { return e.ID }, Build: func(_ *frame.Frame, s *Sheet) {
		s.Para(style.Bold.Text("%s", e.Title))
		s.Para(style.Normal.Text("%s", e.Status()))
		s.Sections(wording.Change(e))
	}}
}
