package page

import (
	"slices"

	"kubevitals/diagnose/upgrade"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Upgrade shows how far each pool's upgrade or replacement has come, and what holds it.
func Upgrade() *Page {
	return &Page{Title: "Upgrade", ActsOnRows: true, Build: func(f *frame.Frame, s *Sheet) {
		v := f.Diagnosis.View()
		if len(f.Upgrades) == 0 {
			s.Paragraph(term.Faint.Text("In each pool the nodes have the same software, and none is being replaced."))
		}
		var held []string
		for _, p := range f.Upgrades {
			addPool(s, f, p)
			for _, hold := range p.Stuck {
				held = append(held, hold.Node.Name)
			}
		}
		heading := "Nodes that an autoscaler will not remove"
		for n := range f.Registered() {
			if why := upgrade.WhyKept(v, n); why != "" && !slices.Contains(held, n.Name) {
				if heading != "" {
					s.Heading("%s", heading)
					heading = ""
				}
				addPoolNode(s, n, term.Normal.Text("%s", why))
			}
		}
	}}
}

func addPool(s *Sheet, f *frame.Frame, p *upgrade.Pool) {
	s.Heading("%s: %s", p.Name, words.Either(p.To == "", "its nodes are being replaced", p.From+" to "+p.To))
	line := frame.UpgradeLine(p)
	if p.Gone > 0 {
		line = line.And(term.Faint, "; %d removed", p.Gone)
	}
	s.Paragraph(line)
	if pace := frame.UpgradePace(p, f.Now); pace != "" {
		s.Paragraph(term.Faint.Text("%s", pace))
	}
	for _, hold := range p.Holds {
		s.hanging(2, term.Warn.Text("%s", hold))
	}
	for _, hold := range p.Stuck {
		addPoolNode(s, hold.Node, term.Warn.Text("stuck: %s", hold.Why))
	}
	for _, n := range p.Draining {
		state := term.Accent.Text("cordoned")
		if progress, draining := f.DrainProgress(n.Name); draining && progress.Done() {
			state = term.Accent.Text("drained, and not yet replaced")
		} else if draining {
			state = term.Accent.Text("draining: %s", progress.CountText()).And(term.Faint, "  %s", progress.WaitsFor())
		}
		addPoolNode(s, n, state)
	}
	for _, n := range p.Joining {
		addPoolNode(s, n, term.Normal.Text("new, and %s for %s", n.Readiness(), words.Duration(f.Now.Sub(n.Since()))))
	}
	const maxOld = 5
	for _, n := range p.Old[:min(len(p.Old), maxOld)] {
		addPoolNode(s, n, term.Faint.Text("old"))
	}
	if more := len(p.Old) - maxOld; more > 0 {
		s.Paragraph(term.Faint.Text("  and %d more old", more))
	}
}

func addPoolNode(s *Sheet, n *watch.NodeRecord, state term.Line) {
	const indent = 4
	line := append(term.Bold.Text("  %s  ", n.Name), state...)
	s.link(widget.Row{ID: n.Name, Object: watch.NodeRef(n.Name)}, indent, line)
}
