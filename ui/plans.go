package ui

import (
	"cmp"
	"context"
	"slices"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/ui/frame"
	"kubevitals/ui/page"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// This file holds the actions of the key table that open a plan. None of them changes the cluster: only the key y on
// the plan's page does. A remedy is a kind of fix, named by its ID, such as "cordon".

func whyCannotChange(d *dashboard) string { return d.frame.CannotChange() }

// bestFix returns what the key f would act on, and the remedy that comes first. Marked rows come before the selection.
func bestFix(d *dashboard) apply.BestFix {
	f := d.frame
	if !d.marks.isEmpty() {
		first := d.marks.objects[0]
		// The remedy is empty if the first row's best fix acts on some other object. f.Returned lists the machines that
		// registered again after a fix deleted their Node.
		remedy := apply.BestForObject(f.Diagnosis, f.Returned, first).On(first)
		return apply.BestFix{ID: remedy, Subjects: d.marks.objects}
	}
	s := d.selection()
	if s.finding != nil {
		return apply.BestForFinding(f.Diagnosis, s.finding)
	}
	return apply.BestForObject(f.Diagnosis, f.Returned, s.object)
}

func whyNoFix(d *dashboard) string {
	if why := d.frame.CannotFix(); why != "" {
		return why
	}
	if len(bestFix(d).Subjects) > 0 {
		return ""
	}
	if g := d.selection().finding; g != nil && g.Active() && len(g.Advice) > 0 {
		return "kubevitals has no fix for this; its page gives advice and commands"
	}
	return "there is nothing to fix here"
}

func planBestFix(d *dashboard) {
	fix := bestFix(d)
	openPlan(d, fix.Subjects, fix.ID)
}

// planRemedy opens the plan of one remedy for nodes, or of another for DaemonSets.
func planRemedy(d *dashboard, forNodes, forDaemonSets string) {
	subjects := d.marks.objects
	if s := d.selection(); len(subjects) == 0 && s.isNodeOrDaemonSet() {
		subjects = []watch.Ref{s.object}
	}
	switch {
	case len(subjects) == 0:
		d.notice.say("Select a node or a DaemonSet first.")
	case subjects[0].Kind == watch.KindDaemonSet:
		openPlan(d, subjects, forDaemonSets)
	default:
		openPlan(d, subjects, forNodes)
	}
}

// planDeletion opens the plan that deletes a node, or a DaemonSet's pods. If a pod is selected, the plan deletes only
// that pod, and not the node whose page lists it, nor any marked rows.
func planDeletion(d *dashboard) {
	if pod, found := d.selection().pod(); found {
		openPlan(d, []watch.Ref{pod}, fixes.DeletePods)
		return
	}
	planRemedy(d, fixes.DeleteNode, fixes.DeletePods)
}

// openPlan opens the plan of the named remedy or, if the name is empty, of the first remedy that all the subjects have.
func openPlan(d *dashboard, subjects []watch.Ref, remedy string) {
	if why := d.frame.CannotChange(); why != "" {
		d.notice.say("No fix: %s.", why)
		return
	}
	if len(subjects) > 1 { // A row may have been deleted since it was marked.
		subjects = onlyMarkable(d.frame, subjects)
	}
	if len(subjects) == 0 {
		d.notice.say("All that was marked has been deleted.")
		return
	}
	remedies := commonRemedies(d.frame, subjects)
	// Tab must not lead from a chore on a healthy node to its deletion.
	if remedy != fixes.DeleteNode && !slices.ContainsFunc(subjects, d.frame.Worst.HasProblem) {
		remedies = slices.DeleteFunc(remedies, func(offers []finding.Offer) bool { return offers[0].ID == fixes.DeleteNode })
	}
	chosen := slices.IndexFunc(remedies, func(offers []finding.Offer) bool {
		return remedy == "" || offers[0].ID == remedy
	})
	if chosen < 0 {
		target := "every marked row"
		if len(subjects) == 1 {
			target = subjects[0].String()
		}
		d.notice.say("%s does not apply to %s as it is now%s.",
			cmp.Or(remedy, "A common fix"), target, report.RemedyPrecondition(remedy))
		return
	}
	if p := openEmptyPlan(d); p != nil {
		p.ShowOffers(remedies, chosen)
	}
}

// commonRemedies returns, for each remedy that all the subjects have, that remedy's offer for every subject.
// The offers come from the frame on screen, so that a plan is bound to the UIDs that were shown.
func commonRemedies(f *frame.Frame, subjects []watch.Ref) [][]finding.Offer {
	var remedies [][]finding.Offer
	for n, subject := range subjects {
		for _, offer := range f.Session.Fixer.Offers(f.Diagnosis, subject) {
			i := slices.IndexFunc(remedies, func(offers []finding.Offer) bool { return offers[0].ID == offer.ID })
			if i >= 0 {
				remedies[i] = append(remedies[i], offer)
			} else if n == 0 { // A remedy that the first subject lacks cannot be common to all.
				remedies = append(remedies, []finding.Offer{offer})
			}
		}
	}
	return slices.DeleteFunc(remedies, func(offers []finding.Offer) bool { return len(offers) < len(subjects) })
}

// planUndo opens the plan that undoes the change which the top page is about, or else the last change.
func planUndo(d *dashboard) {
	fixer := d.view.Session.Fixer
	makePlan := fixer.UndoLast
	if top := d.pages.top(); top != nil && top.UndoTarget != nil {
		id := top.UndoTarget()
		if id == "" {
			d.notice.say("There is nothing to undo here.")
			return
		}
		makePlan = func(ctx context.Context) (*apply.Plan, error) { return fixer.Undo(ctx, id) }
	}
	if p := openEmptyPlan(d); p != nil {
		p.MakePlan(makePlan)
	}
}

// openEmptyPlan opens a page that has no plan yet. While another change is being made, it says so and returns nil.
func openEmptyPlan(d *dashboard) *page.Plan {
	if d.writes.busy() {
		d.notice.say("Another change is still being made.")
		return nil
	}
	p := page.NewPlan(host{d}, d.view.Session)
	d.openPage(&p.Page)
	return p
}
