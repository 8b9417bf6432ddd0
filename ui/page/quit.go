package page

import (
	"cmp"
	"slices"

	"kubevitals/diagnose/workload"
	"kubevitals/ui/frame"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Quit asks before drains are cut short, and says what that would leave.
func Quit(draining func() []*session.Session, quit func()) *Page {
	p := &Page{Title: "Quit?", Build: func(_ *frame.Frame, s *Sheet) {
		sessions := draining()
		if len(sessions) == 0 {
			s.Paragraph(term.Good.Text("No drain has pods left to evict."))
		}
		for _, in := range sessions {
			for _, d := range slices.DeleteFunc(in.Drains(), func(d session.Drain) bool { return !d.Evicting() }) {
				s.Heading("A drain is running on %s. Quitting stops it, and leaves:", in.Title)
				leftBehind(s, in.Latest().Snapshot, d)
			}
		}
		s.Paragraph(nil)
		s.Paragraph(term.Normal.Text("Every node stays cordoned. Drain the rest again later, or uncordon them all " +
			"with the undo command that is printed on quitting."))
	}, Footer: func() term.Line {
		return slices.Concat(term.Hint("y", "stop it and quit "), term.Hint("esc", "stay"))
	}}
	p.HandleKey = func(key, _ term.Key) bool {
		if key.Name == "y" || key.Name == "ctrl-c" {
			quit()
		}
		return !slices.Contains([]string{"esc", "up", "down", "pgup", "pgdn"}, key.Name)
	}
	return p
}

func leftBehind(s *Sheet, now *watch.Snapshot, d session.Drain) {
	for i, node := range d.Drains {
		staying := 0
		for _, p := range workload.On(cmp.Or(now.Node(node), &watch.NodeRecord{})) {
			staying += words.Bit(!p.Deleting)
		}
		state := "drained"
		if staying > 0 {
			state = words.Either(d.Queued(i), "not begun", "half drained") + ", with " + words.Count(staying, "pod")
		}
		s.hanging(4, term.Bold.Text("  %s  ", node).And(term.Normal, "%s", state))
	}
}
