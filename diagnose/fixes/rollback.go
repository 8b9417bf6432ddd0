package fixes

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/manifest"
)

// Rollback gives a DaemonSet the template of an earlier revision.
const Rollback = "rollback"

func init() {
	register(Fix{
		ID: Rollback, Rank: 104, For: forTable(OfferRollback), Plan: planDaemonSet(planRollback),
		Rights: []Right{patchDaemonSets, deletePods},
	})
}

// OfferRollback goes to the last revision whose pods were healthy. It returns the zero Offer if there is none.
func OfferRollback(v *facts.View, t *placement.Table) finding.Offer {
	history := workload.RolloutOf(v.Snapshot, t.DaemonSetRecord)
	good, _ := history.LastGood() // If there is none, its Number is 0, and revisions count from 1.
	// Under a pause, the revisions in between were only tried on a few nodes.
	if usual, found := history.MostRun(); found && t.Paused {
		good = usual
	}
	return offerRevision(v, t, history, good.Number)
}

// OfferRollbackTo goes to the revision with that number. It returns the zero Offer unless that is an earlier one.
func OfferRollbackTo(v *facts.View, t *placement.Table, number int64) finding.Offer {
	return offerRevision(v, t, workload.RolloutOf(v.Snapshot, t.DaemonSetRecord), number)
}

// offerRevision offers the revision with that number. history[0] is the present revision.
func offerRevision(v *facts.View, t *placement.Table, history workload.Rollout, number int64) finding.Offer {
	target, exists := history.Numbered(number)
	if !exists || number == history[0].Number {
		return finding.Offer{}
	}
	if t.StatusOutdated { // The controller has not seen the latest spec, so history may lack the present revision.
		return finding.Offer{}
	}
	title := fmt.Sprintf("Roll %s back to revision %d", t.Ref(), number)
	cost := withoutPause(t).DescribeRestarts(t.TargetCount - target.Pods) // Pods that still run that revision stay.
	o := daemonSetOffer(t.DaemonSetRecord, onUpNodes(t.Troubles), Rollback, title, cost)
	o.Revision = number
	// NewPodsFail keeps the offer valid while those pods fail, even if the finding lapses between two crashes.
	o.NewPodsFail = history[0].Present.Failing > 0
	o.Command = v.Server.Command("rollout", "undo", "daemonset/"+t.Name, "-n", t.Namespace,
		fmt.Sprint("--to-revision=", number))
	if t.Paused { // The pause must end too, or the controller would leave the failing pods as they are.
		resume := OfferResume(v, t)
		o.Patch = resume.Patch
		o.Targets = resume.Targets
		o.Command += " && " + resume.Command
	}
	return o
}

func planRollback(p *Plan, t *placement.Table) error {
	history := workload.RolloutOf(p.Snapshot, t.DaemonSetRecord)
	target, exists := history.Numbered(p.Offer.Revision)
	if !exists {
		return errors.New("its revisions have changed since this fix was worked out; ask for the fix again")
	}
	if err := restoreTemplate(p, target); err != nil {
		return err
	}
	p.effect("leaves revision %d (%s) for revision %d (%s)", history[0].Number, history[0].HealthText(), target.Number,
		target.HealthText())
	p.effect("%s", p.Offer.Cost)
	if owner := Owner(p.Subject); owner != "" {
		p.warn("%s manages DaemonSet %s and may revert this. Roll back there too", owner, t.Ref())
	}
	switch {
	case target.Fails():
		p.guard("revision %d has had failing pods", target.Number)
	case target.Abandoned:
		p.guard("revision %d was itself rolled back", target.Number)
	case !target.Healthy():
		p.guard("we saw no pod of revision %d, so we cannot tell that it worked", target.Number)
	}
	switch {
	case t.Paused:
		p.effect("ends the pause")
		p.Reversal = "puts the present template back, paused, so that no pod restarts"
		p.Recovery = canaryNodesAreBack(facts.TrialOf(p.View, t))
	case t.OnDelete:
		p.deleteStuckPods(facts.Filter(p.stuckPods(t), func(pod *watch.Pod) bool { return pod.TemplateHash != target.Hash }))
		p.Reversal = "puts the present template back, and restarts nothing"
	default:
		p.Reversal = "yes; that rolls out the present template again"
	}
	p.Result = p.rolledOut(t, rolloutGoal{newTemplate: true, hash: target.Hash})
	return nil
}

// restoreTemplate makes one write of the revision's template and of the offer's patch, which ends a pause.
func restoreTemplate(p *Plan, target workload.Revision) error {
	ref := p.Offer.Subject
	byName := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", target.Name).String()}
	stored, err := ReadRevisions(p.Live, p.Subject, byName)
	if err != nil {
		return err
	}
	if len(stored) != 1 || stored[0].Number != target.Number {
		return fmt.Errorf("%s no longer has a revision %d; ask for the fix again", ref, target.Number)
	}
	template := Change{
		Path:   TemplatePath,
		Before: Field(p.Subject.Object, TemplatePath),
		After:  p.Live.DryRunTemplate(ref, stored[0].Template), // The server may have gained defaults since.
	}
	if manifest.Equal(template.Before, template.After) {
		return fmt.Errorf("%s already has the template of revision %d", ref, target.Number)
	}
	p.write(Patch{Object: p.Subject, Changes: append([]Change{template}, ChangesFor(p.Subject.Object, p.OfferPatch)...)})
	p.OfferPatch = nil // It is part of the write above, and must not be sent by itself too.
	return nil
}

// A StoredRevision is a ControllerRevision as the server has it, so that no field is lost which our Go types lack.
type StoredRevision struct {
	Number   int64
	Template map[string]any
}

// ReadRevisions reads those of a DaemonSet's revisions that the options select.
func ReadRevisions(live Live, ds *unstructured.Unstructured, options metav1.ListOptions) ([]StoredRevision, error) {
	items, err := live.List(appsv1.SchemeGroupVersion.WithResource("controllerrevisions"), ds.GetNamespace(), options)
	if err != nil {
		return nil, fmt.Errorf("cannot read the revisions of %s: %w", RefOf(ds), err)
	}
	var revisions []StoredRevision
	for _, item := range items {
		number, _, _ := unstructured.NestedInt64(item.Object, "revision")
		template, _, _ := unstructured.NestedMap(item.Object, "data", "spec", "template")
		// A ControllerRevision stores the template as a strategic merge patch. "$patch" is that patch's directive, and no
		// field of the template.
		delete(template, "$patch")
		if metav1.IsControlledBy(&item, ds) && len(template) > 0 {
			revisions = append(revisions, StoredRevision{number, template})
		}
	}
	return revisions, nil
}
