package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
)

// This file turns what a fix wants, a [fixes.Plan], into steps. It handles each kind of write, and has no code for any
// particular fix.

// addOffer asks the offer's fix what it wants written, and adds that to our plan.
func (p *planner) addOffer(ctx context.Context, o finding.Offer) error {
	fix, known := fixes.Find(o.ID)
	if !known {
		return fmt.Errorf("there is no plan for the remedy %q", o.ID)
	}
	subject, err := p.read(ctx, o.Subject, o.UID)
	if err != nil {
		return err
	}
	// Assumes holds, as a merge patch, the values on which the offer was built. It changes nothing while they hold.
	if len(fixes.ChangesFor(subject.Object, o.Assumes)) > 0 {
		return fmt.Errorf("%s was edited after this fix was worked out; ask for the fix again", o.Subject)
	}
	wanted := &fixes.Plan{
		View: p.d.View(), Offer: o, Subject: subject, Subjects: p.subjects, Troubled: p.d.Trouble(o.Subject) != nil,
		Live: p.live(ctx), OfferPatch: o.Patch, Reversal: p.Reversal,
	}
	if o.Command != "" {
		wanted.Commands = []string{o.Command}
	}
	if err := fix.Plan(wanted); err != nil {
		return err
	}
	return p.addWanted(ctx, wanted)
}

// addWanted takes a fix's writes, words, guards and results into our plan.
func (p *planner) addWanted(ctx context.Context, wanted *fixes.Plan) error {
	p.Commands = append(p.Commands, wanted.Commands...)
	if err := p.addOfferPatch(ctx, wanted); err != nil {
		return err
	}
	for _, write := range wanted.Writes {
		if err := p.addWrite(ctx, write, wanted.Subject); err != nil {
			return err
		}
	}
	for _, text := range wanted.Effects {
		p.effect("%s", text)
	}
	for _, text := range wanted.Warnings {
		p.warn("%s", text)
	}
	p.guards = append(p.guards, wanted.Risks...)
	for _, text := range wanted.Guards {
		p.guard(text)
	}
	for _, result := range []fixes.Result{wanted.Result, wanted.Recovery} {
		if result != nil {
			p.results = append(p.results, result)
		}
	}
	for _, pod := range wanted.Displaces {
		p.outlook.displaced = p.outlook.displaced.Union(sets.New(pod.UID))
	}
	p.Reversal = cmp.Or(wanted.Reversal, p.Reversal)
	p.facts = append(p.facts, wanted.Facts...)
	p.restores = append(p.restores, wanted.Restores...)
	p.slack = max(p.slack, wanted.Slack)
	return nil
}

// addOfferPatch adds a step for each target of the offer's merge patch.
func (p *planner) addOfferPatch(ctx context.Context, wanted *fixes.Plan) error {
	if wanted.OfferPatch == nil {
		return nil
	}
	for _, ref := range wanted.Offer.Targets {
		const anyUID = ""
		target, err := p.readUnlessSubject(ctx, ref, anyUID, wanted.Subject)
		if err != nil {
			return err
		}
		s := p.patch(target, fixes.ChangesFor(target.Object, wanted.OfferPatch))
		s.Final = wanted.Final // A final patch is not to be undone.
		p.guardRelabelling(s)
		if !wanted.Final {
			p.warnOfOwner(target, wanted.OfferPatch)
		}
	}
	return nil
}

func (p *planner) addWrite(ctx context.Context, write fixes.Write, subject *unstructured.Unstructured) error {
	switch w := write.(type) {
	case fixes.Patch:
		s := p.patch(w.Object, w.Changes)
		s.pause = w.Pause
		p.addCheck(s, w.Check)
		if w.AddsCommand {
			p.Commands = append(p.Commands, s.commands(p.server)...)
		}
	case fixes.Delete:
		return p.addDelete(ctx, w, subject)
	case fixes.Evict:
		return p.addEvictions(ctx, w)
	case fixes.DrainNode:
		p.draining = append(p.draining, w.Node) // All the nodes are planned together, once every offer is in.
		p.ScalesUp = w.ScalesUp
	}
	return nil
}

func (p *planner) addDelete(ctx context.Context, w fixes.Delete, subject *unstructured.Unstructured) error {
	if w.UID == "" {
		return fmt.Errorf("the fix gives no UID for %s %s, which it would delete", w.Object.Kind, w.Object)
	}
	s := &step{Verb: remove, Object: w.Object, UID: w.UID, Force: w.Force}
	if len(p.steps) > 0 { // The pause comes between steps, so the first has none.
		s.pause = w.Pause
	}
	if w.Object.Kind != watch.KindPod {
		obj, err := p.readUnlessSubject(ctx, w.Object, w.UID, subject)
		if err != nil {
			return err
		}
		saved := obj.DeepCopy()
		saved.SetManagedFields(nil)
		unstructured.RemoveNestedField(saved.Object, "status", "images") // A Node's list of images is long, and of no use.
		s.Saved = saved.Object
	}
	p.addCheck(s, w.Check)
	p.steps = append(p.steps, s)
	return nil
}

// readUnlessSubject reads an object, unless it is the offer's subject, which has just been read.
func (p *planner) readUnlessSubject(
	ctx context.Context, ref watch.Ref, uid string, subject *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	if ref == fixes.RefOf(subject) {
		return subject, fixes.CheckUID(ref, uid, subject)
	}
	return p.read(ctx, ref, uid)
}

// addCheck gives the step a fix's own check, if there is one.
func (p *planner) addCheck(s *step, check fixes.Check) {
	if check == nil {
		return
	}
	s.checks = append(s.checks, func(ctx context.Context, a api, now *unstructured.Unstructured) error {
		return check(live{ctx: ctx, api: a, planner: p}, now)
	})
}

// patch makes a step of the changes. It adds the step to the plan, unless it changes nothing or is there already.
func (p *planner) patch(target *unstructured.Unstructured, changes []fixes.Change) *step {
	s := &step{Verb: patch, Object: fixes.RefOf(target), UID: string(target.GetUID()), Changes: changes}
	s.edited = withChanges(target.Object, changes)
	if s.Object.Kind == watch.KindDaemonSet {
		p.storedDaemonSets = append(p.storedDaemonSets, observe(watch.DaemonSets, target.Object).DaemonSet)
		// Any edit of its spec could change what the preview said.
		s.checks = append(s.checks, func(_ context.Context, _ api, now *unstructured.Unstructured) error {
			if now.GetGeneration() != target.GetGeneration() {
				return errors.New("was edited after the preview")
			}
			return nil
		})
	}
	planned := slices.ContainsFunc(p.steps, func(earlier *step) bool {
		return earlier.Object == s.Object && reflect.DeepEqual(earlier.Changes, changes)
	})
	if len(changes) > 0 && !planned {
		p.steps = append(p.steps, s)
	}
	return s
}

// guardRelabelling makes the user type the name if the step would overwrite a node's label.
func (p *planner) guardRelabelling(s *step) {
	for _, c := range s.Changes {
		isNodeLabel := s.Object.Kind == watch.KindNode && len(c.Path) == 3 && c.Path[1] == "labels"
		if isNodeLabel && c.Before != nil && c.After != nil {
			p.guard(fmt.Sprintf("it overwrites %s=%v, which other workloads may select", c.Path[2], c.Before))
		}
	}
}

// warnOfOwner says who will put the object back, and which patch to give them instead.
func (p *planner) warnOfOwner(obj *unstructured.Unstructured, mergePatch map[string]any) {
	owner := fixes.Owner(obj)
	if owner == "" || obj.GetKind() == watch.KindNode {
		return
	}
	text, _ := yaml.Marshal(mergePatch) // It holds maps and strings.
	p.warn("%s manages %s %s and will revert this. Commit there:\n%s", owner, obj.GetKind(), fixes.RefOf(obj),
		strings.TrimSpace(string(text)))
}
