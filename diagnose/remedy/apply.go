package remedy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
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
	err = (&run{Fixer: f, api: a, plan: p, entry: entry, progress: progress}).all(ctx)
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
		out.Verified, out.Text = f.verify(ctx, a, p, progress)
	}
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

// verify waits for the plan's promises, for as long as their figures keep moving.
func (f *Fixer) verify(ctx context.Context, a api, p *Plan, progress func(Progress)) (bool, string) {
	patience, seen, moved := cmp.Or(f.patience, time.Minute+p.slack), map[string]bool{}, time.Now()
	plainly := "the change is in place"
	if p.undoes != "" {
		plainly = "the change is reversed"
	}
	for {
		d := f.Latest()
		_, stale := d.InState(watch.Stale)
		kept, figures := !stale, []string{}
		for _, promise := range p.promises {
			ok, text := promise(d)
			// What is still wanting comes first, since only the first few are shown.
			kept, figures = kept && ok, slices.Insert(figures, words.Either(ok || len(p.Drains) == 0, len(figures), 0), text)
		}
		text := cmp.Or(summary(figures), plainly)
		if kept && len(p.Drains) > 1 {
			text = fmt.Sprintf("%d nodes are cordoned, and their pods have left", len(p.Drains))
		}
		if kept && len(p.Drains) > 0 {
			text += p.unsettled(d)
		}
		if kept || time.Since(moved) > patience {
			if err := p.readBack(ctx, a); err != nil {
				return false, "Not verified: " + err.Error()
			}
			if kept {
				return true, "Verified: " + text
			}
			return false, fmt.Sprintf("Applied, but not verified after %s without progress: %s", words.Duration(patience), text)
		}
		if !seen[text] {
			seen[text], moved = true, time.Now()
			progress(Progress{Text: "Applied, and not yet verified. So far: " + text, Written: true})
		}
		if !sleep(ctx, 200*time.Millisecond) {
			return false, "Applied, and not waited for: " + text
		}
	}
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
