package diagnose

import (
	"slices"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
)

// RollbackTo offers to give a DaemonSet the template of that revision, if it is an earlier one of its own.
func (d *Diagnosis) RollbackTo(daemonSet watch.Ref, revision int64) (o finding.Offer, ok bool) {
	if t := d.Table(daemonSet); t != nil {
		o = fixes.OfferRollbackTo(d.View(), t, revision)
	}
	return o, o.ID != ""
}

// Offers returns every remedy that can be applied to the object, those that
// its findings call for first.
func (d *Diagnosis) Offers(object watch.Ref) []finding.Offer {
	var offers []finding.Offer
	for _, f := range d.About(object) {
		offers = append(offers, f.Remedies...)
	}
	v, trouble := d.View(), d.trouble(object)
	for _, r := range fixes.All() {
		if r.For == nil {
			continue
		}
		o := r.For(v, object)
		// Whoever picks a remedy for an object in trouble does so because of that trouble.
		if trouble != nil && !r.Deliberate {
			finding.RestOn(&o, trouble)
		}
		offers = append(offers, o)
	}
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(offers, func(o finding.Offer) bool {
		again := seen[o.ID]
		seen[o.ID] = true
		return again
	})
}
