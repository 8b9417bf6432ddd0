package fixes

import (
	"fmt"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch/words"
)

// NarrowSelector repeats in the template the selector that admission adds.
const NarrowSelector = "narrow-selector"

func init() {
	register(Remedy{
		ID: NarrowSelector, Rank: 70, Rights: []Right{patchDaemonSets},
		Plan: planDaemonSet(func(d *Draft, t *placement.Table) {
			if len(t.Exposed) > 0 {
				d.Warnings = append(d.Warnings,
					fmt.Sprintf("it now runs on %s, which the selector also leaves out", words.List(t.Exposed, 5)))
			}
			d.dropTargets(t, len(t.Exposed))
		}),
	})
}

// OfferNarrowSelector returns the zero Offer if the remedy does not apply.
func OfferNarrowSelector(v *facts.View, t *placement.Table, rows []placement.Row) finding.Offer {
	if len(t.Added.Selector) == 0 || len(t.Added.Contradicts) > 0 || len(rows) == t.Targets {
		return finding.Offer{}
	}
	return editTemplate(v,
		placementOffer(t, rows, NarrowSelector, "Add "+words.Labels(t.Added.Selector)+" to the template's selector",
			fmt.Sprintf("%s; no longer runs on %s", t.Restarts(t.Targets-len(rows)-len(t.Exposed)), facts.NameNodes(rows))),
		t.Added.Selector, "nodeSelector")
}
