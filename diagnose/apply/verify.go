package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/process"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// verify waits for the plan's results, and for the workloads that it has moved, for as long as they make progress.
// Progress is a text of the results, such as "2 of 3 ready", that has not been seen before.
func (r *run) verify(ctx context.Context, goal workload.Goal) (verified bool, outcome string) {
	seen := map[string]bool{}
	lastProgress := time.Now()
	shortfalls := r.followGoal(ctx, goal)
	for {
		d := r.Latest()
		// r.patience, if set, overrides the plan's.
		patience := cmp.Or(r.patience, r.plan.patienceFor(shortfalls(d)))
		achieved, text := r.plan.result(d, goal)
		if achieved || time.Since(lastProgress) > patience {
			if err := r.plan.readBack(ctx, r.api); err != nil {
				return false, "Not verified: " + err.Error()
			}
			if !achieved {
				return false, fmt.Sprintf("Applied, but not verified after %s without progress: %s",
					words.Duration(patience), text)
			}
			if err := r.plan.readBackDrains(ctx, r.api); err != nil {
				return false, "Not verified: " + err.Error()
			}
			return true, "Verified: " + text
		}
		if !seen[text] {
			seen[text] = true
			lastProgress = time.Now()
			r.progress(Progress{Text: "Applied, and not yet verified. So far: " + text, Written: true})
		}
		if !sleep(ctx, pollEvery) {
			return false, "Applied, and not waited for: " + text
		}
	}
}

// patienceFor is how long the result may show no progress. Moved pods get time to start, unless some were forecast
// to stay Pending. short lists the workloads that still lack pods, and slack is extra time for pods to stop.
func (p *Plan) patienceFor(short []workload.Shortfall) time.Duration {
	if len(short) > 0 && len(p.Forecast.Stranded()) == 0 {
		return moveTimeout + p.slack
	}
	return time.Minute + p.slack
}

// result reports whether all that the plan promised has come, and the figures so far.
func (p *Plan) result(d *diagnose.Diagnosis, goal workload.Goal) (achieved bool, text string) {
	var pending, reached []string
	for _, result := range p.results {
		if ok, figure := result(d.View()); ok {
			reached = append(reached, figure)
		} else {
			pending = append(pending, figure)
		}
	}
	if len(pending) == 0 && len(p.DrainedNodes) > 1 {
		skipped := p.Skipped()
		drained := len(p.DrainedNodes) - len(skipped)
		reached = []string{fmt.Sprintf("%s %s cordoned, and their pods have left",
			words.Count(drained, "node"), words.Plural(drained, "is", "are"))}
		if len(skipped) > 0 {
			reached = append(reached, "skipped, and not drained: "+words.List(skipped, 3))
		}
	}
	if len(goal.Ready) > 0 { // It holds how many ready pods each moved workload must have.
		if ok, figure := goal.Reached(d.Snapshot); ok {
			reached = append(reached, figure)
		} else {
			pending = append(pending, figure)
		}
	}
	noFigures := "the change is in place"
	if p.undoes != "" {
		noFigures = "the change is reversed"
	}
	_, anyStreamStale := d.InState(watch.Stale)
	achieved = len(pending) == 0 && !anyStreamStale // A view that is out of date verifies nothing.
	// What is still pending comes first, since only the first few are shown.
	return achieved, cmp.Or(summary(append(pending, reached...)), noFigures)
}

// summary joins the first few figures.
func summary(figures []string) string {
	const most = 4
	if more := len(figures) - most; more > 0 {
		figures = append(figures[:most], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(figures, "; ")
}

// readBack reads the first few objects from the server, and returns an error if a change has already been reverted.
func (p *Plan) readBack(ctx context.Context, a api) error {
	// A Final step is the uncordon that ends a temporary cordon.
	for i, s := range facts.First(p.steps, maxTried) {
		if slices.ContainsFunc(p.steps[i+1:], func(later *step) bool { return later.Final && later.Object == s.Object }) {
			continue // we took it back ourselves
		}
		if s.Final && s.state == stateNeedless {
			continue // a cordon that has become someone else's
		}
		if p.isSkipped(s.Node) || (s.late && !s.written()) {
			continue // of a node that was skipped
		}
		now, err := a.find(ctx, s.Object)
		if err != nil {
			return err
		}
		if !s.inEffect(now) {
			return fmt.Errorf("something has reverted the change to %s %s", s.Object.Kind, s.Object)
		}
	}
	return nil
}

// readBackDrains returns an error if the server has a pod that stays on a drained node. Our watch may not show a pod
// that landed just before the cordon, and the machine is often switched off next.
func (p *Plan) readBackDrains(ctx context.Context, a api) error {
	group, ctx := process.NewGroup(ctx, maxParallelReads)
	for _, node := range p.DrainedNodes {
		if !p.isSkipped(node) {
			group.Go(func() error { return a.checkEmptied(ctx, node) })
		}
	}
	return group.Wait()
}

func (a api) checkEmptied(ctx context.Context, node string) error {
	onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
	pods, err := a.typed.CoreV1().Pods(metav1.NamespaceAll).List(ctx, onNode)
	if err != nil {
		return fmt.Errorf("cannot list the pods of %s: %w", node, err)
	}
	var count int
	for i := range pods.Items {
		if staysAfterDrain(source.Named(watch.Pods).Observe(&pods.Items[i]).Pod) {
			count++
		}
	}
	if count > 0 {
		return fmt.Errorf("on %s, %s", node, describeUnplanned(count))
	}
	return nil
}
