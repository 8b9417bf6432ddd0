package remedy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/internal/fielddiff"
	"kubevitals/internal/words"
	"kubevitals/watch"
	"kubevitals/watch/cluster"
)

// A run makes the writes of one plan.
type run struct {
	*Fixer
	api
	plan     *Plan
	entry    *Entry
	progress func(Progress)

	done int
	turn string
}

var errCancelled = errors.New("cancelled")

// A delay is a refusal that may pass, so its step is tried again.
type delay string

func (d delay) Error() string { return string(d) }

const (
	retryAfter = 2 * time.Second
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
	steps := r.entry.Steps
	// The whole plan is looked over first, so that one which no longer fits is not begun.
	for _, s := range steps {
		if s.Object.Kind != watch.KindPod && len(steps) > 1 && s.Verb == patch {
			if _, err := s.reread(ctx, r.api); err != nil {
				return cancelledOr(ctx, err)
			}
		}
	}
	first := slices.IndexFunc(steps, func(s *step) bool { return s.Verb == evict })
	if first < 0 || len(r.plan.Drains) == 0 || r.plan.AtOnce {
		return r.takeAll(ctx, steps)
	}
	if err := r.takeAll(ctx, steps[:first]); err != nil {
		return err
	}
	return r.inTurns(ctx, steps[first:])
}

func cancelledOr(ctx context.Context, err error) error {
	return words.Either(ctx.Err() != nil, errCancelled, err)
}

// takeAll goes round the steps that are delayed, until none is left.
func (r *run) takeAll(ctx context.Context, steps []*step) error {
	for round := 0; len(steps) > 0; round++ {
		if round > 0 && !sleep(ctx, retryAfter) {
			return errCancelled
		}
		var delayed []*step
		var first error
		for _, s := range steps {
			if !sleep(ctx, s.pause) {
				return errCancelled
			}
			if round == 0 {
				r.report("%d of %d: %s", r.done+1, len(r.entry.Steps), s)
			}
			err := r.take(ctx, s)
			if _, passing := errors.AsType[delay](err); passing {
				delayed, first = append(delayed, s), cmp.Or(first, err)
			} else if err != nil {
				return err
			} else {
				r.done++
			}
		}
		if len(delayed) > 0 && (round == 0 || len(delayed) < len(steps)) {
			r.report("%d of %d done; waiting to %s: %v", r.done, len(r.entry.Steps), delayed[0], first)
		}
		steps = delayed
	}
	return nil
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
		if !fielddiff.Equal(get(now.Object, c.Path), c.Before) {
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
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWord, cancel) })()
	return r.write(patient, s, now, nil)
}

// refused reports whether err proves that nothing was written. Of the server's
// answers a 4xx does, and the 500 for evicting a pod that is under two budgets.
func refused(err error) bool {
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return errors.Is(err, cluster.ErrReadOnly) || objectChanged(err) ||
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
		return fmt.Errorf("it is uncertain whether the server did %s (%w); undo settles that by reading", s,
			cancelledOr(ctx, cause))
	}
	return fmt.Errorf("the request to %s failed (%w), and reading it back shows no change so far; undo reads again", s,
		cause)
}
