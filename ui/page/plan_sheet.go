package page

import (
	"slices"

	"kubevitals/diagnose/fixes"
	"kubevitals/ui/report"
	"kubevitals/ui/term"
	"kubevitals/watch/words"
)

func (x *Plan) write(s *Sheet) {
	switch {
	case x.outcome != nil:
		s.Paragraph(words.Either(x.outcome.Verified, term.Good, term.Bad).Text("%s", x.outcome.Text))
		if x.outcome.Undoable && x.plan.Remedy == fixes.DeleteNode {
			s.Paragraph(term.Normal.Text("Next: if the machine registers again without its labels or taints, " +
				"Findings shows a BACK row, and f there restores them."))
		}
		s.Paragraph(nil)
	case x.cancel != nil:
		s.Paragraph(term.Warn.Text("%s", x.progress.Text))
		s.Paragraph(nil)
	}
	switch {
	case x.err != nil:
		s.Paragraph(term.Bad.Text("No plan: %s", words.Mask(x.err.Error())))
	case x.plan == nil:
		s.Paragraph(term.Faint.Text("Reading the objects."))
	default:
		s.Paragraph(term.Bold.Text("%s", x.plan.Title).And(term.Faint, " (%s)", x.plan.Remedy))
		s.sections(report.PlanSections(x.plan))
	}
	if len(x.choices) < 2 || x.cancel != nil {
		return
	}
	s.Heading("The fixes, best first; tab moves through them")
	for i, c := range x.choices {
		s.hanging(4, words.Either(i == x.chosen, term.Bold, term.Normal).
			Text("%s %s", words.Either(i == x.chosen, "*", " "), c[0].ID).And(term.Faint, ": %s", c[0].Cost))
	}
}

func (x *Plan) hints() term.Line {
	var next term.Line
	if len(x.choices) > 1 {
		next = term.Hint("tab", "next fix ")
	}
	switch {
	case x.outcome != nil && x.outcome.Undoable:
		return slices.Concat(term.Hint("esc", "back "), term.Hint("U", "undo "), term.Hint("J", "journal"))
	case x.outcome != nil:
		return slices.Concat(term.Hint("esc", "back "), term.Hint("J", "journal"))
	case x.progress.Written:
		return term.Hint("esc", "back; the result will show on this line")
	case x.cancel != nil:
		return term.Hint("esc", "stop")
	case x.locked():
		return slices.Concat(term.Bad.Text(" Type %q to unlock y: ", x.plan.Short).And(term.Bold, "%s_ ", x.typed), next,
			term.Hint("esc", "cancel"))
	case x.plan == nil || x.plan.Blocked != "":
		return append(next, term.Hint("esc", "back")...)
	}
	if len(x.plan.Drains) > 1 && !x.plan.Forecast.Paced() {
		next = slices.Concat(term.Hint("a", words.Either(x.plan.AtOnce, "one at a time ", "all at once ")), next)
	}
	return slices.Concat(term.Hint("y", "apply "), next, term.Hint("C", "copy kubectl "), term.Hint("esc", "cancel"))
}
