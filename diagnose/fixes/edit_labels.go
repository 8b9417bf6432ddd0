package fixes

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

// EditLabels adds, changes and removes the labels that the operator names.
const EditLabels = "edit-labels"

func init() {
	register(Fix{
		ID: EditLabels, Rank: 110, StandsWithoutTrouble: true, NeedsAllPods: editNeedsAllPods, Rights: []Right{patchNodes},
		Plan: planEditLabels,
	})
}

// LabelChore reads edits as kubectl label takes them: key=value, or key- to remove one.
func LabelChore(edits []string) (Chore, error) {
	labels := map[string]any{}
	for _, edit := range edits {
		key, value, sets := strings.Cut(edit, "=")
		switch {
		case sets:
			labels[key] = value
		case strings.HasSuffix(edit, "-"):
			key = strings.TrimSuffix(edit, "-")
			labels[key] = nil // In a merge patch, nil removes it.
		default:
			return nil, fmt.Errorf("%q is neither key=value nor key-, which removes a label", edit)
		}
		if err := checkKeyAndValue(edit, key, value); err != nil {
			return nil, err
		}
	}
	if len(labels) == 0 {
		return nil, errors.New("give labels, as in team=payments, or team- to remove one")
	}
	return func(v *facts.View, n *watch.NodeRecord) finding.Offer {
		title := editTitle("Label", n.Name, edits)
		command := slices.Concat([]string{"label", "node", n.Name}, edits, []string{"--overwrite"})
		o := nodeOffer(v, n, EditLabels, title, "changes what selects the node", command...)
		o.Patch = setField(labels, "metadata", "labels")
		return o
	}, nil
}

// checkKeyAndValue holds a label or a taint to the server's own rules.
func checkKeyAndValue(edit, key, value string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf("%q has no valid key; use up to 63 letters, digits and -_. after an optional domain/", edit)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf("%q has no valid value; use up to 63 letters, digits and -_. with no space", edit)
	}
	return nil
}

// editedLabels returns the labels after the offer's patch.
func editedLabels(labels map[string]string, o finding.Offer) map[string]string {
	edited := map[string]string{}
	maps.Copy(edited, labels)
	edits, _ := Field(o.Patch, []string{"metadata", "labels"}).(map[string]any)
	for key, edit := range edits {
		if value, sets := edit.(string); sets {
			edited[key] = value
		} else {
			delete(edited, key)
		}
	}
	return edited
}

func planEditLabels(p *Plan) error {
	name := p.Offer.Subject.Name
	changes := ChangesFor(p.Subject.Object, p.OfferPatch)
	n := p.RegisteredNode(name)
	if len(changes) == 0 || n == nil {
		p.leaveAsItIs()
		return nil
	}
	edited := *n.Node
	edited.Labels = editedLabels(p.Subject.GetLabels(), p.Offer)
	for _, c := range changes {
		if key := c.Path[2]; c.After == nil && strings.Contains(key, "kubernetes.io/") {
			p.guard("it removes %s, which volumes, controllers or other workloads may select", key)
		}
	}
	p.describeNodeEdit(&edited)
	p.Reversal = "puts the labels back as they were"
	p.Result = nodeResult(name, func(n *watch.NodeRecord) (bool, string) {
		for _, c := range changes {
			value, has := n.Node.Labels[c.Path[2]]
			if has != (c.After != nil) || (has && c.After != value) {
				return false, name + " does not show the change yet"
			}
		}
		return true, "the labels of " + name + " are changed"
	})
	return nil
}
