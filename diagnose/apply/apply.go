package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kubevitals/watch/words"
)

// An Outcome is how applying a plan went.
type Outcome struct {
	// ID is the journal's entry, or empty if it did not get that far.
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
	// Node is the one whose turn it is, in a drain of one at a time.
	Node string
}

// Apply carries out the plan, stopping at the first refusal, and waits for its
// result. Confirmed says that the plan's Phrase was typed. Cancelling ctx stops
// it promptly; a write that is on its way gets a moment for its answer.
func (f *Fixer) Apply(ctx context.Context, p *Plan, confirmed bool, progress func(Progress)) Outcome {
	a, entry, err := f.begin(ctx, p, confirmed)
	if err != nil {
		return Outcome{Text: "Refused, and nothing was changed: " + err.Error()}
	}
	defer f.Journal.hold(entry)()
	goal := p.outlook.goal(f.Latest())
	r := &run{Fixer: f, api: a, plan: p, entry: entry, progress: progress, confirmed: confirmed}
	r.wereLeaving = entry.leavingBy(f.Latest(), func(time.Time) bool { return true })
	err = r.all(ctx)
	stillCordoned := r.tidy(ctx, err == nil)
	done := slices.DeleteFunc(slices.Clone(entry.Steps), func(s *step) bool { return s.state != stateDone })
	out := Outcome{ID: entry.ID, Changed: len(done) > 0 || entry.uncertain(), Undoable: entry.Undoable()}
	switch {
	case err != nil && len(p.Drains) > 0 && (out.Changed || errors.Is(err, errCancelled)):
		out.Text = fmt.Sprintf("Stopped: %v. %s", err, entry.drained(p.Drains))
	case err != nil && !out.Changed:
		out.Text = "Refused, and nothing was changed: " + err.Error()
	case err != nil:
		var names []string
		for _, s := range done {
			names = append(names, s.String())
		}
		out.Text = fmt.Sprintf("Stopped after %d of %s: %v. Done: %s", len(done), words.Count(len(entry.Steps), "step"), err,
			cmp.Or(words.List(names, maxProbed), "nothing for sure"))
	default:
		out.Verified, out.Text = r.verify(ctx, goal)
	}
	out.Text = words.Mask(out.Text + stillCordoned)
	if err := f.Journal.note(entry, record{Outcome: out.Text}); err != nil {
		out.Text += fmt.Sprintf(" (%v)", err)
	}
	return out
}

func (f *Fixer) begin(ctx context.Context, p *Plan, confirmed bool) (api, *Entry, error) {
	d := f.Latest()
	switch {
	case p.Blocked != "":
		return api{}, nil, errors.New(p.Blocked)
	case d.Server.ID != p.server.ID:
		return api{}, nil, errors.New("the plan was made for another cluster")
	}
	for _, r := range p.risks(d) {
		// Typing the name answers the reasons that were shown, not ones that came since.
		if !slices.ContainsFunc(p.shown, r.sameAs) {
			return api{}, nil, fmt.Errorf("since the preview, %s", r.text)
		} else if !confirmed {
			return api{}, nil, fmt.Errorf("%s; type the name, or pass --force", r.text)
		}
	}
	if err := p.worsening(p.outlook.forecast(d, 0), confirmed); err != nil {
		return api{}, nil, err
	}
	a, err := f.connect()
	if err != nil {
		return a, nil, err
	}
	if err := p.recheck(ctx, a, d); err != nil {
		return a, nil, fmt.Errorf("since the preview, %w", err)
	}
	entry, err := f.Journal.begin(p, d.Now)
	return a, entry, err
}
