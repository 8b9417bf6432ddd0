package diagnose

import (
	"slices"

	"kubevitals/diagnose/internal/finding"
	"kubevitals/diagnose/internal/remedies"
	"kubevitals/watch"
)

// The remedies. Package remedy turns an [Offer] of one into a plan.
const (
	DeleteNode             = remedies.DeleteNode
	RestoreNode            = remedies.RestoreNode
	Cordon                 = remedies.Cordon
	Uncordon               = remedies.Uncordon
	Drain                  = remedies.Drain
	OutOfService           = remedies.OutOfService
	NarrowSelector         = remedies.NarrowSelector
	ClearNamespaceSelector = remedies.ClearNamespaceSelector
	LabelNodes             = remedies.LabelNodes
	ExcludeNodes           = remedies.ExcludeNodes
	DisableDaemonSet       = remedies.DisableDaemonSet
	DeletePods             = remedies.DeletePods
	Rollback               = remedies.Rollback
	PauseRollout           = remedies.PauseRollout
	ResumeRollout          = remedies.ResumeRollout
	Restart                = remedies.Restart
	RaiseRolloutBudget     = remedies.RaiseRolloutBudget
	CorrectSelector        = remedies.CorrectSelector
	AddToleration          = remedies.AddToleration
	EnableDaemonSet        = remedies.EnableDaemonSet
	MakeRoom               = remedies.MakeRoom
	RaisePriority          = remedies.RaisePriority
	RemoveTaint            = remedies.RemoveTaint
	ReschedulePods         = remedies.ReschedulePods
	ForceDeletePods        = remedies.ForceDeletePods
)

// Remedies lists them all.
func Remedies() (ids []string) {
	for _, r := range remedies.All() {
		ids = append(ids, r.ID)
	}
	return ids
}

// RollbackTo offers to give a DaemonSet the template of that revision, if it is an earlier one of its own.
func (d *Diagnosis) RollbackTo(daemonSet watch.Ref, revision int64) (o Offer, ok bool) {
	if t := d.Table(daemonSet); t != nil {
		o = remedies.OfferRollbackTo(d.view(), t, revision)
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
	for _, r := range remedies.All() {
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
