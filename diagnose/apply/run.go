package apply

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
)

// Apply calls writePlan, which sends the plan's steps in order through writeAll. Each step is one write. An eviction
// that is refused for now, as by a disruption budget, is put aside and tried again in retryDelayed. Any other error
// ends the run.

// A run makes the writes of one plan.
type run struct {
	*Fixer
	api
	plan     *Plan
	entry    *Entry
	progress func(Progress)

	// confirmed is set if the operator has accepted the dangers that the preview showed.
	confirmed bool
	// wereLeaving has the pods that were being deleted before the first step.
	wereLeaving sets.Set[string]

	// done counts the steps that are done, and turn names the node that is being drained.
	done int
	turn string
	// serverDownSince is when the server stopped answering.
	serverDownSince time.Time
}

var errCancelled = errors.New("cancelled")

// A delay is a refusal that may pass, so its step is tried again.
type delay string

func (d delay) Error() string { return string(d) }

func isDelay(err error) bool {
	_, is := errors.AsType[delay](err)
	return is
}

const (
	// serverDownTimeout is how long an eviction is retried while the API server does not answer.
	serverDownTimeout = 5 * time.Minute
	// retryAfter is the wait between rounds of delayed evictions.
	retryAfter = 2 * time.Second
	// pollEvery is how often a wait looks at our own view, which costs the server nothing.
	pollEvery = 200 * time.Millisecond
	// cancelGrace is how long a write on its way is given to be answered, once the fix is cancelled.
	cancelGrace = 2 * time.Second
)

// sleep waits for d. It returns false, at once, if ctx is cancelled.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

func (r *run) report(format string, args ...any) {
	r.progress(Progress{Text: fmt.Sprintf(format, args...), Node: r.turn})
}

// writePlan makes every write but those that take back a temporary change.
func (r *run) writePlan(ctx context.Context) error {
	// Only a step that takes back a temporary change has a waitFor.
	steps := facts.Filter(r.entry.Steps, func(s *step) bool { return s.waitFor == nil })
	// In a plan of several steps, every patch but a pod's is checked first, so that a plan which no longer fits is not
	// begun.
	for _, s := range steps {
		if s.Object.Kind != watch.KindPod && len(steps) > 1 && s.Verb == patch {
			if _, err := s.reread(ctx, r.api); err != nil {
				return cancelledOr(ctx, err)
			}
		}
	}
	if len(r.plan.DrainedNodes) == 0 {
		return r.writeAll(ctx, steps)
	}
	// The cordons come before any spare, which must not land on one of these nodes.
	cordons := facts.Filter(steps, func(s *step) bool { return s.cordons() && (!s.late || r.plan.AtOnce) })
	if err := r.writeCordons(ctx, cordons); err != nil {
		return err
	}
	if err := r.writeAll(ctx, facts.Filter(steps, (*step).scales)); err != nil {
		return err
	}
	return r.drainNodes(ctx, facts.Filter(steps, func(s *step) bool { return s.Verb == evict }))
}

// cancelledOr returns errCancelled if ctx is done, since err then only follows from that.
func cancelledOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errCancelled
	}
	return err
}

// writeAll makes the writes in order, but goes on past an eviction that is delayed, to come round to it again.
func (r *run) writeAll(ctx context.Context, steps []*step) error {
	var delayed []*step
	for i, s := range steps {
		r.report("%d of %d: %s", r.done+len(delayed)+1, len(r.entry.Steps), s)
		if err := r.waitBefore(ctx, s); err != nil {
			return err
		}
		if err := r.attempt(ctx, s); isDelay(err) {
			delayed = append(delayed, s)
		} else if err != nil {
			return err
		}
		// At the end of each run of evictions, the delayed ones must succeed before any other kind of write follows.
		if i+1 == len(steps) || steps[i+1].Verb != evict {
			if err := r.retryDelayed(ctx, delayed); err != nil {
				return err
			}
			delayed = nil
		}
	}
	return nil
}

// waitBefore makes the waits that a step asks for. It gives up quietly on a condition that does not come true.
func (r *run) waitBefore(ctx context.Context, s *step) error {
	deadline := time.Now().Add(time.Minute + r.plan.slack) // slack allows for pods that are slow to stop
	for s.waitFor != nil && !s.waitFor(r.Latest().View()) {
		if time.Now().After(deadline) || !sleep(ctx, pollEvery) {
			break
		}
	}
	if !sleep(ctx, s.pause) {
		return errCancelled
	}
	return nil
}

// attempt tries a step once. It returns a delay for an eviction that should be tried again: the pod asks to stay,
// its budget allows none, or the API server is down for a while, as in an upgrade.
func (r *run) attempt(ctx context.Context, s *step) error {
	// Only a drain's eviction has a Node, so no other step finds a pod here.
	if pods := podsStillOn(r.Latest(), s.Node, sets.New(s.UID)); len(pods) == 1 {
		if annotation := pods[0].DoNotDisruptAnnotation(r.Latest().Now); annotation != "" {
			s.delay = delay("it has the annotation " + annotation)
			return s.delay
		}
	}
	err := r.writeStep(ctx, s)
	s.tried = time.Now()
	if s.Verb == evict && serverDown(err) && ctx.Err() == nil {
		if r.serverDownSince.IsZero() {
			r.serverDownSince = time.Now()
		}
		s.delay = delay("the server does not answer")
		if time.Since(r.serverDownSince) < serverDownTimeout {
			return s.delay
		}
		return err
	}
	if err == nil {
		r.done++
	}
	r.serverDownSince = time.Time{}
	s.delay = err
	return err
}

// serverDown reports whether err shows that the server did not answer, or failed.
func serverDown(err error) bool {
	if _, unanswered := errors.AsType[*url.Error](err); unanswered {
		return true
	}
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return answered && !refused(err) // A refusal, such as a 4xx, comes from a server that works.
}

// retryDelayed goes round delayed evictions until none is left. Only a drain waits for ever.
func (r *run) retryDelayed(ctx context.Context, steps []*step) error {
	began := time.Now()
	var lastReported string
	for len(steps) > 0 {
		waiting := fmt.Sprintf("waiting to %s: %v", steps[0], steps[0].delay)
		if text := fmt.Sprintf("%d of %d done; %s", r.done, len(r.entry.Steps), waiting); text != lastReported {
			lastReported = text
			r.report("%s", text)
		}
		if isDrain := len(r.plan.DrainedNodes) > 0; !isDrain && time.Since(began) > time.Minute {
			return errors.New("it gave up " + waiting)
		}
		if !sleep(ctx, retryAfter) {
			return errCancelled
		}
		var delayed []*step
		for _, s := range steps {
			if r.blockedByBudget(s) {
				delayed = append(delayed, s)
			} else if err := r.attempt(ctx, s); isDelay(err) {
				delayed = append(delayed, s)
			} else if err != nil {
				return err
			}
		}
		steps = delayed
	}
	return nil
}

// blockedByBudget reports whether our own view shows that a budget would still refuse a drain's eviction.
// That spares the server, and the undo log, most attempts. In case our view is wrong, some are made all the same.
func (r *run) blockedByBudget(s *step) bool {
	const tryAnywayAfter = 30 * time.Second
	d := r.Latest()
	if time.Since(s.tried) >= tryAnywayAfter || !isCordoned(d, s.Node) {
		return false
	}
	pods := podsStillOn(d, s.Node, sets.New(s.UID))
	if len(pods) != 1 || pods[0].Deleting {
		return false
	}
	verdict := workload.BudgetsOf(d.Snapshot).Judge(pods[0])
	return verdict.BlocksEviction() // The budget holds the pod back.
}

func isCordoned(d *diagnose.Diagnosis, node string) bool {
	n := d.Node(node)
	return n.IsRegistered() && n.Node.Unschedulable
}
