package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/foresee"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/proposal"
	"kubevitals/watch/words"
)

// OfferCanary offers a canary of the template that the manifests give the DaemonSet, on the named nodes or else on a
// few. If there are no manifests, it is a canary of a paused rollout.
func (f *Fixer) OfferCanary(
	ctx context.Context, daemonSet watch.Ref, manifests *proposal.Proposal, nodes []string,
) (finding.Offer, error) {
	d := f.Latest()
	t := d.PlacementTable(daemonSet)
	if t == nil {
		return finding.Offer{}, fmt.Errorf("%s does not exist yet, so there are no old pods to compare with", daemonSet)
	}
	if manifests == nil && !t.Paused {
		return finding.Offer{}, errors.New("a canary needs a paused rollout, or a manifest with -f")
	}
	var template map[string]any
	var cautions []string
	if manifests != nil {
		var err error
		if template, cautions, err = f.templateToTry(ctx, t, manifests); err != nil {
			return finding.Offer{}, err
		}
	}
	o := fixes.OfferCanary(d.View(), t, template, nodes)
	if o.ID == "" {
		return o, errors.New("a canary needs a healthy worker with an old pod, and one more old pod to compare with")
	}
	o.Cautions = cautions
	return o, nil
}

// templateToTry returns the DaemonSet's template as applying its manifest would leave it, and what speaks against it.
func (f *Fixer) templateToTry(
	ctx context.Context, t *placement.Table, manifests *proposal.Proposal,
) (template map[string]any, cautions []string, err error) {
	daemonSet := t.Ref()
	manifest := manifests.Find(daemonSet)
	if manifest == nil {
		return nil, nil, fmt.Errorf("the manifests have no DaemonSet %s; -n gives the namespace", daemonSet)
	}
	// A canary applies nothing else, so nothing else may count in its forecast.
	alone := new(*manifest)
	alone.Unstructured = manifest.DeepCopy()
	forecast, err := f.CanApply(ctx, &proposal.Proposal{Objects: []*proposal.Object{alone}})
	if err != nil {
		return nil, nil, err
	}
	foreseen := forecast.DaemonSets[0]
	for _, problem := range foreseen.Problems {
		cautions = append(cautions, problem.Text)
	}
	if moved := foreseen.Count(foresee.Has(foresee.Gains)) + foreseen.Count(foresee.Has(foresee.Loses)); moved > 0 {
		cautions = append(cautions, fmt.Sprintf("it gains or loses nodes, %d in all, which no pause holds back", moved))
	}
	// Only kubectl's own record of the last apply tells which fields are the manifest's to remove.
	writers := slices.DeleteFunc(slices.Sorted(maps.Keys(t.Writers)), func(w string) bool { return w == fieldManager })
	if len(writers) > 1 && alone.GetAnnotations()[corev1.LastAppliedConfigAnnotation] == "" {
		cautions = append(cautions, words.List(writers, 3)+" have each set parts of its template, and what the manifest "+
			"lacks may be lost; read the change below")
	}
	template, _ = fixes.Field(alone.Object, fixes.TemplatePath).(map[string]any)
	if needed := f.newlyNeeded(ctx, daemonSet, template, manifests); len(needed) > 0 {
		cautions = append(cautions, "its new template uses "+words.List(needed, 3)+" of the same manifests, which a "+
			"canary does not apply; apply that first")
	}
	return template, cautions, nil
}

// newlyNeeded lists the manifests' other objects that the template names, and that the stored template does not.
func (f *Fixer) newlyNeeded(
	ctx context.Context, daemonSet watch.Ref, template map[string]any, manifests *proposal.Proposal,
) (needed []string) {
	var stored any
	if a, err := f.connect(); err == nil {
		if object, _ := a.find(ctx, daemonSet); object != nil { // The plan fails if it cannot be read.
			stored = fixes.Field(object.Object, fixes.TemplatePath)
		}
	}
	mentions := func(template any, name string) int {
		text, _ := json.Marshal(template) // It came from JSON.
		return strings.Count(string(text), strconv.Quote(name))
	}
	for _, other := range manifests.Usable {
		if mentions(template, other.Name) > mentions(stored, other.Name) {
			needed = append(needed, other.Kind+" "+other.Name)
		}
	}
	return needed
}
