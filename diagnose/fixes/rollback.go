package fixes

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Rollback gives a DaemonSet the template of an earlier revision.
const Rollback = "rollback"

func init() {
	register(Remedy{
		ID: Rollback, Rank: 104, For: forTable(OfferRollback), Plan: planDaemonSet(planRollback),
		Rights: []Right{patchDaemonSets, deletePods},
	})
}

// OfferRollback goes to the last revision whose pods were healthy. It returns the zero Offer if there is none.
func OfferRollback(v *facts.View, t *placement.Table) finding.Offer {
	history := workload.RolloutOf(v.Snapshot, t.DaemonSetRecord)
	good, _ := history.LastGood()
	return rollBack(v, t, history, good.Number)
}

// OfferRollbackTo returns the zero Offer unless that is an earlier revision.
func OfferRollbackTo(v *facts.View, t *placement.Table, number int64) finding.Offer {
	return rollBack(v, t, workload.RolloutOf(v.Snapshot, t.DaemonSetRecord), number)
}

func rollBack(v *facts.View, t *placement.Table, history workload.Rollout, number int64) finding.Offer {
	to, exists := history.Numbered(number)
	if !exists || number == history[0].Number || t.Unseen {
		return finding.Offer{}
	}
	o := daemonSetOffer(t.DaemonSetRecord, onUpNodes(t.Troubles), Rollback,
		fmt.Sprintf("Roll %s back to revision %d", t.Ref(), number), resumed(t).Restarts(t.Targets-to.Pods))
	grounds := &o.Grounds
	grounds.Revision, grounds.Failing = number, history[0].Present.Failing > 0
	o.Command = v.Server.Command("rollout", "undo", "daemonset/"+t.Name, "-n", t.Namespace,
		fmt.Sprint("--to-revision=", number))
	if t.Paused { // or the controller would leave the failing pods as they are
		resume := OfferResume(v, t)
		o.Patch, o.Targets, o.Command = resume.Patch, resume.Targets, o.Command+" && "+resume.Command
	}
	return o
}

func planRollback(d *Draft, t *placement.Table) {
	history := workload.RolloutOf(d.Snapshot, t.DaemonSetRecord)
	to, exists := history.Numbered(d.Offer.Grounds.Revision)
	if !exists {
		d.Refusal = "its revisions have changed since this fix was worked out; ask for the fix again"
		return
	}
	d.Operation, d.Revision = RestoreTemplate, to
	d.effect("leaves revision %d (%s) for revision %d (%s)", history[0].Number, history[0].Record(), to.Number,
		to.Record())
	d.effect("%s", d.Offer.Cost)
	switch {
	case to.Fails(), to.Abandoned:
		d.guard("revision %d %s", to.Number, words.Either(to.Fails(), "has had failing pods", "was itself rolled back"))
	case !to.Healthy():
		d.guard("we saw no pod of revision %d, so we cannot tell that it worked", to.Number)
	}
	d.Reversal = "yes; that rolls out the present template again"
	switch {
	case t.Paused:
		d.effect("ends the pause")
		d.Reversal = "puts the present template back, paused, so that no pod restarts"
	case t.OnDelete:
		d.Delete = slices.DeleteFunc(d.stuckPods(t), func(p *watch.Pod) bool { return p.Template == to.Hash })
		d.Reversal = "puts the present template back, and restarts nothing"
	}
	d.Result = rolledOut(t, d.Offer, d.Now, to.Hash)
}
