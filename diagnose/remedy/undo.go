package remedy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kubevitals/diagnose/internal/remedies"
	"kubevitals/internal/fielddiff"
	"kubevitals/internal/words"
	"kubevitals/watch"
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
		if s.state != stateDone || s.Object.Kind == watch.KindPod || s.Final {
			continue
		}
		now, err := p.find(ctx, s.Object)
		if err != nil {
			return nil, err
		}
		p.reverse(ctx, s, now)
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
	case first.manager() != "":
		return fmt.Sprintf("cannot be undone: %s may have destroyed the machine. "+
			"If it still runs, restart its kubelet and use restore-node", first.manager())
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
			slices.ContainsFunc(s.Changes, func(c change) bool { return fielddiff.Equal(get(now.Object, c.Path), c.After) })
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

func (p *planner) reverse(ctx context.Context, s *step, now *unstructured.Unstructured) {
	switch {
	case s.manager() != "" && now == nil:
		p.warn("%s is not recreated: %s may have destroyed its machine", s.Object, s.manager())
	case s.Verb == remove && now == nil:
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
	case s.Verb == remove:
		p.restore(s, now)
	case s.Verb == patch && same(s.Object, s.UID, now) != nil:
		p.warn("%v, and is left alone", same(s.Object, s.UID, now))
	case s.Verb == patch:
		var changes []change
		for _, c := range s.Changes {
			if fielddiff.Equal(get(now.Object, c.Path), c.After) {
				changes = append(changes, change{c.Path, c.After, c.Before})
			} else if fielddiff.Equal(get(now.Object, c.Path), c.Before) {
				p.warn("%s of %s is already as it was", strings.Join(c.Path, "."), s.Object)
			} else {
				p.warn("%s of %s has been changed since, and is kept as it is now", strings.Join(c.Path, "."), s.Object)
			}
		}
		if len(changes) > 0 && len(changes) < len(s.Changes) && isTemplate(s.Changes[0].Path) {
			return // half of a rollback would roll out what was paused, or pause what was not
		}
		p.Commands = append(p.Commands, p.byRevision(ctx, now, p.patch(now, changes))...)
		p.tellOfPods(s.Object, changes)
		if slices.ContainsFunc(changes, change.evicts) {
			p.guard("a NoExecute taint evicts the pods on " + s.Object.Name + " that do not tolerate it")
		}
		for _, c := range changes {
			switch {
			case isTemplate(c.Path):
				p.effect("whatever the change fixed may return")
				p.warn("it puts back the template that was rolled back from, with whatever was wrong with it")
			case slices.Equal(c.Path, []string{"spec", "unschedulable"}):
				p.effect("%s", words.Either(c.After == true, "cordons again", "uncordons, so that pods may land again"))
			default:
				p.effect("whatever the change fixed may return")
			}
		}
	}
}

// tellOfPods says what an undo does to the pods of a DaemonSet.
func (p *planner) tellOfPods(object watch.Ref, changes []change) {
	t := p.d.Table(object)
	var template bool
	var strategy any
	for _, c := range changes {
		template = template || len(c.Path) > 1 && isTemplate(c.Path[:2])
		if slices.Equal(c.Path, []string{"spec", "updateStrategy", "type"}) {
			strategy = c.After
		}
	}
	switch {
	case t == nil:
	case strategy == string(appsv1.OnDeleteDaemonSetStrategyType):
		p.effect("%s: is paused again, and restarts nothing", object)
	case strategy != nil:
		p.effect("%s: its rollout goes on", object)
		if remedies.NewPodsFail(p.d.Snapshot, t) {
			p.guard("pods of the template that it would roll out have failed")
		}
	case template && len(t.Pods) == 0:
		p.effect("%s: starts its pods again", object)
	case template:
		p.effect("%s: %s", object, t.Restarts(t.Running()))
	}
}
