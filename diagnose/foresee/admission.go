package foresee

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	security "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/proposal"
	"kubevitals/watch/words"
)

// This file works out what admission does to a pod where no dry run has shown it.

// addedSelector returns the node selector that admission would add to the DaemonSet's new pods.
func (f *forecaster) addedSelector(d *daemon) placement.Addition {
	configured := d.after.Added
	if d.proposed != nil && d.proposed.Tried {
		added := placement.Lacking(d.proposed.Pod.Spec.NodeSelector, d.after.Selector)
		if !maps.Equal(added, placement.Lacking(configured.Selector, d.after.Selector)) {
			return placement.Addition{Selector: added}
		}
		return configured
	}
	if d.before != nil && (d.before.Added.Source == placement.RuntimeClass || d.before.Added.Source == placement.Unseen) {
		return d.before.Added
	}
	if configured.Source != "" {
		return configured
	}
	if d.before != nil && d.before.Added.Source == placement.ClusterDefault {
		return d.before.Added
	}
	return placement.Addition{Selector: f.hiddenDefault(), Source: placement.ClusterDefault}
}

// findHiddenDefault looks for a default selector that is set in the API server's own files, and that only pods show.
func (f *forecaster) findHiddenDefault() map[string]string {
	for _, t := range f.view.Tables {
		if t.Added.Source == placement.ClusterDefault {
			return t.Added.Selector
		}
	}
	// Otherwise it is what the pods of several workloads all select, in the namespaces that set no selector.
	var common map[string]string
	workloads := map[watch.Ref]bool{}
	for p := range f.before.Pods() {
		ns := f.before.Namespaces[p.Namespace]
		if ns == nil || len(ns.Selectors) > 0 || !p.Drainable() || p.OwnerKind == "" {
			continue
		}
		selector := p.SchedulingConstraints().Selector
		if len(workloads) == 0 {
			common = maps.Clone(selector)
		}
		workloads[workload.OfPod(p)] = true
		maps.DeleteFunc(common, func(key, value string) bool { return selector[key] != value })
		if len(common) == 0 {
			break
		}
	}
	const fewestWorkloads = 3
	delete(common, corev1.LabelOSStable) // Most charts select Linux.
	if len(workloads) < fewestWorkloads || len(common) == 0 {
		return nil
	}
	f.NotChecked("whether %s is really the cluster's default selector: every pod has it", words.Labels(common))
	return common
}

// refusal says why admission would refuse every new pod of the DaemonSet, or is empty.
func (f *forecaster) refusal(d *daemon) string {
	for _, key := range slices.Sorted(maps.Keys(d.added.Selector)) {
		if own, selects := d.after.Selector[key]; selects && own != d.added.Selector[key] {
			return d.added.From() + " adds " + key + "=" + d.added.Selector[key] + ", but the template says " + key + "=" + own
		}
	}
	if pod := f.StoredPods[d.Object]; pod != nil {
		return securityRefusal(f.after.Server, f.after.Namespaces[d.after.Namespace], pod)
	}
	if d.proposed == nil {
		if slices.Contains(f.Reguarded(), d.Object) {
			f.CannotTell("whether the new level of Pod Security admits the pods of %s", d.Object)
		}
		return ""
	}
	if d.proposed.Tried || d.proposed.Refusal != "" {
		return d.proposed.Refusal
	}
	return securityRefusal(f.after.Server, f.after.Namespaces[d.after.Namespace], d.proposed.Pod)
}

// securityLevel is the level of Pod Security that the namespace enforces. It may be nil.
func securityLevel(ns *watch.Namespace) security.LevelVersion {
	open := security.LevelVersion{Level: security.LevelPrivileged, Version: security.LatestVersion()}
	if ns == nil {
		return open
	}
	labelled, _ := security.PolicyToEvaluate(ns.Labels, security.Policy{Enforce: open}) // A bad label is the strictest.
	return labelled.Enforce
}

func securityRefusal(server watch.Server, ns *watch.Namespace, pod *corev1.Pod) string {
	const sinceMinor = 23
	level := securityLevel(ns)
	if level.Level == security.LevelPrivileged || (server.Minor > 0 && server.Minor < sinceMinor) {
		return ""
	}
	evaluator, _ := policy.NewEvaluator(policy.DefaultChecks(), nil) // Its own checks are valid.
	result := policy.AggregateCheckResults(evaluator.EvaluatePod(level, &pod.ObjectMeta, &pod.Spec))
	if result.Allowed {
		return ""
	}
	return "it violates PodSecurity " + level.String() + ": " + result.ForbiddenReason()
}

// systemPriorities are the classes that every cluster has.
var systemPriorities = map[string]int32{"system-node-critical": 2_000_001_000, "system-cluster-critical": 2_000_000_000}

// priorityOf returns the value of a priority class, and whether its pods may preempt others.
func (f *forecaster) priorityOf(class string) (value int32, preempts bool) {
	if o := f.Find(watch.Ref{Kind: proposal.KindPriorityClass, Name: class}); o != nil {
		proposed := proposal.As[schedulingv1.PriorityClass](o)
		return proposed.Value, mayPreempt(proposed.PreemptionPolicy)
	}
	if value, known := systemPriorities[class]; known || class == "" {
		return value, true
	}
	for _, d := range f.before.DaemonSets {
		if d.PriorityClass == class && len(d.Pods) > 0 {
			return d.Pods[0].Priority, true
		}
	}
	f.NotChecked("the priority class %s, and so whom its pods would preempt", class)
	return 0, false
}

func mayPreempt(preemption *corev1.PreemptionPolicy) bool {
	return *cmp.Or(preemption, new(corev1.PreemptLowerPriority)) != corev1.PreemptNever
}
