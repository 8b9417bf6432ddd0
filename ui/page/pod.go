package page

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/ui/frame"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Pod shows a pod and its phases.
func Pod(ref watch.Ref) *Page {
	var p *watch.Pod // kept, since the pod may be gone in a moment
	return &Page{Title: "Pod " + ref.String(), Object: ref, Build: func(f *frame.Frame, s *Sheet) {
		now, exists := f.FindPod(ref)
		p = cmp.Or(now, p)
		if p == nil {
			s.Paragraph(term.Faint.Text("Nothing is known of this pod."))
			return
		}
		s.Field(10, "State", podState(p).And(term.Faint, "%s", words.Either(exists, "", ", when last seen; it is gone")))
		if message := p.Detail().Message; message != "" {
			s.Field(10, "Message", term.Normal.Text("%s", message))
		}
		if c := p.Failing(); c != nil {
			if said := cmp.Or(c.ExitMessage, cmp.Or(f.Crashes[p.UID], &watch.Crash{}).Line); said != "" {
				s.Field(10, "It said", term.Normal.Text("%s", said))
			}
		}
		s.Field(10, "UID", term.Normal.Text("%s", p.UID))
		if p.Node != "" {
			s.link(widget.Row{ID: "node", Object: watch.NodeRef(p.Node)}, 0, term.Accent.Text("Node %s", p.Node))
		}
		if owner := p.Workload(); owner.Kind == watch.KindDaemonSet {
			s.link(widget.Row{ID: "owner", Object: owner}, 0, term.Accent.Text("DaemonSet %s", owner))
		}
		s.findings("Findings", f.About(ref), ref)
		s.Heading("Phases")
		s.timedField(p.Created, f.Now, term.Normal.Text("created"))
		trail := p.Trail
		if trail == nil {
			trail = []watch.PhaseStep{{Phase: p.Phase, Containers: p.Detail().Containers}}
		}
		for _, step := range trail {
			if step.At.IsZero() {
				s.Field(9, "then", term.Normal.Text("%s", step))
			} else {
				s.timedField(step.At, f.Now, term.Normal.Text("%s", step))
			}
		}
	}}
}

func podState(p *watch.Pod) term.Line {
	state := strings.TrimSpace(string(p.Phase) + " " + p.Detail().Reason)
	for _, c := range p.Detail().Containers {
		if c.Waiting != "" {
			state += " " + c.Waiting
		}
	}
	switch {
	case p.Phase == corev1.PodFailed:
		return term.Bad.Text("%s", state)
	case p.Deleting:
		return term.Faint.Text("%s, deleted", state)
	case p.Ready || p.Phase == corev1.PodSucceeded:
		return term.Faint.Text("%s", state)
	}
	return term.Warn.Text("%s, not ready", state)
}
