package apply

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kubevitals/diagnose"
	"kubevitals/watch"
)

// A plan's steps come from the objects as the server has them, but its guards and results come from our view. On a
// slow link the view may not yet show an edit, even our own last one. This file keeps the two in step.

// catchUpTimeout is how long a preview waits for our view to show an edit that the server has.
const catchUpTimeout = 10 * time.Second

// A lateView is the error for a plan whose DaemonSet, as the server has it, our view does not show yet.
type lateView struct{ stored *watch.DaemonSet }

func (e lateView) Error() string {
	return fmt.Sprintf("%s has been edited, and our watch does not show that yet; preview again in a moment",
		e.stored.Ref())
}

// holds reports whether the view lacks the DaemonSet's template or its pause.
func (e lateView) holds(d *diagnose.Diagnosis) bool {
	seen := d.DaemonSet(e.stored.Ref())
	if seen == nil || seen.DaemonSet == nil { // There is nothing to go by, so nothing can mislead.
		return false
	}
	return seen.Generation < e.stored.Generation || seen.OnDelete != e.stored.OnDelete
}

// checkView returns a lateView if the planner's view is older than a DaemonSet that the plan edits.
func (p *planner) checkView() error {
	for _, stored := range p.storedDaemonSets {
		if late := (lateView{stored}); late.holds(p.d) {
			return late
		}
	}
	return nil
}

// onCurrentView makes a plan. If our view was late for it, it waits for the view and makes the plan once more.
func (f *Fixer) onCurrentView(ctx context.Context, makePlan func() (*Plan, error)) (*Plan, error) {
	plan, err := makePlan()
	late, isLate := errors.AsType[lateView](err)
	if !isLate {
		return plan, err
	}
	deadline := time.Now().Add(catchUpTimeout)
	for late.holds(f.Latest()) && time.Now().Before(deadline) {
		if !sleep(ctx, pollEvery) {
			return nil, errCancelled
		}
	}
	return makePlan()
}
