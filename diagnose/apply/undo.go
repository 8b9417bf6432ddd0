package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/manifest"
)

// Undo plans the reversal of a journal entry. If id is empty, it takes the last change that has
// something left to undo, and refuses if the very last was made on another cluster.
func (f *Fixer) Undo(ctx context.Context, id string) (*Plan, error) {
	e, err := f.Journal.find(id)
	if err != nil {
		return nil, err
	}
	if id == "" && e.Cluster.ID == f.Latest().Server.ID {
		return f.UndoLast(ctx)
	}
	return f.undo(ctx, e, func(*planner) {})
}

// A spent change has nothing left to undo.
type spent struct{ error }

// maxPassed bounds the changes that UndoLast reads the objects of.
const maxPassed = 20

// UndoLast plans the reversal of this cluster's last change that has something left to undo.
func (f *Fixer) UndoLast(ctx context.Context) (*Plan, error) {
	entries, err := f.Journal.Entries()
	if err != nil { // the unreadable one may be the last change
		return nil, err
	}
	var passed []string
	var latest time.Time
	for _, e := range entries {
		if e.Cluster.ID != f.Latest().Server.ID || !e.stands() || len(passed) == maxPassed {
			continue
		}
		// A write that may still land is the last change, whatever reading shows now.
		pending := e.uncertain() && f.Latest().Now.Sub(e.At) < inFlight
		p, err := f.undo(ctx, e, func(p *planner) {
			for _, why := range passed[:min(len(passed), 3)] {
				p.warn("this is not the last change: %s", why)
			}
			if len(passed) > 0 && (latest.Sub(e.At) > time.Hour || isTemplate(e.firstPath())) {
				p.guard("it is not the last change, so be sure that you mean it")
			}
		})
		if _, nothingLeft := errors.AsType[spent](err); !nothingLeft || pending {
			return p, err
		}
		passed, latest = append(passed, err.Error()), cmp.Or(latest, e.At)
	}
	if len(passed) > 0 {
		return nil, errors.New("the journal holds no change to undo; the last one, " + passed[0])
	}
	return nil, errors.New("the journal holds no change to undo")
}

func (e *Entry) firstPath() []string {
	if len(e.Steps[0].Changes) == 0 {
		return nil
	}
	return e.Steps[0].Changes[0].Path
}

// undo plans the reversal of one entry. Caution adds the caller's warnings.
func (f *Fixer) undo(ctx context.Context, e *Entry, caution func(*planner)) (*Plan, error) {
	p, err := f.planner()
	if err != nil {
		return nil, err
	}
	if e.Cluster.ID != p.server.ID {
		return nil, fmt.Errorf("%s (%s) was made on another cluster, then called %s; switch to it, or name another change",
			e.ID, e.Title, e.Cluster.Context)
	}
	if err := f.settle(ctx, p.api, e); err != nil {
		return nil, err
	}
	if why := e.whyFinal(); why != "" {
		return nil, spent{fmt.Errorf("%s (%s) %s", e.ID, e.Title, why)}
	}
	p.Remedy, p.Title, p.undoes, p.Phrase = "undo", "Undo: "+e.Title, e.ID, e.Steps[0].Object.Name
	p.Reversal = "yes: U on this change in the journal, or kubevitals undo with its ID"
	if e.Undoes != "" {
		p.guard("this applies a fix again, without the checks of that fix's own preview")
	}
	for _, s := range slices.Backward(e.Steps) {
		if s.state != stateDone || s.Object.Kind == watch.KindPod || s.Final || e.tidied(s) {
			continue
		}
		now, err := p.find(ctx, s.Object)
		if err != nil {
			return nil, err
		}
		p.reverse(ctx, e, s, now)
	}
	if len(p.steps) == 0 {
		return nil, spent{fmt.Errorf("%s (%s) has nothing left to undo: %s", e.ID, e.Title, append(p.Warnings, "")[0])}
	}
	caution(p)
	return p.finish(ctx)
}

// whyFinal says why the entry cannot be undone, or is empty.
func (e *Entry) whyFinal() string {
	switch first := e.Steps[0]; {
	case e.undone:
		return "has already been undone"
	case !e.changed():
		return "changed nothing"
	case e.Undoable():
		return ""
	case first.finality() != "":
		return fmt.Sprintf("cannot be undone: %s. If it registers again, use restore-node", first.finality())
	case first.Verb == create:
		return "cannot be undone; delete-node removes the Node again"
	}
	return "cannot be undone: deleted pods do not come back"
}

// inFlight is how long a server may hold a write before it lands: twice its own default timeout.
const inFlight = 2 * time.Minute

// settle finds out, by reading, what became of writes whose answer was never noted.
func (f *Fixer) settle(ctx context.Context, a api, e *Entry) error {
	for _, s := range e.Steps {
		if s.state != stateSent {
			continue
		}
		now, err := a.find(ctx, s.Object)
		if err != nil {
			return err
		}
		verdict := stateNotDone
		// A patch that landed may have been edited in part since.
		touched := s.Verb == patch && same(s.Object, s.UID, now) == nil &&
			slices.ContainsFunc(s.Changes, func(c change) bool { return manifest.Equal(get(now.Object, c.Path), c.After) })
		if s.holds(now) || touched {
			verdict = stateDone
		}
		if verdict == stateNotDone && f.Latest().Now.Sub(e.At) < inFlight {
			s.state = verdict // for this undo only
		} else if err := f.Journal.mark(e, s, verdict); err != nil {
			return err
		}
	}
	return nil
}
