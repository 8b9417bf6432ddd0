package page

import (
	"slices"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/fixes"
	"kubevitals/ui/report"
	"kubevitals/ui/term"
	"kubevitals/watch/words"
)

// This file draws the page of a plan, in each of its stages: while it is worked out, read, applied (started) and over
// (outcome). remedies holds the other fixes that apply, each as a list of offers, one for every subject.

// build writes the outcome or the progress if there is any, then the plan, and then the other remedies.
func (p *Plan) build(s *Sheet) {
	switch {
	case p.outcome != nil:
		s.Paragraph(outcomeStyle(p.outcome).Text("%s", p.outcome.Text))
		if p.outcome.Undoable && p.plan.Fix == fixes.DeleteNode {
			s.Paragraph(term.Normal.Text("Next: if the machine registers again without its labels or taints, " +
				"Findings shows a BACK row, and f there restores them."))
		}
		s.blankLine()
	case p.started():
		s.Paragraph(term.Warn.Text("%s", p.progress.Text))
		s.blankLine()
	}
	switch {
	case p.planErr != nil:
		s.Paragraph(term.Bad.Text("No plan: %s", words.Mask(p.planErr.Error())))
	case p.plan == nil:
		s.Paragraph(term.Faint.Text("Reading the objects."))
	default:
		s.Paragraph(term.Bold.Text("%s", p.plan.Title).And(term.Faint, " (%s)", p.plan.Fix))
		s.sections(report.PlanSections(p.plan))
	}
	if len(p.remedies) > 1 && !p.started() {
		p.addRemedies(s)
	}
}

func (p *Plan) addRemedies(s *Sheet) {
	s.Heading("The fixes, best first; tab moves through them")
	for i, offers := range p.remedies {
		offer := offers[0]
		line := term.Normal.Text("  %s", offer.ID)
		if i == p.chosen {
			line = term.Bold.Text("* %s", offer.ID)
		}
		s.hanging(4, line.And(term.Faint, ": %s", offer.Cost))
	}
}

func outcomeStyle(outcome *apply.Outcome) term.Style {
	if outcome.Verified {
		return term.Good
	}
	return term.Bad
}

func (p *Plan) footer() term.Line {
	var tab term.Line
	if len(p.remedies) > 1 {
		tab = term.Hint("tab", "next fix ")
	}
	switch {
	case p.outcome != nil && p.outcome.Undoable:
		return slices.Concat(term.Hint("esc", "back "), term.Hint("U", "undo "), term.Hint("J", "journal"))
	case p.outcome != nil:
		return slices.Concat(term.Hint("esc", "back "), term.Hint("J", "journal"))
	case p.progress.Written: // Every write is done, and only the result is awaited.
		return term.Hint("esc", "back; the result will show on this line")
	case p.started():
		return term.Hint("esc", "stop")
	case p.locked(): // The plan is so risky that a name must be typed first.
		prompt := term.Bad.Text(" Type %q to unlock y: ", p.plan.ShortPhrase).And(term.Bold, "%s_ ", p.typed)
		return slices.Concat(prompt, tab, term.Hint("esc", "cancel"))
	case !p.applicable():
		return slices.Concat(tab, term.Hint("esc", "back"))
	}
	var order term.Line
	if p.canDrainAtOnce() {
		order = term.Hint("a", words.Either(p.plan.AtOnce, "one at a time ", "all at once "))
	}
	if p.canScaleUp() {
		order = slices.Concat(term.Hint("s", words.Either(p.plan.ScalesUp, "no scaling ", "scale up ")), order)
	}
	return slices.Concat(term.Hint("y", "apply "), order, tab, term.Hint("C", "copy kubectl "), term.Hint("esc", "cancel"))
}
