package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// admissionLag is time for admission to see a namespace's change, or the next pod gets the old selector.
const admissionLag = time.Second

func clusterOf(d *diagnose.Diagnosis) fixes.Cluster {
	return fixes.Cluster{Snapshot: d.Snapshot, Table: d.Table}
}

// add takes one offer into the plan: its patch, and then what its remedy drafts.
func (p *planner) add(ctx context.Context, o finding.Offer) error {
	r, known := fixes.Find(o.ID)
	if !known {
		return fmt.Errorf("there is no plan for the remedy %q", o.ID)
	}
	subject, err := p.read(ctx, o.Subject, o.UID)
	if err != nil {
		return err
	}
	if len(changesFor(subject.Object, o.Assumes, nil)) > 0 {
		return fmt.Errorf("%s was edited after this fix was worked out; ask for the fix again", o.Subject)
	}
	draft := &fixes.Draft{Cluster: clusterOf(p.d), Offer: o, Subjects: p.subjects}
	draft.Troubled = slices.ContainsFunc(p.d.About(o.Subject), func(f *finding.Finding) bool {
		return f.Severity != finding.Info
	})
	r.Plan(draft)
	if draft.Refusal != "" {
		return errors.New(draft.Refusal)
	}

	for _, text := range draft.Effects {
		p.effect("%s", text)
	}
	// The other writes word their own commands, from the objects as they are now.
	if o.Patch != nil || len(draft.Evict) > 0 || draft.Operation != 0 && o.Command != "" {
		p.Commands = append(p.Commands, o.Command)
	}
	if o.Patch != nil {
		if err := p.patchTargets(ctx, draft, subject); err != nil {
			return err
		}
	}
	if err := p.operate(ctx, draft, subject); err != nil {
		return err
	}
	p.follow(draft, subject)
	return nil
}

func (p *planner) follow(draft *fixes.Draft, subject *unstructured.Unstructured) {
	for _, text := range draft.Warnings {
		p.warn("%s", text)
	}
	for _, text := range draft.Guards {
		p.guard(text)
	}
	p.Reversal, p.facts = cmp.Or(draft.Reversal, p.Reversal), append(p.facts, draft.Facts...)
	p.slack = max(p.slack, draft.Slack)
	if draft.Result != nil {
		p.promises = append(p.promises, func(d *diagnose.Diagnosis) (bool, string) { return draft.Result(clusterOf(d)) })
	}
	for _, pod := range draft.Displaces {
		p.outlook.displaced = p.outlook.displaced.Union(sets.New(pod.UID))
	}
	if len(draft.Delete) > 0 {
		p.deleteStuck(draft.Delete, len(p.steps) > 0)
	}
	if draft.Wake {
		p.wake(subject)
	}
}

func (p *planner) operate(ctx context.Context, draft *fixes.Draft, subject *unstructured.Unstructured) error {
	switch draft.Operation {
	case fixes.RemoveNode:
		return p.deleteNode(ctx, subject)
	case fixes.RestoreMetadata:
		return p.restoreNode(subject)
	case fixes.EvictPods:
		p.draining = append(p.draining, subject)
	case fixes.TaintOutOfService:
		return p.outOfService(ctx, subject)
	case fixes.LiftTaint:
		p.liftTaint(subject, draft.Offer.Grounds.Taint)
	case fixes.DeleteFromSilentNode:
		return p.deleteStranded(ctx, subject, draft.Stranded, draft.Force)
	case fixes.RemovePod:
		p.deletePod(subject)
	case fixes.RestoreTemplate:
		return p.restoreTemplate(ctx, subject, draft.Revision)
	case fixes.TryPriority:
		return p.tryPriority(ctx, subject)
	}
	if len(draft.Evict) > 0 {
		return p.makeRoom(ctx, draft.Offer.Subject, draft.Evict)
	}
	return nil
}

func (p *planner) patchTargets(ctx context.Context, draft *fixes.Draft, subject *unstructured.Unstructured) error {
	o := draft.Offer
	for _, ref := range o.Targets {
		target := subject
		if ref != o.Subject {
			var err error
			if target, err = p.read(ctx, ref, ""); err != nil {
				return err
			}
		}
		s := p.patch(target, changesFor(target.Object, o.Patch, nil))
		s.Final = draft.Final
		p.guardRelabelling(s)
		if !draft.Final && draft.Operation != fixes.RestoreTemplate {
			p.warnOfOwner(target, o.Patch)
		}
	}
	return nil
}

func (p *planner) patch(target *unstructured.Unstructured, changes []change) *step {
	s := &step{Verb: patch, Object: refOf(target), UID: string(target.GetUID()), Changes: changes}
	s.edited = withChanges(target.Object, changes)
	if s.Object.Kind == watch.KindDaemonSet { // any edit could change what the preview said
		s.check = func(_ context.Context, _ api, now *unstructured.Unstructured) error {
			if now.GetGeneration() != target.GetGeneration() {
				return errors.New("was edited after the preview")
			}
			return nil
		}
	}
	again := slices.ContainsFunc(p.steps, func(t *step) bool {
		return t.Object == s.Object && reflect.DeepEqual(t.Changes, changes)
	})
	if len(changes) > 0 && !again {
		p.steps = append(p.steps, s)
	}
	return s
}

// guardRelabelling names the values of a node's labels that the step would overwrite.
func (p *planner) guardRelabelling(s *step) {
	for _, c := range s.Changes {
		if s.Object.Kind == watch.KindNode && len(c.Path) == 3 && c.Path[1] == "labels" && c.Before != nil {
			p.guard(fmt.Sprintf("it overwrites %s=%v, which other workloads may select", c.Path[2], c.Before))
		}
	}
}

func (p *planner) deleteStuck(pods []*watch.Pod, afterPatch bool) {
	command := []string{"delete", "pod", "-n", pods[0].Namespace}
	for i, pod := range pods {
		s := &step{Verb: remove, Object: pod.Ref(), UID: pod.UID, check: stillUnready}
		if i == 0 && afterPatch {
			s.pause = admissionLag
		}
		p.steps, command = append(p.steps, s), append(command, pod.Name)
	}
	p.effect("deletes %s, which the controller replaces", words.Count(len(pods), "stuck pod"))
	p.Commands = append(p.Commands, p.server.Command(command...))
}

// wake has the controller look at a DaemonSet again.
func (p *planner) wake(ds *unstructured.Unstructured) {
	path := []string{"metadata", "annotations", "kubevitals.io/woken"}
	s := p.patch(ds, []change{{Path: path, Before: get(ds.Object, path), After: p.d.Now.Format(time.RFC3339Nano)}})
	s.pause = admissionLag
	p.Commands = append(p.Commands, s.commands(p.server)...)
	p.effect("annotates the DaemonSet itself, so that its controller tries again at once")
}
