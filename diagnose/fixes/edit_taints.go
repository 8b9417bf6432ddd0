package fixes

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/manifest"
	"kubevitals/watch/words"
)

// EditTaints adds and removes the taints that the operator names.
const EditTaints = "edit-taints"

func init() {
	register(Fix{
		ID: EditTaints, Rank: 111, StandsWithoutTrouble: true, NeedsAllPods: editNeedsAllPods, Rights: []Right{patchNodes},
		Plan: planEditTaints,
	})
}

var taintEffects = []string{"NoSchedule", "PreferNoSchedule", "NoExecute"}

// TaintChore reads edits as kubectl taint takes them: key[=value]:Effect, or key[:Effect]- to remove one.
func TaintChore(edits []string) (Chore, error) {
	if len(edits) == 0 {
		return nil, errors.New("give taints, as in dedicated=gpu:NoSchedule, or dedicated- to remove one")
	}
	var added, removed []corev1.Taint
	for _, edit := range edits {
		text, removes := strings.CutSuffix(edit, "-")
		text, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(text, "=")
		if err := checkKeyAndValue(edit, key, value); err != nil {
			return nil, err
		}
		if !slices.Contains(taintEffects, effect) && (effect != "" || !removes) {
			return nil, fmt.Errorf("%q must end in :NoSchedule, :PreferNoSchedule or :NoExecute%s",
				edit, words.Suggest(effect, taintEffects))
		}
		if key == corev1.TaintNodeOutOfService && !removes {
			return nil, errors.New("that taint detaches the node's volumes; use the remedy " + OutOfService +
				", which first checks that the machine is off")
		}
		taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
		if removes {
			removed = append(removed, taint)
		} else {
			added = append(added, taint)
		}
	}
	return func(v *facts.View, n *watch.NodeRecord) finding.Offer {
		title := editTitle("Taint", n.Name, edits)
		command := slices.Concat([]string{"taint", "node", n.Name}, edits, []string{"--overwrite"})
		o := nodeOffer(v, n, EditTaints, title, "changes what may run on the node", command...)
		o.AddedTaints = added
		o.RemovedTaints = removed
		return o
	}, nil
}

// editedTaints returns the taints after the offer's edits. A removal with no effect removes every taint of its key.
func editedTaints(taints []corev1.Taint, o finding.Offer) []corev1.Taint {
	taints = slices.Clone(taints)
	for _, edit := range slices.Concat(o.RemovedTaints, o.AddedTaints) {
		taints = slices.DeleteFunc(taints, func(t corev1.Taint) bool {
			return t.Key == edit.Key && (edit.Effect == "" || t.Effect == edit.Effect)
		})
	}
	return append(taints, o.AddedTaints...)
}

func planEditTaints(p *Plan) error {
	name := p.Offer.Subject.Name
	before := TypedNode(p.Subject.Object).Spec.Taints
	after := editedTaints(before, p.Offer)
	changes := taintChanges(p.Subject.Object, before, after)
	n := p.RegisteredNode(name)
	if len(changes) == 0 || n == nil {
		p.leaveAsItIs()
		return nil
	}
	p.write(Patch{Object: p.Subject, Changes: changes})
	for _, taint := range p.Offer.AddedTaints {
		p.effect("new pods that do not tolerate %s %s", taint.ToString(),
			words.Either(taint.Effect == corev1.TaintEffectPreferNoSchedule, "go elsewhere if they can", "stay away"))
	}
	for _, taint := range before {
		isRemoved := !slices.ContainsFunc(after, func(t corev1.Taint) bool { return t.MatchTaint(&taint) })
		switch {
		case !isRemoved:
		case facts.IsStartupTaint(taint):
			p.guard("whatever %s waits for has not reported, so pods that land there may fail", taint.Key)
		case strings.HasPrefix(taint.Key, "node.kubernetes.io/"):
			p.guard("%s follows from the node's state, and a controller may put it back", taint.Key)
		default:
			p.effect("pods that do not tolerate %s may land there", taint.ToString())
		}
	}
	edited := *n.Node
	edited.Taints = after
	p.describeNodeEdit(&edited)
	p.Reversal = "puts the taints back as they were. Evicted pods do not move back"
	p.Result = nodeResult(name, func(n *watch.NodeRecord) (bool, string) {
		isDone := slices.Equal(taintTexts(editedTaints(n.Node.Taints, p.Offer)), taintTexts(n.Node.Taints))
		return isDone, words.Either(isDone, "the taints of "+name+" are changed", name+" does not show the change yet")
	})
	return nil
}

func taintTexts(taints []corev1.Taint) (texts []string) {
	for _, taint := range taints {
		texts = append(texts, taint.ToString())
	}
	slices.Sort(texts)
	return texts
}

// taintChanges has one change for each taint that comes, goes or gets another value.
func taintChanges(node map[string]any, before, after []corev1.Taint) (changes []Change) {
	for _, taint := range slices.Concat(before, after) {
		change := Change{Path: taintPath(taint), Before: Field(node, taintPath(taint))}
		if i := slices.IndexFunc(after, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }); i >= 0 {
			wanted := corev1.Taint{Key: taint.Key, Value: after[i].Value, Effect: taint.Effect}
			change.After, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(&wanted) // A taint always converts.
		}
		isListed := slices.ContainsFunc(changes, func(c Change) bool { return slices.Equal(c.Path, change.Path) })
		if !isListed && !manifest.Equal(change.Before, change.After) {
			changes = append(changes, change)
		}
	}
	return changes
}
