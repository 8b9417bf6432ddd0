package header

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/drain"
	"kubevitals/internal/words"
	"kubevitals/ui/internal/frame"
	"kubevitals/ui/internal/style"
)

// drains gives a line to each drain of ours that runs, and one to all of others'.
func drains(f *frame.Frame) (lines []style.Line) {
	for _, d := range f.Ours {
		if d.Outcome != nil {
			continue
		}
		p, _ := f.Drain(d.Drains[d.Turn])
		switch {
		case !d.InTurns() && len(d.Drains) > 1:
			lines = append(lines, style.Accent.Text(" Draining %d nodes at once: ", len(d.Drains)).
				And(style.Normal, "%s", d.Progress.Text))
		case len(d.Drains) > 1:
			lines = append(lines, progress(f, fmt.Sprintf("Draining %d of %d,", d.Turn+1, len(d.Drains)), p))
		default:
			lines = append(lines, progress(f, "Draining", p))
		}
	}
	others := slices.DeleteFunc(f.OthersDrains(), func(p drain.Progress) bool { return p.Done() || !p.Moving() })
	switch len(others) {
	case 0:
	case 1:
		lines = append(lines, progress(f, "Drain begun elsewhere,", others[0]))
	default:
		lines = append(lines, progress(f, fmt.Sprintf("%d drains begun elsewhere;", len(others)), others[0]))
	}
	return lines
}

func progress(f *frame.Frame, lead string, p drain.Progress) style.Line {
	l := style.Accent.Text(" %s %s: ", lead, words.Telling(p.Node, f.NodeNames())).And(style.Normal, "%s", p.Count())
	if waits := p.Waits(); waits != "" {
		l = l.And(style.Normal, "; %s", waits)
	}
	return l
}
