package ui

import (
	"slices"
	"strings"

	"kubevitals/diagnose/remedy"
	"kubevitals/ui/report"
)

func (d *dashboard) showJournal() {
	entries, err := d.session.Fixer.Journal.Entries()
	d.push(&page{title: "Journal of changes", fixed: true, change: func() string { return d.current().selected().id }, build: func(f *frame, s *sheet) {
		if err != nil {
			s.para(text(bad, "%v", err))
		}
		if len(entries) == 0 {
			s.para(text(faint, "Nothing has been changed."))
		}
		for _, e := range entries {
			where := e.Cluster.Context + either(e.Cluster.ID != f.Server.ID, " (another cluster)", "")
			s.link(row{id: e.ID, command: strings.Join(e.Commands, "\n"), open: func() { d.showEntry(e) }}, 2,
				text(faint, "%s ", e.At.Local().Format("Jan _2 15:04")).and(bold, "%s", e.Title).and(normal, "  by %s on %s", e.User, where))
			s.hang(2, text(normal, "  %s", e.Status()))
		}
	}, footer: func() line {
		return slices.Concat(hint("enter", "the change "), hint("U", "undo it "), hint("C", "copy its commands "), hint("esc", "back"))
	}})
}

func (d *dashboard) showEntry(e *remedy.Entry) {
	d.push(&page{title: e.ID, fixed: true, change: func() string { return e.ID }, build: func(_ *frame, s *sheet) {
		s.para(text(bold, "%s", e.Title))
		s.para(text(normal, "%s", e.Status()))
		s.sections([]report.Section{{Title: "Change", Lines: e.Diff()}, {Title: "kubectl", Lines: e.Commands}})
	}})
}
