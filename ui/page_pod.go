package ui

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

func (d *dashboard) showPod(ref watch.Ref) {
	var p *watch.Pod // kept, since the pod may be gone in a moment
	d.push(&page{title: "Pod " + ref.String(), object: ref, build: func(f *frame, s *sheet) {
		now, exists := f.pod(ref)
		p = cmp.Or(now, p)
		if p == nil {
			s.para(text(faint, "Nothing is known of this pod."))
			return
		}
		s.pair(10, "State", podState(p).and(faint, "%s", either(exists, "", ", when last seen; it is gone")))
		if message := p.Detail().Message; message != "" {
			s.pair(10, "Message", text(normal, "%s", message))
		}
		s.pair(10, "UID", text(normal, "%s", p.UID))
		if p.Node != "" {
			s.link(row{id: "node", object: watch.NodeRef(p.Node)}, 0, text(accent, "Node %s", p.Node))
		}
		if owner := p.Workload(); owner.Kind == watch.KindDaemonSet {
			s.link(row{id: "owner", object: owner}, 0, text(accent, "DaemonSet %s", owner))
		}
		s.findings("Findings", f.About(ref), ref)
		s.heading("Phases")
		s.timed(p.Created, f.Now, text(normal, "created"))
		trail := p.Trail
		if trail == nil {
			trail = []watch.PhaseStep{{Phase: p.Phase, Containers: p.Detail().Containers}}
		}
		for _, step := range trail {
			if step.At.IsZero() {
				s.pair(9, "then", text(normal, "%s", step))
			} else {
				s.timed(step.At, f.Now, text(normal, "%s", step))
			}
		}
	}})
}

// pod looks among the living, then among those that history still holds.
func (f *frame) pod(ref watch.Ref) (p *watch.Pod, exists bool) {
	for p := range f.Pods() {
		if p.Name == ref.Name && p.Namespace == ref.Namespace {
			return p, true
		}
	}
	for _, r := range slices.Backward(f.Reversals) {
		if r.Pod.Ref() == ref {
			return r.Pod, false
		}
	}
	for _, d := range f.DaemonSets {
		for _, e := range d.Ended {
			if e.Pod.Ref() == ref {
				return e.Pod, false
			}
		}
	}
	return nil, false
}

func podState(p *watch.Pod) line {
	state := strings.TrimSpace(string(p.Phase) + " " + p.Detail().Reason)
	for _, c := range p.Detail().Containers {
		if c.Waiting != "" {
			state += " " + c.Waiting
		}
	}
	switch {
	case p.Phase == corev1.PodFailed:
		return text(bad, "%s", state)
	case p.Deleting:
		return text(faint, "%s, deleted", state)
	case p.Ready || p.Phase == corev1.PodSucceeded:
		return text(faint, "%s", state)
	}
	return text(warn, "%s, not ready", state)
}
