package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose"
	"kubevitals/watch"
	"kubevitals/watch/process"
	"kubevitals/watch/words"
)

// A fix such as make-room cordons a node only while it works. Its entry in the undo log then has two steps for that
// node: the cordon, and the "lift" that uncordons it, which is marked Final. This file makes the lifts, and reports the
// cordons that a fix left behind because it was killed. A drain's spare replica is taken back in the same way.

// uncordonTimeout is how long lifting our cordons may outlast the end of a fix that is cancelled.
const uncordonTimeout = 10 * time.Second

// takeBackOf returns the step that lifts a temporary cordon or removes a spare, or nil if the change is neither.
func (e *Entry) takeBackOf(change *step) *step {
	if change.Final || (!change.cordons() && !change.scales()) {
		return nil
	}
	i := slices.IndexFunc(e.Steps, func(s *step) bool { return s.Final && s.Object == change.Object && s != change })
	if i < 0 {
		return nil
	}
	return e.Steps[i]
}

// isTakenBack reports whether a temporary change has been taken back, or has been handed over to someone else.
func (e *Entry) isTakenBack(change *step) bool {
	back := e.takeBackOf(change)
	return back != nil && back.finished()
}

// takeBackTemporaryChanges takes back what was only for the time of the fix, however the fix has ended. If it has
// ended well, each cordon waits for its condition first. It returns sentences on what stays, if anything does.
func (r *run) takeBackTemporaryChanges(ctx context.Context, endedWell bool) string {
	graceCtx, cancel := process.WithGrace(ctx, uncordonTimeout)
	defer cancel()
	var text string
	var left []string
	for _, change := range r.entry.Steps {
		back := r.entry.takeBackOf(change)
		if back == nil || !change.written() {
			continue
		}
		if change.scales() {
			text += r.scaleBack(graceCtx, change, back)
			continue
		}
		r.report("lifting the cordon of %s", change.Object)
		if endedWell {
			_ = r.waitBefore(ctx, back) // a cancelled wait is no reason to leave the cordon
		}
		if why := r.lift(graceCtx, change, back); why != "" {
			left = append(left, fmt.Sprintf("%s (%s)", change.Object, why))
		}
	}
	if len(left) == 0 {
		return text
	}
	return text + ". Still cordoned: " + strings.Join(left, ", ")
}

// lift takes back one cordon, or says why it stays. If the cordon is gone, or is now someone else's, it marks the step
// as needless.
func (r *run) lift(ctx context.Context, cordon, lift *step) (whyNot string) {
	node, err := r.find(ctx, cordon.Object)
	switch {
	case err != nil:
		return fmt.Sprintf("%v; undo lifts it", err)
	case !cordon.inEffect(node): // Someone has lifted it already.
	case r.whoseCordon(ctx, r.Latest(), cordon.receipt, r.entry.At, node) == theirs:
		whyNot = "someone else has cordoned it since"
	case r.entry.drainedByOthers(r.Latest(), cordon.Object.Name, r.wereLeaving):
		whyNot = "other pods are leaving it, so someone seems to be draining it; if not: " +
			r.plan.server.Command("uncordon", cordon.Object.Name)
	default:
		if err := r.writeStep(ctx, lift); err != nil {
			return fmt.Sprintf("%v; undo lifts it", err)
		}
		return ""
	}
	_ = r.UndoLog.mark(r.entry, lift, stateNeedless) // Apply reports an undo log that cannot be written.
	return whyNot
}

// Leftovers returns a sentence for each fix that was killed, or could not clean up, and whose cordons or spares are
// still there.
func (f *Fixer) Leftovers(d *diagnose.Diagnosis) (all []string) {
	for _, e := range f.UndoLog.cached() {
		if e.Cluster.ID != d.Server.ID || e.undone || d.Now.Sub(e.At) > lookBack {
			continue
		}
		var nodes []string
		for _, s := range e.Steps {
			if e.leftSpare(d, s) && !f.UndoLog.running(e) {
				all = append(all, fmt.Sprintf("%s was cut off, and left %s scaled up; to scale it back: %s",
					e.Fix, s.Object, scaleCommand(watch.Server{}, s.Object, s.Changes[0].Before)))
			}
			if !s.written() || !s.cordons() || !mayBeOurs(d.Node(s.Object.Name), s) {
				continue
			}
			cutOff := e.outcome == "" // A run that is killed writes no outcome.
			temporary := e.takeBackOf(s) != nil
			if (cutOff || temporary) && !e.isTakenBack(s) {
				nodes = append(nodes, s.Object.Name)
			}
		}
		if len(nodes) > 0 && !f.UndoLog.running(e) {
			all = append(all, fmt.Sprintf("%s was cut off, and left %s cordoned; to uncordon: kubevitals undo %s",
				e.Fix, words.List(nodes, 3), e.ID))
		}
	}
	return all
}

// mayBeOurs reports whether the node is cordoned, and nothing that we watch shows that to be another's cordon.
func mayBeOurs(n *watch.NodeRecord, cordon *step) bool {
	if !n.IsRegistered() || n.Node.UID != cordon.UID || !n.Node.Unschedulable {
		return false
	}
	if n.Node.Cordoner == "" {
		return true
	}
	sameWrite := cordon.receipt.Stamp.IsZero() || n.Node.Cordoned.Equal(cordon.receipt.Stamp)
	return n.Node.Cordoner == fieldManager && sameWrite
}
