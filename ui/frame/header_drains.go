package frame

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/drain"
	"kubevitals/ui/term"
	"kubevitals/watch/words"
)

// drains gives a line to each drain of ours that runs, and one to all of others'.
func drains(f *Frame) (lines []term.Line) {
	for _, d := range f.OwnDrains {
		if d.Outcome != nil {
			continue
		}
		p, _ := f.DrainProgress(d.Drains[d.Turn])
		switch {
		case !d.InTurns() && len(d.Drains) > 1:
			lines = append(lines, term.Accent.Text(" Draining %d nodes at once: ", len(d.Drains)).
				And(term.Normal, "%s", d.Progress.Text))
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

func progress(f *Frame, lead string, p drain.Progress) term.Line {
	l := term.Accent.Text(" %s %s: ", lead, words.Telling(p.Node, f.NodeNames())).And(term.Normal, "%s", p.Count())
	if waits := p.Waits(); waits != "" {
		l = l.And(term.Normal, "; %s", waits)
	}
	return l
}
