package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/manifest"
	"kubevitals/watch/process"
)

// This file makes one write: it reads the object again, sends the request, and keeps the undo log true.

// reread reads the step's object again, and returns an error if the step no longer fits it.
// It returns nil for an object that is yet to be created, and for a pod that has already gone, which was the aim.
func (s *step) reread(ctx context.Context, a api) (*unstructured.Unstructured, error) {
	current, err := a.find(ctx, s.Object)
	switch {
	case err != nil:
		return nil, err
	case s.Verb == create && current != nil:
		return nil, fmt.Errorf("%s %s exists again", s.Object.Kind, s.Object)
	case s.Verb == create, s.Object.Kind == watch.KindPod && s.inEffect(current):
		return nil, nil
	}
	if err := fixes.CheckUID(s.Object, s.UID, current); err != nil {
		return nil, err
	}
	for _, c := range s.Changes {
		if !manifest.Equal(fixes.Field(current.Object, c.Path), c.Before) {
			return nil, fmt.Errorf("%s of %s %s was changed after the preview", strings.Join(c.Path, "."),
				s.Object.Kind, s.Object)
		}
	}
	for _, check := range s.checks {
		if err := check(ctx, a, current); err != nil {
			return nil, fmt.Errorf("%s %s %w", s.Object.Kind, s.Object, err)
		}
	}
	return current, nil
}

// writeStep makes one write, and tells the undo log before and after.
func (r *run) writeStep(ctx context.Context, s *step) error {
	const maxAttempts = 8
	for attempt := 1; ; attempt++ {
		current, err := s.reread(ctx, r.api)
		if err != nil {
			return cancelledOr(ctx, err)
		}
		if podHasGone := current == nil && s.Verb != create; podHasGone {
			return r.UndoLog.mark(r.entry, s, stateNeedless)
		}
		if s.Verb == patch && patchesItsCache(r.plan.server.Minor) {
			if err := r.awaitCache(ctx, current); err != nil {
				return cancelledOr(ctx, err)
			}
		}
		if err := r.UndoLog.mark(r.entry, s, stateSent); err != nil {
			return err
		}
		err = r.send(ctx, s, current)
		if err == nil {
			return r.UndoLog.mark(r.entry, s, stateDone)
		}
		if !refused(err) {
			return r.readBackAfterLostAnswer(ctx, s, err)
		}
		if markErr := r.UndoLog.mark(r.entry, s, stateNotDone); markErr != nil {
			return markErr
		}
		switch {
		case s.Verb == evict && apierrors.IsTooManyRequests(err):
			return delay("its disruption budget does not allow it yet")
		case s.Verb == evict && apierrors.IsForbidden(err) && strings.Contains(err.Error(), "being terminated"):
			return delay("its namespace is being deleted, which will remove it") // old servers give no cause but those words
		case !objectChanged(err) || attempt == maxAttempts:
			return fmt.Errorf("the server refused to %s: %w", s, err)
		}
		// The object has changed. That may be only a status update, so the next reread decides whether it matters.
	}
}

// errNothingStored is the success of a patch that left the object as it was.
var errNothingStored = errors.New("it accepted the request, but stored nothing; look for a webhook that undoes it")

// send makes the request, which may outlast ctx by cancelGrace, so that a cancelled fix seldom leaves a write in doubt.
func (r *run) send(ctx context.Context, s *step, current *unstructured.Unstructured) error {
	graceCtx, cancel := process.WithGrace(ctx, cancelGrace)
	defer cancel()
	written, err := r.write(graceCtx, s, current, nil) // nil: not a dry run
	if err != nil {
		return err
	}
	if s.Verb == patch && !s.inEffect(written) && written.GetResourceVersion() == current.GetResourceVersion() {
		return errNothingStored
	}
	if s.cordons() {
		s.receipt = receiptOf(written)
	}
	return nil
}

// refused reports whether err proves that nothing was written. Of the server's
// answers a 4xx does, and the 500 for evicting a pod that is under two budgets.
func refused(err error) bool {
	if errors.Is(err, transport.ErrReadOnly) || errors.Is(err, errNothingStored) || objectChanged(err) {
		return true
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return false
	}
	return status.Status().Code < 500 || strings.Contains(err.Error(), "more than one PodDisruptionBudget")
}

// readBackAfterLostAnswer gives a write that may still be on its way a few seconds to show.
// Otherwise the step stays "sent" in the undo log: a slow etcd can still commit it.
func (r *run) readBackAfterLostAnswer(ctx context.Context, s *step, cause error) error {
	var err error
	if ctx.Err() == nil {
		r.report("Uncertain: no clear answer to %s (%v); reading it back", s, cause)
	}
	const maxReads = 5
	var wait time.Duration // The first read is made at once.
	for range maxReads {
		if !sleep(ctx, wait) {
			break
		}
		wait = time.Second
		var current *unstructured.Unstructured
		current, err = r.find(ctx, s.Object)
		if err == nil && s.inEffect(current) {
			return r.UndoLog.mark(r.entry, s, stateDone)
		}
	}
	if err != nil || ctx.Err() != nil {
		return fmt.Errorf("it is uncertain whether the server did %s (%w); undo checks what happened", s,
			cancelledOr(ctx, cause))
	}
	return fmt.Errorf("the request to %s failed (%w), and reading it back shows no change so far; undo reads again", s,
		cause)
}
