package foresee

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	podresources "k8s.io/component-helpers/resource"

	"kubevitals/watch/proposal"
)

// A dry run tries one pod, and a quota that admits one may not admit all. This file adds them up.

// checkQuotas adds a problem for each quota that the DaemonSet's pods would exceed.
func (f *forecaster) checkQuotas(d *daemon) {
	restarted := d.Count(Has(Restarts))
	started := d.Count(Has(Gains)) + restarted
	ended := d.Count(Has(Loses)) + restarted
	for _, quota := range f.quotasOf(d.proposed) {
		if len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil {
			f.NotChecked("whether the quota %s, which has a scope, admits more than one pod", quota.Name)
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(quota.Spec.Hard)) {
			hard, used := quota.Spec.Hard[name], quota.Status.Used[name]
			more := int64(started)*quotaUse(d.proposed.Pod, name) - int64(ended)*quotaUse(d.proposed.OldPod, name)
			if need := used.MilliValue() + more; more > 0 && need > hard.MilliValue() {
				d.addProblem(OverQuota, "the quota %s would refuse some of its pods: %s would be %s, and may be %s",
					quota.Name, name, resource.NewMilliQuantity(need, hard.Format), &hard)
				break
			}
		}
	}
}

// quotasOf lists the quotas of the DaemonSet's namespace, with the limits that the manifests give them.
func (f *forecaster) quotasOf(p *Proposed) []corev1.ResourceQuota {
	quotas := slices.Clone(p.Quotas)
	for _, o := range f.OfKind(proposal.KindQuota) {
		if o.GetNamespace() != p.Pod.Namespace {
			continue
		}
		applied := proposal.As[corev1.ResourceQuota](o)
		if i := slices.IndexFunc(quotas, func(q corev1.ResourceQuota) bool { return q.Name == applied.Name }); i >= 0 {
			quotas[i].Spec = applied.Spec
		} else {
			quotas = append(quotas, *applied)
		}
	}
	return quotas
}

// quotaUse is how much of a quota's resource the pod takes, in thousandths. A nil pod takes none.
func quotaUse(pod *corev1.Pod, name corev1.ResourceName) int64 {
	if pod == nil {
		return 0
	}
	if name == corev1.ResourcePods || name == "count/pods" {
		return resource.NewQuantity(1, resource.DecimalSI).MilliValue()
	}
	amounts := podresources.PodRequests(pod, podresources.PodResourcesOptions{})
	plain, isLimit := strings.CutPrefix(string(name), "limits.")
	if isLimit {
		amounts = podresources.PodLimits(pod, podresources.PodResourcesOptions{})
	}
	amount := amounts[corev1.ResourceName(strings.TrimPrefix(plain, "requests."))]
	return amount.MilliValue()
}
