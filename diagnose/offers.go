package diagnose

import (
	"slices"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/watch"
)

// The remedies. Package remedy turns an [Offer] of one into a plan.
const (
	DeleteNode             = fixes.DeleteNode
	RestoreNode            = fixes.RestoreNode
	Cordon                 = fixes.Cordon
	Uncordon               = fixes.Uncordon
	Drain                  = fixes.Drain
	OutOfService           = fixes.OutOfService
	NarrowSelector         = fixes.NarrowSelector
	ClearNamespaceSelector = fixes.ClearNamespaceSelector
	LabelNodes             = fixes.LabelNodes
	ExcludeNodes           = fixes.ExcludeNodes
	DisableDaemonSet       = fixes.DisableDaemonSet
	DeletePods             = fixes.DeletePods
	Rollback               = fixes.Rollback
	PauseRollout           = fixes.PauseRollout
	ResumeRollout          = fixes.ResumeRollout
	Restart                = fixes.Restart
	RaiseRolloutBudget     = fixes.RaiseRolloutBudget
	CorrectSelector        = fixes.CorrectSelector
	AddToleration          = fixes.AddToleration
	EnableDaemonSet        = fixes.EnableDaemonSet
	MakeRoom               = fixes.MakeRoom
	RaisePriority          = fixes.RaisePriority
	RemoveTaint            = fixes.RemoveTaint
	ReschedulePods         = fixes.ReschedulePods
	ForceDeletePods        = fixes.ForceDeletePods
)

// Remedies lists them all.
func Remedies() (ids []string) {
	for _, r := range fixes.All() {
		ids = append(ids, r.ID)
	}
	return ids
}

// RollbackTo offers to give a DaemonSet the template of that revision, if it is an earlier one of its own.
func (d *Diagnosis) RollbackTo(daemonSet watch.Ref, revision int64) (o Offer, ok bool) {
	if t := d.Table(daemonSet); t != nil {
		o = fixes.OfferRollbackTo(d.view(), t, revision)
	}
	return o, o.ID != ""
}

// Offers returns every remedy that can be applied to the object, those that
// its findings call for first.
func (d *Diagnosis) Offers(object watch.Ref) []Offer {
	var offers []Offer
	for _, f := range d.About(object) {
		offers = append(offers, f.Remedies...)
	}
	v, trouble := d.view(), d.trouble(object)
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
	return slices.DeleteFunc(offers, func(o Offer) bool {
		again := seen[o.ID]
		seen[o.ID] = true
		return again
	})
}
