package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
)

// Undo plans the reversal of an undo log entry. If id is empty, it takes the last change that has something left to
// undo, and refuses if the very last was made on another cluster.
func (f *Fixer) Undo(ctx context.Context, id string) (*Plan, error) {
	// For an empty id, find returns the last change on any cluster. If that is another cluster, f.undo refuses it.
	e, err := f.UndoLog.find(id)
	if err != nil {
		return nil, err
	}
	if id == "" && e.Cluster.ID == f.Latest().Server.ID {
		return f.UndoLast(ctx)
	}
	noCaution := func(*planner) {}
	return f.undo(ctx, e, noCaution)
}

// nothingToUndo is the error for a change that has nothing left to undo.
type nothingToUndo struct{ error }

// maxSkipped is how many changes with nothing left to undo UndoLast may skip. Each costs reads from the server.
const maxSkipped = 20

// UndoLast plans the reversal of this cluster's last change that has something left to undo.
func (f *Fixer) UndoLast(ctx context.Context) (*Plan, error) {
	entries, err := f.UndoLog.Entries()
	if err != nil { // The unreadable file may be the last change.
		return nil, err
	}
	// The entries come newest first. skipped says, for each one so far, why it had nothing to undo.
	var skipped []string
	var newestSkipped time.Time
	for _, e := range entries {
		if len(skipped) == maxSkipped {
			break
		}
		// An entry stands if it is a fix, not an undo, that changed something and has not been undone.
		if e.Cluster.ID != f.Latest().Server.ID || !e.stands() {
			continue
		}
		// A write that may still land is the last change, whatever reading shows now.
		pending := e.uncertain() && f.Latest().Now.Sub(e.At) < maxInFlight
		p, err := f.undo(ctx, e, func(p *planner) {
			for _, why := range facts.First(skipped, 3) {
				p.warn("this is not the last change: %s", why)
			}
			// The user may not expect to undo a change that is much older than the last, or a rollback.
			surprising := newestSkipped.Sub(e.At) > time.Hour || e.Steps[0].replacesTemplate()
			if len(skipped) > 0 && surprising {
				p.guard("it is not the last change, so be sure that you mean it")
			}
		})
		if _, nothingLeft := errors.AsType[nothingToUndo](err); !nothingLeft || pending {
			return p, err
		}
		skipped = append(skipped, err.Error())
		newestSkipped = cmp.Or(newestSkipped, e.At)
	}
	if len(skipped) > 0 {
		return nil, errors.New("the journal holds no change to undo; the last one, " + skipped[0])
	}
	return nil, errors.New("the journal holds no change to undo")
}

// undo plans the reversal of one entry. caution adds the caller's warnings.
func (f *Fixer) undo(ctx context.Context, e *Entry, caution func(*planner)) (*Plan, error) {
	return f.onCurrentView(ctx, func() (*Plan, error) { return f.planUndo(ctx, e, caution) })
}

func (f *Fixer) planUndo(ctx context.Context, e *Entry, caution func(*planner)) (*Plan, error) {
	p, err := f.planner()
	if err != nil {
		return nil, err
	}
	if e.Cluster.ID != p.server.ID {
		return nil, fmt.Errorf("%s (%s) was made on another cluster, then called %s; switch to it, or name another change",
			e.ID, e.Title, e.Cluster.Context)
	}
	if err := f.resolveUncertain(ctx, p.api, e); err != nil {
		return nil, err
	}
	if why := e.whyNotUndoable(); why != "" {
		return nil, nothingToUndo{fmt.Errorf("%s (%s) %s", e.ID, e.Title, why)}
	}
	p.Fix = "undo"
	p.Title = "Undo: " + e.Title
	p.Phrase = e.Steps[0].Object.Name
	p.undoes = e.ID
	p.Reversal = "yes: U on this change in the journal, or kubevitals undo with its ID"
	if e.Undoes != "" { // The entry is itself an undo.
		p.guard("this applies a fix again, without the checks of that fix's own preview")
	}
	for _, s := range slices.Backward(e.Steps) {
		// Pods do not come back, and a Final step is a patch that is not to be undone.
		irreversible := s.Object.Kind == watch.KindPod || s.Final
		// A step may never have been made, and a temporary cordon may have been lifted already.
		if s.state != stateDone || irreversible || e.isTakenBack(s) {
			continue
		}
		now, err := p.find(ctx, s.Object)
		if err != nil {
			return nil, err
		}
		if err := p.reverse(ctx, e, s, now); err != nil {
			return nil, err
		}
	}
	if len(p.steps) == 0 {
		var why string
		if len(p.Warnings) > 0 {
			why = p.Warnings[0]
		}
		return nil, nothingToUndo{fmt.Errorf("%s (%s) has nothing left to undo: %s", e.ID, e.Title, why)}
	}
	caution(p)
	return p.finish(ctx)
}

// whyNotUndoable says why the entry cannot be undone, or is empty.
func (e *Entry) whyNotUndoable() string {
	first := e.Steps[0]
	switch {
	case e.undone:
		return "has already been undone"
	case !e.changed():
		return "changed nothing"
	case e.Undoable():
		return ""
	case first.whyIrreversible() != "":
		return fmt.Sprintf("cannot be undone: %s. If it registers again, use restore-node", first.whyIrreversible())
	case first.Verb == create && first.Object.Kind == watch.KindNode:
		return "cannot be undone; delete-node removes the Node again"
	case first.Verb == create:
		return "cannot be undone"
	}
	return "cannot be undone: deleted pods do not come back"
}

// maxInFlight is how long a server may hold a write before it lands: twice its own default timeout.
const maxInFlight = 2 * time.Minute

// resolveUncertain finds out, by reading, what became of writes whose answer was never noted.
func (f *Fixer) resolveUncertain(ctx context.Context, a api, e *Entry) error {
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
		touched := s.Verb == patch && fixes.CheckUID(s.Object, s.UID, now) == nil && s.countChangesIn(now) > 0
		if s.inEffect(now) || touched {
			verdict = stateDone
		}
		if verdict == stateNotDone && f.Latest().Now.Sub(e.At) < maxInFlight {
			s.state = verdict // The write may still land, so this is not noted in the undo log.
		} else if err := f.UndoLog.mark(e, s, verdict); err != nil {
			return err
		}
	}
	return nil
}
