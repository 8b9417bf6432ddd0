package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/manifest"
	"kubevitals/watch/words"
)

// This file plans an undo. The planner calls reverse for each step (one write) of the undo log's entry, the last first.
// A deleted object is created again, and a patched field is put back unless someone has changed it since. p.warn adds a
// warning to the preview, and p.guard makes the user type the object's name to confirm.

// reverse plans the reversal of one step of the entry, given its object as it is now, or nil.
func (p *planner) reverse(ctx context.Context, e *Entry, s *step, current *unstructured.Unstructured) error {
	if s.Verb == remove {
		return p.reverseDelete(ctx, s, current)
	}
	if s.Verb != patch {
		return nil
	}
	if err := fixes.CheckUID(s.Object, s.UID, current); err != nil {
		p.warn("%v, and is left alone", err)
	} else if s.cordons() && s.inEffect(current) {
		p.reverseCordon(ctx, e, s, current)
	} else {
		p.reversePatch(ctx, s, current)
	}
	return nil
}

// reverseDelete creates the object again. A Node that has registered again gets its labels and taints back.
func (p *planner) reverseDelete(ctx context.Context, s *step, current *unstructured.Unstructured) error {
	switch {
	case current == nil && s.whyIrreversible() != "":
		p.warn("%s is not recreated: %s", s.Object, s.whyIrreversible())
	case current == nil:
		p.recreate(s)
	case s.Object.Kind == watch.KindNode:
		wanted := &fixes.Plan{Subject: current}
		wanted.RestoreMetadata(&unstructured.Unstructured{Object: s.Saved})
		return p.addWanted(ctx, wanted)
	default:
		p.warn("%s %s exists again, and is left alone", s.Object.Kind, s.Object)
	}
	return nil
}

// recreate plans the creation of the object that a delete saved.
func (p *planner) recreate(s *step) {
	obj := (&unstructured.Unstructured{Object: s.Saved}).DeepCopy()
	for _, field := range []string{
		"uid", "resourceVersion", "creationTimestamp", "selfLink", "deletionTimestamp", "deletionGracePeriodSeconds",
		"ownerReferences", "finalizers",
	} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	if s.Object.Kind == watch.KindNode {
		// Its pod addresses may have gone to another node, and only its kubelet can say that it is Ready.
		unstructured.RemoveNestedField(obj.Object, "spec", "podCIDR")
		unstructured.RemoveNestedField(obj.Object, "spec", "podCIDRs")
		if fixes.ReadyCondition(obj).Status != corev1.ConditionUnknown {
			unstructured.RemoveNestedField(obj.Object, "status", "conditions")
		}
		p.effect("%s is recreated with its labels, annotations and taints, with a new UID and without its pods", s.Object)
		p.Reversal = "no; delete-node removes it again"
	} else {
		p.effect("%s %s is recreated with a new UID, and without its owners and finalizers", s.Object.Kind, s.Object)
		p.Reversal = "no"
	}
	p.steps = append(p.steps, &step{Verb: create, Object: s.Object, Saved: obj.Object})
	text, _ := json.Marshal(obj.Object) // It came from JSON.
	p.Commands = append(p.Commands,
		words.Command("printf", "%s", string(text))+" | "+p.server.Command("create", "--validate=false", "-f", "-"))
}

// reverseCordon lifts only a cordon that is still the entry's own.
func (p *planner) reverseCordon(ctx context.Context, e *Entry, cordon *step, node *unstructured.Unstructured) {
	name := node.GetName()
	owner := p.whoseCordon(ctx, p.d, cordon.receipt, e.At, node)
	switch owner {
	case theirs:
		p.warn("%s stays cordoned: our cordon was lifted, and someone has set another since", name)
		return
	case unknownOwner:
		p.guard("the server cannot tell whether the cordon of " + name + " is still ours, or one that was set since")
	}
	// A pod whose grace period ended before the entry began is no sign of a new drain.
	endedBeforeEntry := func(deadline time.Time) bool { return e.At.After(deadline) }
	leavingBefore := e.terminatingPods(p.d, endedBeforeEntry)
	if e.drainedByOthers(p.d, name, leavingBefore) {
		p.guard("other pods are leaving " + name + ", so someone may be draining it")
	}
	lift := p.patch(node, []fixes.Change{{Path: cordonPath, Before: true, After: nil}}) // nil removes the field.
	// This check runs when the plan is applied. It compares with the node as the preview saw it.
	stillOurs := func(ctx context.Context, a api, current *unstructured.Unstructured) error {
		switch ownerNow := a.whoseCordon(ctx, p.Latest(), receiptOf(node), e.At, current); {
		case ownerNow == theirs:
			return errors.New("has been cordoned by someone else since the preview")
		case ownerNow == unknownOwner && owner == ours: // The preview did not warn of this doubt.
			return errors.New("may have been cordoned by someone else since the preview, as the server can no longer tell; " +
				"preview the undo again")
		}
		return nil
	}
	lift.checks = append(lift.checks, stillOurs)
	p.Commands = append(p.Commands, lift.commands(p.server)...)
	p.effect("uncordons, so that pods may land again")
}

// reversePatch puts back the fields that are still as the step left them.
func (p *planner) reversePatch(ctx context.Context, s *step, current *unstructured.Unstructured) {
	var changes []fixes.Change
	for _, c := range s.Changes {
		value := fixes.Field(current.Object, c.Path)
		switch {
		case manifest.Equal(value, c.After):
			changes = append(changes, fixes.Change{Path: c.Path, Before: c.After, After: c.Before})
		case manifest.Equal(value, c.Before):
			p.warn("%s of %s is already as it was", strings.Join(c.Path, "."), s.Object)
		default:
			p.warn("%s of %s has been changed since, and is kept as it is now", strings.Join(c.Path, "."), s.Object)
		}
	}
	wholeTemplate := s.replacesTemplate()
	// Half of a rollback would roll out what was paused, or pause what was not.
	halfOfRollback := wholeTemplate && len(changes) < len(s.Changes)
	if len(changes) == 0 || halfOfRollback {
		return
	}
	reversal := p.patch(current, changes)
	commands, revision := p.reversalCommands(ctx, current, reversal)
	p.Commands = append(p.Commands, commands...)
	if reversal.cordons() {
		p.effect("cordons again")
	} else {
		p.effect("if the change cured any trouble, that may return")
	}
	if wholeTemplate {
		p.guardTemplate(s.Object, revision)
	}
	if slices.ContainsFunc(changes, fixes.Change.Evicts) {
		p.guard("a NoExecute taint evicts the pods on " + s.Object.Name + " that do not tolerate it")
	}
}

// guardTemplate makes the user type the name before an undo puts back a template that a rollback replaced, unless that
// template's pods are known to work. The number is the template's revision.
func (p *planner) guardTemplate(daemonSet watch.Ref, number int64) {
	var revision workload.Revision
	if record := p.d.DaemonSet(daemonSet); record != nil {
		revision, _ = workload.RolloutOf(p.d.Snapshot, record).Numbered(number)
	}
	switch {
	case revision.Fails():
		p.guard("it puts back the template that was rolled back from, whose pods have failed")
	case !revision.Healthy():
		p.guard("it puts back the template that was rolled back from, with whatever was wrong with it")
	}
}

// planDaemonPods adds the effects, guards and results of an undo for the pods of DaemonSets. t is a DaemonSet as it
// is now, and edited is the same after the undo. A paused rollout is one with the strategy OnDelete.
func (p *planner) planDaemonPods() {
	dropped := map[watch.Ref][]*watch.Pod{}
	for _, loss := range p.outlook.daemonLosses(p.d) {
		dropped[loss.daemonSet] = loss.dropped
		p.effect("%s: deletes %s at once, on nodes that it no longer selects", loss.daemonSet,
			words.Count(len(loss.dropped), "pod"))
	}
	for _, s := range p.steps {
		t := p.d.PlacementTable(s.Object)
		edited := p.outlook.daemonSets[s.Object]
		if t == nil || edited == nil {
			continue
		}
		newTemplate := !maps.Equal(t.Fields, edited.Fields) // Fields has a digest of each part of the template.
		staying := max(0, t.Running()-len(dropped[s.Object]))
		switch {
		case edited.OnDelete && !t.OnDelete:
			p.effect("%s: is paused again, and restarts nothing", s.Object)
		case t.OnDelete && !edited.OnDelete && newTemplate:
			p.effect("%s: gets its earlier template back, and its pause ends", s.Object)
		case t.OnDelete && !edited.OnDelete:
			p.effect("%s: its rollout goes on", s.Object)
			if fixes.NewPodsFail(p.d.Snapshot, t) {
				p.guard("pods of the template that it would roll out have failed")
			}
		case newTemplate && len(t.Pods) == 0:
			p.effect("%s: starts its pods again", s.Object)
		case newTemplate && staying > 0:
			p.effect("%s: %s", s.Object, t.DescribeRestarts(staying))
		}
		rollsOut := !edited.OnDelete && (newTemplate || t.OnDelete)
		if rollsOut {
			p.results = append(p.results, stillServes(t, newTemplate))
		}
	}
}

// stillServes is the result that the rollout has come to rest, with a ready pod wherever one was and is still wanted.
// Trouble on other nodes may be what the undone fix had cured.
func stillServes(before *placement.Table, newTemplate bool) fixes.Result {
	served := sets.New[string]()
	for _, pod := range before.Pods {
		if pod.Ready && !pod.Deleting {
			served.Insert(pod.Node)
		}
	}
	return func(v *facts.View) (bool, string) {
		t := v.Table(before.Ref())
		if t == nil {
			return false, before.Ref().String() + " is gone"
		}
		// Our view must have caught up with the undo's edit before its pods can be judged.
		templateShows := !newTemplate || t.Generation != before.Generation
		editShows := templateShows && !t.StatusOutdated && !t.OnDelete && !t.MayLackNewPods()
		hurt := slices.ContainsFunc(t.Troubles, func(row placement.Row) bool {
			return served.Has(row.Node) && row.State != placement.NodeDown
		})
		// A rollout that meets trouble elsewhere stops there, and replaces no more pods.
		rolling := len(t.Troubles) == 0 && slices.ContainsFunc(t.Pods, t.Outdated)
		text := fmt.Sprintf("the change is reversed; %d of %d ready", t.Running(), t.TargetCount)
		return editShows && !hurt && !rolling, text
	}
}

// reversalCommands gives the kubectl equivalent of an undo's patch. A change of the whole template is worded as
// kubectl's rollback if a revision still holds that template. It also returns that revision's number, or 0.
func (p *planner) reversalCommands(ctx context.Context, ds *unstructured.Unstructured, s *step) ([]string, int64) {
	templateIndex := slices.IndexFunc(s.Changes, fixes.Change.IsTemplate)
	if templateIndex < 0 {
		return s.commands(p.server), 0
	}
	selected, _, _ := unstructured.NestedStringMap(ds.Object, "spec", "selector", "matchLabels")
	// If the revisions cannot be read, the command is a patch.
	stored, _ := fixes.ReadRevisions(p.live(ctx), ds, metav1.ListOptions{LabelSelector: words.Labels(selected)})
	for _, r := range stored {
		if manifest.Equal(r.Template, s.Changes[templateIndex].After) {
			// The other changes may be a pause, which must be in place first.
			others := &step{Object: s.Object, Changes: slices.Delete(slices.Clone(s.Changes), templateIndex, templateIndex+1)}
			rollBack := p.server.Command("rollout", "undo", "daemonset/"+ds.GetName(), "-n", ds.GetNamespace(),
				fmt.Sprint("--to-revision=", r.Number))
			return append(others.commands(p.server), rollBack), r.Number
		}
	}
	return s.commands(p.server), 0
}
