package foresee

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/proposal"
	"kubevitals/watch/source"
)

// A daemon is one DaemonSet while its forecast is being made.
type daemon struct {
	*DaemonSet
	// proposed is nil for one that is not in the manifests, and before is nil for a new one.
	proposed      *Proposed
	before, after *placement.Table
	// pods holds its present pod on each node.
	pods map[string]*watch.Pod

	// These are about its new pods. next is like each of them.
	added    placement.Addition
	refusal  string
	next     *watch.Pod
	preempts bool
}

// replaces reports whether the controller would replace the pod, which may be nil.
func (d *daemon) replaces(pod *watch.Pod) bool {
	return pod != nil && !d.after.OnDelete && (d.NewTemplate || (d.unpauses() && d.before.Outdated(pod)))
}

// unpauses reports whether the manifest ends a pause, as that of a canary.
func (d *daemon) unpauses() bool { return d.before != nil && d.before.OnDelete && !d.after.OnDelete }

// surges reports whether a new pod would start before the old one has ended.
func (d *daemon) surges() bool { return !slices.Contains([]string{"", "0", "0%"}, d.after.MaxSurge) }

// daemons lists the DaemonSets of the manifests, and then the others that a changed Node or Namespace may touch.
func (f *forecaster) daemons() []*daemon {
	var all []*daemon
	for _, p := range f.DaemonSets {
		applied := source.Named(watch.DaemonSets).Observe(proposal.As[appsv1.DaemonSet](p.Manifest)).DaemonSet
		d := f.newDaemon(applied, p)
		d.Manifest = p.Manifest.Place()
		d.NewTemplate = !d.New && changesTemplate(d.before.DaemonSet, applied, p.Manifest.Merged)
		all = append(all, d)
	}
	for _, stored := range f.before.DaemonSets {
		mayBeTouched := len(f.changedNodes) > 0 || f.AltersAdmission(stored.Namespace)
		if !mayBeTouched || stored.Deleting || f.Find(stored.Ref()) != nil {
			continue
		}
		if stored.Form != watch.Whole {
			f.CannotTell("DaemonSets of which the file has only a table or a description")
			continue
		}
		all = append(all, f.newDaemon(stored.DaemonSet, nil))
	}
	return all
}

func (f *forecaster) newDaemon(applied *watch.DaemonSet, p *Proposed) *daemon {
	d := &daemon{DaemonSet: &DaemonSet{Object: applied.Ref(), Problems: []Problem{}}, proposed: p}
	d.after = placement.New(f.after, &watch.DaemonSetRecord{DaemonSet: applied})
	if stored := f.before.DaemonSet(d.Object); stored != nil {
		d.before = cmp.Or(f.view.Table(d.Object), placement.New(f.before, stored))
		d.pods = d.before.PodsByNode()
		maps.DeleteFunc(d.pods, func(_ string, pod *watch.Pod) bool { return pod.Deleting || pod.Ended() })
	}
	d.New = d.before == nil
	d.added = f.addedSelector(d)
	d.refusal = f.refusal(d)
	f.modelPod(d)
	return d
}

// changesTemplate compares two templates. One that was not merged lacks the server's defaults, so a field that it
// leaves out counts only if the server never sets that.
func changesTemplate(stored, applied *watch.DaemonSet, merged bool) bool {
	if merged {
		return !maps.Equal(stored.Fields, applied.Fields)
	}
	for field, digest := range applied.Fields {
		if stored.Fields[field] != digest {
			return true
		}
	}
	for field := range stored.Fields {
		_, kept := applied.Fields[field]
		if !kept && slices.Contains(neverDefaulted, field[strings.LastIndexByte(field, '.')+1:]) {
			return true
		}
	}
	return false
}

// neverDefaulted are the usual fields of a pod and of its containers that only a manifest sets.
var neverDefaulted = strings.Fields(`affinity args command env envFrom hostNetwork hostPID initContainers nodeSelector
	ports priorityClassName tolerations volumeMounts volumes`)

// modelPod works out what each new pod of the DaemonSet would ask of its node.
func (f *forecaster) modelPod(d *daemon) {
	if d.proposed != nil && d.proposed.Tried && d.proposed.Pod.Spec.Priority != nil {
		d.next = source.Named(watch.Pods).Observe(d.proposed.Pod).Pod
		d.preempts = mayPreempt(d.proposed.Pod.Spec.PreemptionPolicy)
		return
	}
	switch {
	case d.proposed != nil:
		d.next = source.Named(watch.Pods).Observe(d.proposed.Pod).Pod
	case len(d.before.Pods) > 0:
		d.next = new(*d.before.Pods[0])
	default:
		d.next = &watch.Pod{Requests: d.after.Requests, Details: &watch.PodDetail{HostPorts: d.after.HostPorts}}
	}
	d.next.Priority, d.preempts = f.priorityOf(d.after.PriorityClass)
}
