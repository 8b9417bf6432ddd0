package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/manifest"
	"kubevitals/watch/process"
	"kubevitals/watch/words"
)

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

	done int
	turn string
	// awaySince is when the server stopped answering.
	awaySince time.Time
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
	awayPatience = 5 * time.Minute
	retryAfter   = 2 * time.Second
	// pollEvery is how often a wait looks at our own view, which costs the server nothing.
	pollEvery = 200 * time.Millisecond
	// lastWord is how long a write on its way is given to be answered, once the fix is cancelled.
	lastWord = 2 * time.Second
)

// sleep reports whether ctx outlasted d.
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

func (r *run) all(ctx context.Context) error {
	steps := slices.DeleteFunc(slices.Clone(r.entry.Steps), func(s *step) bool { return s.after != nil }) // for tidy
	// The whole plan is looked over first, so that one which no longer fits is not begun.
	for _, s := range steps {
		if s.Object.Kind != watch.KindPod && len(steps) > 1 && s.Verb == patch {
			if _, err := s.reread(ctx, r.api); err != nil {
				return cancelledOr(ctx, err)
			}
		}
	}
	first := slices.IndexFunc(steps, func(s *step) bool { return s.Verb == evict })
	if first < 0 || len(r.plan.Drains) == 0 {
		return r.takeAll(ctx, steps)
	}
	if err := r.takeAll(ctx, steps[:first]); err != nil {
		return err
	}
	if err := r.awaitCordons(ctx, steps[:first]); err != nil {
		return err
	}
	return r.drainNodes(ctx, steps[first:])
}

func cancelledOr(ctx context.Context, err error) error {
	return words.Either(ctx.Err() != nil, errCancelled, err)
}

// takeAll makes the writes in order, but goes on past an eviction that is delayed, to come round to it again.
func (r *run) takeAll(ctx context.Context, steps []*step) error {
	var delayed []*step
	for i, s := range steps {
		r.report("%d of %d: %s", r.done+len(delayed)+1, len(r.entry.Steps), s)
		if err := r.await(ctx, s); err != nil {
			return err
		}
		if err := r.try(ctx, s); isDelay(err) {
			delayed = append(delayed, s)
		} else if err != nil {
			return err
		}
		if i+1 == len(steps) || steps[i+1].Verb != evict {
			if err := r.retry(ctx, delayed); err != nil {
				return err
			}
			delayed = nil
		}
	}
	return nil
}

// await is the wait that a step asks for.
func (r *run) await(ctx context.Context, s *step) error {
	for limit := time.Now().Add(time.Minute + r.plan.slack); s.after != nil && !s.after(r.Latest()); {
		if time.Now().After(limit) || !sleep(ctx, pollEvery) {
			break
		}
	}
	return words.Either(sleep(ctx, s.pause), nil, errCancelled)
}

// try is take, for which an eviction outlasts a server that is away for a while, as in an upgrade.
func (r *run) try(ctx context.Context, s *step) error {
	if pods := remaining(r.Latest(), s.Node, sets.New(s.UID)); len(pods) == 1 {
		if annotation := pods[0].AsksToStay(r.Latest().Now); annotation != "" {
			s.delay = delay("it has the annotation " + annotation)
			return s.delay
		}
	}
	err := r.take(ctx, s)
	s.tried = time.Now()
	_, answered := errors.AsType[*apierrors.StatusError](err)
	_, unanswered := errors.AsType[*url.Error](err)
	if away := unanswered || answered && !refused(err); !away || s.Verb != evict || ctx.Err() != nil {
		r.done, r.awaySince, s.delay = r.done+words.Bit(err == nil), time.Time{}, err
		return err
	}
	r.awaySince, s.delay = cmp.Or(r.awaySince, time.Now()), delay("the server does not answer")
	return words.Either(time.Since(r.awaySince) < awayPatience, s.delay, err)
}

// retry goes round delayed evictions until none is left. Only a drain waits for ever.
func (r *run) retry(ctx context.Context, steps []*step) error {
	for began, said := time.Now(), ""; len(steps) > 0; {
		waiting := fmt.Sprintf("waiting to %s: %v", steps[0], steps[0].delay)
		if text := fmt.Sprintf("%d of %d done; %s", r.done, len(r.entry.Steps), waiting); text != said {
			said = text
			r.report("%s", text)
		}
		if len(r.plan.Drains) == 0 && time.Since(began) > time.Minute {
			return errors.New("it gave up " + waiting)
		}
		if !sleep(ctx, retryAfter) {
			return errCancelled
		}
		var delayed []*step
		for _, s := range steps {
			if r.stillHeld(s) {
				delayed = append(delayed, s)
			} else if err := r.try(ctx, s); isDelay(err) {
				delayed = append(delayed, s)
			} else if err != nil {
				return err
			}
		}
		steps = delayed
	}
	return nil
}

// stillHeld spares the server, and the journal, most attempts that our own view of the budgets shows to be in vain.
func (r *run) stillHeld(s *step) bool {
	d := r.Latest()
	if n := d.Node(s.Node); time.Since(s.tried) < 30*time.Second && n != nil && n.Node != nil && n.Node.Unschedulable {
		pods := remaining(d, s.Node, sets.New(s.UID))
		return len(pods) == 1 && !pods[0].Deleting && workload.BudgetsOf(d.Snapshot).Judge(pods[0]).Holds()
	}
	return false
}

// reread returns the object if the step still fits it. A pod that has already
// gone comes back as nil: that was the aim.
func (s *step) reread(ctx context.Context, a api) (*unstructured.Unstructured, error) {
	now, err := a.find(ctx, s.Object)
	switch {
	case err != nil:
		return nil, err
	case s.Verb == create && now != nil:
		return nil, fmt.Errorf("%s %s exists again", s.Object.Kind, s.Object)
	case s.Verb == create, s.Object.Kind == watch.KindPod && s.holds(now):
		return nil, nil
	}
	if err := same(s.Object, s.UID, now); err != nil {
		return nil, err
	}
	for _, c := range s.Changes {
		if !manifest.Equal(get(now.Object, c.Path), c.Before) {
			return nil, fmt.Errorf("%s of %s %s was changed after the preview", strings.Join(c.Path, "."),
				s.Object.Kind, s.Object)
		}
	}
	if s.check != nil {
		if err := s.check(ctx, a, now); err != nil {
			return nil, fmt.Errorf("%s %s %w", s.Object.Kind, s.Object, err)
		}
	}
	return now, nil
}

// take makes one write, with the journal told before and after.
func (r *run) take(ctx context.Context, s *step) error {
	for attempt := 1; ; attempt++ {
		now, err := s.reread(ctx, r.api)
		if err != nil {
			return cancelledOr(ctx, err)
		}
		if now == nil && s.Verb != create {
			return r.Journal.mark(r.entry, s, stateNeedless)
		}
		if err := r.Journal.mark(r.entry, s, stateSent); err != nil {
			return err
		}
		err = r.send(ctx, s, now)
		if err == nil {
			return r.Journal.mark(r.entry, s, stateDone)
		}
		if !refused(err) {
			return r.settleLost(ctx, s, err)
		}
		if markErr := r.Journal.mark(r.entry, s, stateNotDone); markErr != nil {
			return markErr
		}
		switch {
		case s.Verb == evict && apierrors.IsTooManyRequests(err):
			return delay("its disruption budget does not allow it yet")
		case s.Verb == evict && apierrors.IsForbidden(err) && strings.Contains(err.Error(), "being terminated"):
			return delay("its namespace is being deleted, which will remove it") // old servers give no cause but those words
		case !objectChanged(err) || attempt == 8: // a status update moves the version without mattering: reread decides
			return fmt.Errorf("the server refused to %s: %w", s, err)
		}
	}
}

// send outlasts ctx by a moment, so that a cancelled fix seldom leaves a write in doubt.
func (r *run) send(ctx context.Context, s *step, now *unstructured.Unstructured) error {
	patient, cancel := process.Outlast(ctx, lastWord)
	defer cancel()
	written, err := r.write(patient, s, now, nil)
	if err == nil && s.cordons() {
		s.receipt = receiptOf(written)
	}
	return err
}

// refused reports whether err proves that nothing was written. Of the server's
// answers a 4xx does, and the 500 for evicting a pod that is under two budgets.
func refused(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return errors.Is(err, transport.ErrReadOnly) || objectChanged(err) ||
		answered && (status.Status().Code < 500 || strings.Contains(err.Error(), "more than one PodDisruptionBudget"))
}

// settleLost gives a write that may still be on its way a few seconds to show.
// Otherwise it stays "sent" in the journal: a slow etcd can still commit it.
func (r *run) settleLost(ctx context.Context, s *step, cause error) error {
	var err error
	if ctx.Err() == nil {
		r.report("Uncertain: no clear answer to %s (%v); reading it back", s, cause)
	}
	for tries := 0; tries < 5 && sleep(ctx, time.Duration(min(tries, 1))*time.Second); tries++ {
		var now *unstructured.Unstructured
		if now, err = r.find(ctx, s.Object); err == nil && s.holds(now) {
			return r.Journal.mark(r.entry, s, stateDone)
		}
	}
	if err != nil || ctx.Err() != nil {
		return fmt.Errorf("it is uncertain whether the server did %s (%w); undo checks what happened", s,
			cancelledOr(ctx, cause))
	}
	return fmt.Errorf("the request to %s failed (%w), and reading it back shows no change so far; undo reads again", s,
		cause)
}
