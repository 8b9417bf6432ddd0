package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"kubevitals/watch/words"
)

// An Outcome is how applying a plan went.
type Outcome struct {
	// ID is the undo log's entry, or empty if the plan was refused before it had one.
	ID       string
	Verified bool
	// Changed is set if anything was, or may have been, written.
	Changed bool
	// Undoable is set if there is something for an undo to reverse.
	Undoable bool
	Text     string
}

// Progress is where applying a plan has got to.
type Progress struct {
	Text string
	// Written is set once every step is done, and only the result is awaited.
	Written bool
	// Node is the node whose turn it is, in a drain of one at a time.
	Node string
}

// Apply carries out the plan, stopping at the first refusal, and waits for its result.
// confirmed says that the plan's Phrase, such as the object's name, was typed, or that --force was passed.
// Cancelling ctx stops the fix promptly; a write that is on its way gets a moment for its answer.
func (f *Fixer) Apply(ctx context.Context, p *Plan, confirmed bool, progress func(Progress)) Outcome {
	a, entry, err := f.begin(ctx, p, confirmed)
	if err != nil {
		return Outcome{Text: "Refused, and nothing was changed: " + err.Error()}
	}
	release := f.UndoLog.hold(entry)
	defer release()
	// The goal is how ready the workloads must be again afterwards, so it is taken before any write.
	goal := p.outlook.goal(f.Latest())
	r := &run{Fixer: f, api: a, plan: p, entry: entry, progress: progress, confirmed: confirmed}
	// Pods that are terminating already, whatever their grace period, will be no sign of someone else's drain.
	anyDeadline := func(time.Time) bool { return true }
	r.wereLeaving = entry.terminatingPods(f.Latest(), anyDeadline)
	err = r.writePlan(ctx)
	endedWell := err == nil
	stillCordoned := r.takeBackTemporaryChanges(ctx, endedWell) // This is a sentence for the outcome, or empty.
	done := entry.doneSteps()
	out := Outcome{ID: entry.ID, Changed: len(done) > 0 || entry.uncertain(), Undoable: entry.Undoable()}
	drainBegun := len(p.DrainedNodes) > 0 && (out.Changed || errors.Is(err, errCancelled))
	switch {
	case err != nil && drainBegun:
		out.Text = fmt.Sprintf("Stopped: %v. %s", err, entry.describeStoppedDrain(p.DrainedNodes))
	case err != nil && !out.Changed:
		out.Text = "Refused, and nothing was changed: " + err.Error()
	case err != nil:
		var names []string
		for _, s := range done {
			names = append(names, s.String())
		}
		out.Text = fmt.Sprintf("Stopped after %d of %s: %v. Done: %s", len(done), words.Count(len(entry.Steps), "step"), err,
			cmp.Or(words.List(names, maxTried), "nothing for sure"))
	default:
		out.Verified, out.Text = r.verify(ctx, goal.Staying(p.Skipped()))
	}
	out.Text = words.Mask(out.Text + stillCordoned)
	if err := f.UndoLog.note(entry, record{Outcome: out.Text}); err != nil {
		out.Text += fmt.Sprintf(" (%v)", err)
	}
	return out
}

// begin checks that the plan may still be applied, and opens its entry in the undo log.
func (f *Fixer) begin(ctx context.Context, p *Plan, confirmed bool) (api, *Entry, error) {
	d := f.Latest()
	switch {
	case p.Blocked != "":
		return api{}, nil, errors.New(p.Blocked)
	case d.Server.ID != p.server.ID:
		return api{}, nil, errors.New("the plan was made for another cluster")
	}
	if err := p.checkConsent(d, confirmed); err != nil {
		return api{}, nil, err
	}
	const nodesDone = 0 // No node has been drained yet, so the forecast covers them all.
	if err := p.checkForecast(p.outlook.forecast(d, nodesDone), confirmed); err != nil {
		return api{}, nil, err
	}
	a, err := f.connect()
	if err != nil {
		return a, nil, err
	}
	if err := p.recheck(ctx, a, d); err != nil {
		return a, nil, fmt.Errorf("since the preview, %w", err)
	}
	entry, err := f.UndoLog.begin(p, d.Now)
	return a, entry, err
}
