package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// verify waits for the plan's promises, and for the workloads that it has moved, for as long as their figures change.
func (r *run) verify(ctx context.Context, goal workload.Goal) (bool, string) {
	seen := map[string]bool{}
	moved := time.Now()
	shortfalls := r.followGoal(ctx, goal)
	for {
		d := r.Latest()
		patience := cmp.Or(r.patience, r.plan.patienceFor(shortfalls(d)))
		kept, text := r.plan.result(d, goal)
		if kept || time.Since(moved) > patience {
			if err := r.plan.readBack(ctx, r.api); err != nil {
				return false, "Not verified: " + err.Error()
			}
			if kept {
				return true, "Verified: " + text
			}
			return false, fmt.Sprintf("Applied, but not verified after %s without progress: %s", words.Duration(patience), text)
		}
		if !seen[text] {
			seen[text] = true
			moved = time.Now()
			r.progress(Progress{Text: "Applied, and not yet verified. So far: " + text, Written: true})
		}
		if !sleep(ctx, pollEvery) {
			return false, "Applied, and not waited for: " + text
		}
	}
}

// patienceFor gives moved pods the time to start, unless some were not expected to.
func (p *Plan) patienceFor(short []workload.Shortfall) time.Duration {
	if len(short) > 0 && len(p.Forecast.Stranded()) == 0 {
		return turnPatience + p.slack
	}
	return time.Minute + p.slack
}

// result reports whether all that the plan promised has come, and the figures so far.
func (p *Plan) result(d *diagnose.Diagnosis, goal workload.Goal) (kept bool, text string) {
	var wanting, come []string
	for _, promise := range p.promises {
		if ok, figure := promise(d); ok {
			come = append(come, figure)
		} else {
			wanting = append(wanting, figure)
		}
	}
	if len(wanting) == 0 && len(p.Drains) > 1 {
		come = []string{fmt.Sprintf("%d nodes are cordoned, and their pods have left", len(p.Drains))}
	}
	if len(goal.Ready) > 0 {
		if ok, figure := goal.Reached(d.Snapshot); ok {
			come = append(come, figure)
		} else {
			wanting = append(wanting, figure)
		}
	}
	plainly := "the change is in place"
	if p.undoes != "" {
		plainly = "the change is reversed"
	}
	_, stale := d.InState(watch.Stale)
	// What is still wanting comes first, since only the first few are shown.
	return len(wanting) == 0 && !stale, cmp.Or(summary(append(wanting, come...)), plainly)
}

// summary joins the first few figures.
func summary(figures []string) string {
	const most = 4
	if more := len(figures) - most; more > 0 {
		figures = append(figures[:most], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(figures, "; ")
}

// readBack catches an operator that has already put things as they were.
func (p *Plan) readBack(ctx context.Context, a api) error {
	for i, s := range p.steps[:min(len(p.steps), maxProbed)] {
		if slices.ContainsFunc(p.steps[i+1:], func(later *step) bool { return later.Final && later.Object == s.Object }) {
			continue // we took it back ourselves
		}
		if s.Final && s.state == stateNeedless {
			continue // a cordon that has become someone else's
		}
		now, err := a.find(ctx, s.Object)
		if err != nil {
			return err
		}
		if !s.holds(now) {
			return fmt.Errorf("something has reverted the change to %s %s", s.Object.Kind, s.Object)
		}
	}
	return nil
}
