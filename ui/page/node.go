package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Node shows a node, whose statistics are sampled more often while it is open.
func Node(s *session.Session, ref watch.Ref) *Page {
	s.Focus(ref.Name)
	return &Page{Title: "Node " + ref.Name, Object: ref, OnClose: func() { s.Focus("") },
		Build: func(f *frame.Frame, s *Sheet) {
			n := f.Node(ref.Name)
			if n == nil {
				s.Paragraph(term.Faint.Text("%s", words.Either(f.Has(watch.Nodes), "There is no such node.", "Loading.")))
				return
			}
			nodeSheet(f, s, n)
		}}
}

func nodeSheet(f *frame.Frame, s *Sheet, n *watch.NodeRecord) {
	state := frame.ReadinessStyle(n.Readiness()).Text("%s", n.Readiness())
	if !n.Tabled() && !n.Since().IsZero() {
		state = state.And(term.Normal, " for %s%s", words.Duration(f.AsOf().Sub(n.Since())),
			words.Either(f.Server.DateInDoubt(), " or more", ""))
	}
	if n.Node != nil && n.Leaving() != "" {
		state = state.And(term.Warn, ", %s", n.Leaving())
	} else if n.Node != nil && n.Node.Unschedulable {
		state = state.And(term.Warn, ", cordoned").
			And(term.Faint, " %s", (&roster.Node{NodeRecord: n}).CordonText(f.Now))
	}
	const label = 11
	s.Field(label, "State", state)
	s.Field(label, "", f.Axis(s.width-label))
	s.Field(label, "Readiness", f.Timeline(s.width-label, n))
	if f.SeesHeartbeats() {
		s.Field(label, "Heartbeat", f.LagText(n).And(term.Faint, "  %s", f.HeartbeatAges(n)))
	} else {
		s.Field(label, "Heartbeat", term.Warn.Text("leases %s", f.Streams[watch.Leases].Why()))
	}
	s.Field(label, "Grace",
		term.Normal.Text("%s", words.Duration(f.Grace.Period)).And(term.Faint, " (%s)", f.Grace.Source))
	s.affected(f, []string{n.Name}, len(n.Pods))
	if p, draining := f.DrainProgress(n.Name); draining && n.Node.Closed() {
		s.Heading("Drain: %s", p.Count())
		s.waits(p)
	}
	about := f.About(watch.NodeRef(n.Name))
	s.findings("Findings", about, watch.NodeRef(n.Name))
	plot(f, s, n)
	for _, g := range about {
		s.checks(g)
	}

	if n.Tabled() {
		s.Heading("A table has no more of it; kubectl describe node has")
	} else {
		transitions(f, s, n)
	}
	if n.Node != nil && !n.Tabled() {
		nodeFacts(f, s, n.Node)
	}
	s.Heading("Pods: %d", len(n.Pods))
	if !f.Has(watch.Pods) {
		s.Paragraph(term.Warn.Text("pods %s", f.Streams[watch.Pods].Why()))
	}
	pods := slices.SortedFunc(slices.Values(n.Pods), func(a, b *watch.Pod) int {
		return cmp.Or(words.Bit(a.Ready)-words.Bit(b.Ready), cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Name, b.Name))
	})
	links(s, pods, func(p *watch.Pod) string {
		return p.Ref().String()
	}, func(p *watch.Pod) (widget.Row, func() term.Line) {
		return widget.Row{ID: p.UID, Object: p.Ref()}, func() term.Line {
			return append(term.Normal.Text("%s  ", p.Ref()), podState(p)...)
		}
	}, 2)
	s.events(f, n.Events)
	signals(f, s, n)
}

func transitions(f *frame.Frame, s *Sheet, n *watch.NodeRecord) {
	s.Heading("Transitions")
	for _, t := range slices.Backward(n.Transitions) {
		s.timedField(t.At, f.Now, frame.ReadinessStyle(t.To).Text("%s", t.To).
			And(term.Faint, " %s%s", t.Reason, words.Either(t.Remembered, " (remembered)", "")))
	}
	if n.Forgotten {
		s.Paragraph(term.Faint.Text("Earlier ones are beyond the limit of the history."))
	}
}

func nodeFacts(f *frame.Frame, s *Sheet, n *watch.Node) {
	s.Heading("Conditions")
	for _, c := range n.Conditions {
		s.Field(20, c.Type, term.Normal.Text("%s since %s", c.Status, term.Clock(c.Since)).
			And(term.Faint, "  %s", c.Message))
	}
	s.Heading("Identity")
	var taints []string
	for _, t := range n.Taints {
		taints = append(taints, t.ToString())
	}
	id := n.Identity
	for _, p := range [][2]string{
		{"UID", n.UID}, {"Address", id.Address}, {"externalID", id.ExternalID}, {"providerID", id.ProviderID},
		{"Machine ID", id.MachineID},
		{"System UUID", id.SystemUUID}, {"Boot ID", id.BootID}, {"Kubelet", n.Kubelet}, {"Runtime", n.Runtime},
		{"Taints", cmp.Or(strings.Join(taints, " "), "none")}, {"Labels", strings.Join(words.Pairs(n.Labels), " ")},
	} {
		if p[1] != "" {
			s.Field(13, p[0], term.Normal.Text("%s", p[1]))
		}
	}
}

// signals lists the warnings about the node's pods and the errors in its log, whether or not a rule knows them.
func signals(f *frame.Frame, s *Sheet, n *watch.NodeRecord) {
	all := slices.DeleteFunc(slices.Clone(f.Signals), func(signal *watch.Signal) bool {
		return signal.Node != n.Name || signal.Object.Kind == watch.KindNode // its own are among its events
	})
	if n.Log != nil {
		all = append(all, n.Log.Signals...)
	}
	if len(all) > 0 {
		s.Heading("Warnings about its pods, and errors in its log")
	}
	slices.SortStableFunc(all, func(a, b *watch.Signal) int { return b.Last.Compare(a.Last) })
	for _, signal := range all {
		l := term.Normal.Text("%s: %s: %s", signal.Object, signal.Reason, signal.Example)
		s.timedField(signal.Last, f.Now,
			l.And(term.Faint, "%s", words.Either(signal.Count > 1, fmt.Sprintf(" (%d times)", signal.Count), "")))
	}
}
