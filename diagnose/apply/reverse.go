package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/manifest"
	"kubevitals/watch/words"
)

// reverse plans the reversal of one step of the entry, given its object as it is now, or nil.
func (p *planner) reverse(ctx context.Context, e *Entry, s *step, now *unstructured.Unstructured) {
	switch {
	case s.finality() != "" && now == nil:
		p.warn("%s is not recreated: %s", s.Object, s.finality())
	case s.Verb == remove && now == nil:
		p.recreate(s)
	case s.Verb == remove:
		p.restore(s, now)
	case s.Verb != patch:
	case same(s.Object, s.UID, now) != nil:
		p.warn("%v, and is left alone", same(s.Object, s.UID, now))
	case s.cordons() && s.holds(now):
		p.reverseCordon(ctx, e, s, now)
	default:
		p.reversePatch(ctx, s, now)
	}
}

func (p *planner) recreate(s *step) {
	node := (&unstructured.Unstructured{Object: s.Saved}).DeepCopy()
	for _, field := range []string{
		"uid", "resourceVersion", "creationTimestamp", "selfLink", "deletionTimestamp", "deletionGracePeriodSeconds",
		"ownerReferences", "finalizers",
	} {
		unstructured.RemoveNestedField(node.Object, "metadata", field)
	}
	// Its pod addresses may have gone to another node, and only its kubelet can say that it is Ready.
	unstructured.RemoveNestedField(node.Object, "spec", "podCIDR")
	unstructured.RemoveNestedField(node.Object, "spec", "podCIDRs")
	if readyCondition(node).Status != corev1.ConditionUnknown {
		unstructured.RemoveNestedField(node.Object, "status", "conditions")
	}
	p.steps = append(p.steps, &step{Verb: create, Object: s.Object, Saved: node.Object})
	manifest, _ := json.Marshal(node.Object) // it came from JSON
	p.Commands = append(p.Commands,
		words.Command("printf", "%s", string(manifest))+" | "+p.server.Command("create", "--validate=false", "-f", "-"))
	p.effect("%s is recreated with its labels, annotations and taints, with a new UID and without its pods", s.Object)
	p.Reversal = "no; delete-node removes it again"
}

// reverseCordon lifts only a cordon that is still the entry's own.
func (p *planner) reverseCordon(ctx context.Context, e *Entry, cordon *step, node *unstructured.Unstructured) {
	name := node.GetName()
	switch p.whoseCordon(ctx, cordon, e.At, node) {
	case theirs:
		p.warn("%s stays cordoned: our cordon was lifted, and someone has set another since", name)
		return
	case unknownOwner:
		p.guard("the server cannot tell whether the cordon of " + name + " is still ours, or one that was set since")
	}
	if e.drainedByOthers(p.d, name, e.leavingBy(p.d, e.At.After)) {
		p.guard("other pods are leaving " + name + ", so someone may be draining it")
	}
	lift := p.patch(node, []change{{Path: cordonPath, Before: true}})
	lift.check = func(ctx context.Context, a api, now *unstructured.Unstructured) error {
		if a.whoseCordon(ctx, &step{receipt: receiptOf(node)}, e.At, now) == theirs {
			return errors.New("has been cordoned by someone else since the preview")
		}
		return nil
	}
	p.Commands = append(p.Commands, lift.commands(p.server)...)
	p.effect("uncordons, so that pods may land again")
}

// reversePatch puts back the fields that are still as the step left them.
func (p *planner) reversePatch(ctx context.Context, s *step, now *unstructured.Unstructured) {
	var changes []change
	for _, c := range s.Changes {
		switch value := get(now.Object, c.Path); {
		case manifest.Equal(value, c.After):
			changes = append(changes, change{c.Path, c.After, c.Before})
		case manifest.Equal(value, c.Before):
			p.warn("%s of %s is already as it was", strings.Join(c.Path, "."), s.Object)
		default:
			p.warn("%s of %s has been changed since, and is kept as it is now", strings.Join(c.Path, "."), s.Object)
		}
	}
	wholeTemplate := isTemplate(s.Changes[0].Path)
	if len(changes) == 0 || wholeTemplate && len(changes) < len(s.Changes) {
		return // half of a rollback would roll out what was paused, or pause what was not
	}
	reversal := p.patch(now, changes)
	commands, revision := p.byRevision(ctx, now, reversal)
	p.Commands = append(p.Commands, commands...)
	if reversal.cordons() {
		p.effect("cordons again")
	} else {
		p.effect("whatever the change fixed may return")
	}
	if wholeTemplate {
		p.guardTemplate(s.Object, revision)
	}
	if slices.ContainsFunc(changes, change.evicts) {
		p.guard("a NoExecute taint evicts the pods on " + s.Object.Name + " that do not tolerate it")
	}
}

// guardTemplate demands the name for a template that was rolled back from, unless its pods are known to work.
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

// planDaemonPods adds the effects, guards and promises of an undo for the pods of DaemonSets.
func (p *planner) planDaemonPods() {
	dropped := map[watch.Ref][]*watch.Pod{}
	for _, loss := range p.outlook.daemonLosses(p.d) {
		dropped[loss.daemonSet] = loss.dropped
		p.effect("%s: deletes %s at once, on nodes that it no longer selects", loss.daemonSet,
			words.Count(len(loss.dropped), "pod"))
	}
	for _, s := range p.steps {
		t, edited := p.d.Table(s.Object), p.outlook.daemonSets[s.Object]
		if t == nil || edited == nil {
			continue
		}
		newTemplate, staying := !maps.Equal(t.Fields, edited.Fields), max(0, t.Running()-len(dropped[s.Object]))
		switch {
		case edited.OnDelete && !t.OnDelete:
			p.effect("%s: is paused again, and restarts nothing", s.Object)
		case t.OnDelete && !edited.OnDelete:
			p.effect("%s: its rollout goes on", s.Object)
			if fixes.NewPodsFail(p.d.Snapshot, t) {
				p.guard("pods of the template that it would roll out have failed")
			}
		case newTemplate && len(t.Pods) == 0:
			p.effect("%s: starts its pods again", s.Object)
		case newTemplate && staying > 0:
			p.effect("%s: %s", s.Object, t.Restarts(staying))
		}
		if !edited.OnDelete && (newTemplate || t.OnDelete) {
			p.promises = append(p.promises, stillServes(t, newTemplate))
		}
	}
}

// stillServes promises that the rollout has come to rest, with a ready pod wherever one was and is still wanted.
// Trouble on other nodes may be what the undone fix had cured.
func stillServes(before *placement.Table, newTemplate bool) promise {
	served := sets.New[string]()
	for _, pod := range before.Pods {
		if pod.Ready && !pod.Deleting {
			served.Insert(pod.Node)
		}
	}
	return func(d *diagnose.Diagnosis) (bool, string) {
		t := d.Table(before.Ref())
		if t == nil {
			return false, before.Ref().String() + " is gone"
		}
		landed := !t.Unseen && !t.OnDelete && (!newTemplate || t.Generation != before.Generation)
		hurt := slices.ContainsFunc(t.Troubles, func(row placement.Row) bool {
			return served.Has(row.Node) && row.State != placement.NodeDown
		})
		// A rollout that meets trouble elsewhere stops there, and replaces no more pods.
		rolling := len(t.Troubles) == 0 && slices.ContainsFunc(t.Pods, t.Outdated)
		return landed && !hurt && !rolling, fmt.Sprintf("the change is reversed; %d of %d ready", t.Running(), t.Targets)
	}
}
