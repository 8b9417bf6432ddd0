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

// liftOf returns the step that lifts a temporary cordon or removes a spare, or nil if the given step is neither.
func (e *Entry) liftOf(cordon *step) *step {
	if cordon.Final || (!cordon.cordons() && !cordon.scales()) {
		return nil
	}
	i := slices.IndexFunc(e.Steps, func(s *step) bool { return s.Final && s.Object == cordon.Object && s != cordon })
	if i < 0 {
		return nil
	}
	return e.Steps[i]
}

// cordonReleased reports whether the step is a cordon that has been lifted, or has been handed over to someone else.
func (e *Entry) cordonReleased(cordon *step) bool {
	lift := e.liftOf(cordon)
	return lift != nil && lift.finished()
}

// liftTemporaryCordons lifts the cordons that were only for the time of the fix, however the fix has ended.
// If it has ended well, each waits for its condition first. It returns a sentence on the cordons that stay, if any do.
func (r *run) liftTemporaryCordons(ctx context.Context, endedWell bool) string {
	graceCtx, cancel := process.WithGrace(ctx, uncordonTimeout)
	defer cancel()
	var text string
	var left []string
	for _, cordon := range r.entry.Steps {
		lift := r.entry.liftOf(cordon)
		if lift == nil || !cordon.written() {
			continue
		}
		if cordon.scales() {
			text += r.scaleBack(graceCtx, cordon, lift)
			continue
		}
		r.report("lifting the cordon of %s", cordon.Object)
		if endedWell {
			_ = r.waitBefore(ctx, lift) // a cancelled wait is no reason to leave the cordon
		}
		if why := r.lift(graceCtx, cordon, lift); why != "" {
			left = append(left, fmt.Sprintf("%s (%s)", cordon.Object, why))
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
	case r.whoseCordon(ctx, cordon, r.entry.At, node) == theirs:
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

// LeftoverCordons returns a sentence for each fix that was killed, or could not uncordon, and whose cordons are
// still there.
func (f *Fixer) LeftoverCordons(d *diagnose.Diagnosis) (all []string) {
	for _, e := range f.UndoLog.cached() {
		if e.Cluster.ID != d.Server.ID || e.undone || d.Now.Sub(e.At) > lookBack {
			continue
		}
		var nodes []string
		for _, s := range e.Steps {
			if s.scales() && e.liftOf(s) != nil && s.written() && !e.cordonReleased(s) && !f.UndoLog.running(e) {
				all = append(all, fmt.Sprintf("%s was cut off, and left %s scaled up; to scale it back: kubevitals undo %s",
					e.Fix, s.Object, e.ID))
			}
			if !s.written() || !s.cordons() || !mayBeOurs(d.Node(s.Object.Name), s) {
				continue
			}
			cutOff := e.outcome == "" // A run that is killed writes no outcome.
			temporary := e.liftOf(s) != nil
			if (cutOff || temporary) && !e.cordonReleased(s) {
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
