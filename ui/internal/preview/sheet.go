package preview

import (
	"slices"

	"kubevitals/diagnose"
	"kubevitals/internal/words"
	"kubevitals/ui/internal/page"
	"kubevitals/ui/internal/style"
	"kubevitals/ui/internal/wording"
)

func (x *Fix) write(s *page.Sheet) {
	switch {
	case x.outcome != nil:
		s.Para(words.Either(x.outcome.Verified, style.Good, style.Bad).Text("%s", x.outcome.Text))
		if x.outcome.Undoable && x.plan.Remedy == diagnose.DeleteNode {
			s.Para(style.Normal.Text("Next: if the machine registers again without its labels or taints, " +
				"Findings shows a BACK row, and f there restores them."))
		}
		s.Para(nil)
	case x.cancel != nil:
		s.Para(style.Warn.Text("%s", x.progress.Text))
		s.Para(nil)
	}
	switch {
	case x.err != nil:
		s.Para(style.Bad.Text("No plan: %s", words.Mask(x.err.Error())))
	case x.plan == nil:
		s.Para(style.Faint.Text("Reading the objects."))
	default:
		s.Para(style.Bold.Text("%s", x.plan.Title).And(style.Faint, " (%s)", x.plan.Remedy))
		s.Sections(wording.Plan(x.plan))
	}
	if len(x.choices) < 2 || x.cancel != nil {
		return
	}
	s.Heading("The fixes, best first; tab moves through them")
	for i, c := range x.choices {
		s.Hang(4, words.Either(i == x.chosen, style.Bold, style.Normal).
			Text("%s %s", words.Either(i == x.chosen, "*", " "), c[0].ID).And(style.Faint, ": %s", c[0].Cost))
	}
}

func (x *Fix) hints() style.Line {
	var next style.Line
	if len(x.choices) > 1 {
		next = style.Hint("tab", "next fix ")
	}
	switch {
	case x.outcome != nil && x.outcome.Undoable:
		return slices.Concat(style.Hint("esc", "back "), style.Hint("U", "undo "), style.Hint("J", "journal"))
	case x.outcome != nil:
		return slices.Concat(style.Hint("esc", "back "), style.Hint("J", "journal"))
	case x.progress.Written:
		return style.Hint("esc", "back; the result will show on this line")
	case x.cancel != nil:
		return style.Hint("esc", "stop")
	case x.locked():
		return slices.Concat(style.Bad.Text(" Type %q to unlock y: ", x.plan.Short).And(style.Bold, "%s_ ", x.typed), next,
			style.Hint("esc", "cancel"))
	case x.plan == nil || x.plan.Blocked != "":
		return append(next, style.Hint("esc", "back")...)
	}
	if len(x.plan.Drains) > 1 && !x.plan.Forecast.Paced() {
		next = slices.Concat(style.Hint("a", words.Either(x.plan.AtOnce, "one at a time ", "all at once ")), next)
	}
	return slices.Concat(style.Hint("y", "apply "), next, style.Hint("C", "copy kubectl "), style.Hint("esc", "cancel"))
}
