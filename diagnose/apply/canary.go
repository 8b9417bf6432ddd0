package apply

import (
	"context"
	"errors"
	"fmt"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/foresee"
	"kubevitals/watch"
	"kubevitals/watch/proposal"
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
		if template, cautions, err = f.templateToTry(ctx, daemonSet, manifests); err != nil {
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
	ctx context.Context, daemonSet watch.Ref, manifests *proposal.Proposal,
) (template map[string]any, cautions []string, err error) {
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
	template, _ = fixes.Field(alone.Object, fixes.TemplatePath).(map[string]any)
	return template, cautions, nil
}
