package page

import (
	"kubevitals/diagnose/workload"
	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// maxAffected leaves room on a small screen for the cause.
const maxAffected = 8

// affected adds the workloads that have pods on those of the nodes that are silent, the worst first.
func (s *Sheet) affected(f *frame.Frame, nodes []string, most int) {
	losses := workload.LossesOn(f.Snapshot, nodes...)
	if len(losses) == 0 {
		return
	}
	attached := 0
	for _, name := range nodes {
		if n := f.Node(name); n != nil && n.Readiness() == watch.Unknown {
			attached += n.Node.Attached
		}
	}
	s.Heading("Affected: %s%s", words.Count(len(losses), "workload"),
		words.Either(attached > 0, "; "+words.Count(attached, "volume")+" still attached", ""))
	for _, l := range losses[:min(len(losses), most)] {
		s.hanging(2, term.Normal.Text("%s: ", workload.Name(l.Workload)).
			And(words.Either(l.Down(), term.Bad, term.Normal), "%s", l.Account(f.Snapshot)))
	}
	if more := len(losses) - most; more > 0 {
		s.Paragraph(term.Faint.Text("and %d more, which the node's page lists", more))
	}
}
