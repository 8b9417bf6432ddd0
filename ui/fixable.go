package ui

import (
	"cmp"
	"context"
	"slices"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/ui/page"
	"kubevitals/ui/report"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/process"
	"kubevitals/watch/words"
)

// fixable returns what f would act on, and the remedy that comes first.
func (d *dashboard) fixable() apply.BestFix {
	f, r := d.frame, d.target()
	switch {
	case len(d.marks) > 0:
		first := d.marks[0]
		return apply.BestFix{Remedy: apply.BestForObject(f.Diagnosis, f.Returned, first).On(first), Subjects: d.marks}
	case r.Finding != nil:
		return apply.BestForFinding(f.Diagnosis, r.Finding)
	}
	return apply.BestForObject(f.Diagnosis, f.Returned, r.Object)
}

func (d *dashboard) cannotFixTarget() string {
	if why := d.frame.CannotFix(); why != "" {
		return why
	}
	if len(d.fixable().Subjects) > 0 {
		return ""
	}
	if g := d.target().Finding; g != nil && g.Active() && len(g.Advice) > 0 {
		return "kubevitals has no fix for this; its page gives advice and commands"
	}
	return "there is nothing to fix here"
}

func (d *dashboard) previewBest() {
	fix := d.fixable()
	d.OpenPlan(fix.Subjects, fix.Remedy)
}

func (d *dashboard) previewRemedy(id string) {
	subjects := d.marks
	if object, ok := d.subject(watch.KindNode, watch.KindDaemonSet); len(subjects) == 0 && ok &&
		object == d.target().Object {
		subjects = []watch.Ref{object}
	}
	if len(subjects) == 0 {
		d.Say("Select a node or a DaemonSet first.")
		return
	}
	if subjects[0].Kind == watch.KindDaemonSet {
		id = counterparts[id]
	}
	d.OpenPlan(subjects, id)
}

// counterparts says what the key of a node's remedy does on a DaemonSet.
var counterparts = map[string]string{
	fixes.Cordon: fixes.PauseRollout, fixes.Uncordon: fixes.ResumeRollout,
	fixes.Drain: fixes.Restart, fixes.DeleteNode: fixes.DeletePods,
}

// previewDeletion puts a pod before the page that lists it, and before marked rows.
func (d *dashboard) previewDeletion() {
	if pod, ok := d.selectedPod(); ok {
		d.OpenPlan([]watch.Ref{pod}, fixes.DeletePods)
		return
	}
	d.previewRemedy(fixes.DeleteNode)
}

// OpenPlan opens the remedies that all the subjects have in common, at the one named.
func (d *dashboard) OpenPlan(subjects []watch.Ref, id string) {
	if why := d.frame.CannotChange(); why != "" {
		d.Say("No fix: %s.", why)
		return
	}
	if len(subjects) > 1 { // a row may have been deleted since it was marked
		subjects = slices.DeleteFunc(slices.Clone(subjects), func(object watch.Ref) bool { return !d.markable(object) })
	}
	if len(subjects) == 0 {
		d.Say("All that was marked has been deleted.")
		return
	}
	var choices [][]finding.Offer
	for i, subject := range subjects {
		// From the frame on screen, so that the plan is bound to the UID that was shown.
		for _, o := range d.Session.Fixer.Offers(d.frame.Diagnosis, subject) {
			if at := slices.IndexFunc(choices, func(c []finding.Offer) bool { return c[0].ID == o.ID }); at >= 0 {
				choices[at] = append(choices[at], o)
			} else if i == 0 {
				choices = append(choices, []finding.Offer{o})
			}
		}
	}
	choices = slices.DeleteFunc(choices, func(c []finding.Offer) bool { return len(c) < len(subjects) })
	chosen := slices.IndexFunc(choices, func(c []finding.Offer) bool { return c[0].ID == id || id == "" })
	if chosen < 0 {
		d.Say("%s does not apply to %s as it is now%s.", cmp.Or(id, "A common fix"),
			words.Either(len(subjects) > 1, "every marked row", subjects[0].String()), report.RemedyPrecondition(id))
		return
	}
	if x := d.openFix(); x != nil {
		x.ShowOffers(choices, chosen)
	}
}

func (d *dashboard) OpenPlanForOffer(o finding.Offer) {
	if x := d.openFix(); x != nil {
		x.ShowOffers([][]finding.Offer{{o}}, 0)
	}
}

func (d *dashboard) previewUndo() {
	id, fixer := "", d.Session.Fixer
	if p := d.Top(); p != nil && p.UndoTarget != nil {
		id = p.UndoTarget()
		if id == "" {
			d.Say("There is nothing to undo here.")
			return
		}
	}
	if x := d.openFix(); x != nil {
		x.MakePlan(func(ctx context.Context) (*apply.Plan, error) {
			if id == "" {
				return fixer.UndoLast(ctx)
			}
			return fixer.Undo(ctx, id)
		})
	}
}

func (d *dashboard) openFix() *page.Plan {
	if d.fix != nil && d.fix.HasWritesLeft() {
		d.Say("Another change is still being made.")
		return nil
	}
	x := page.NewPlan(d, d.Session)
	d.Push(&x.Page)
	return x
}

// IsNewestKey reports whether no key has been read since that one.
func (d *dashboard) IsNewestKey(key term.Key) bool { return d.screen.NewestKey.Load() == key.Event }

// StartWrite applies a fix in the background. The program does not end before it has, and prints the result of one
// that it cuts short. One that outlasts a switch of context also lets other fixes be made meanwhile.
func (d *dashboard) StartWrite(
	x *page.Plan, outlastsContext bool, apply func(context.Context) (result string),
) context.CancelFunc {
	ctx, cancel := context.WithCancel(words.Either(outlastsContext, d.ctx, d.visit))
	d.fix, d.marks = words.Either(outlastsContext, nil, x), nil
	d.writes.Go(process.Guard(func() {
		defer cancel()
		if result := apply(ctx); d.ctx.Err() != nil {
			d.cutShort.Store(result, nil)
		}
	}))
	return cancel
}

// quit asks first if that would stop a drain.
func (d *dashboard) quit() {
	if len(d.hub.Draining()) == 0 {
		d.app.Stop()
		return
	}
	d.prompt = nil
	d.Push(page.Quit(d.hub.Draining, d.app.Stop))
}
