package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"kubevitals/internal/words"
	"kubevitals/ui/internal/frame"
	"kubevitals/ui/internal/roster"
	"kubevitals/ui/internal/session"
	"kubevitals/ui/internal/style"
	"kubevitals/ui/internal/widget"
	"kubevitals/watch"
)

// Node shows a node, whose statistics are sampled more often while it is open.
func Node(s *session.Session, ref watch.Ref) *Page {
	s.Focus(ref.Name)
	return &Page{Title: "Node " + ref.Name, Object: ref, Closed: func() { s.Focus("") },
		Build: func(f *frame.Frame, s *Sheet) {
			n := f.Node(ref.Name)
			if n == nil {
				s.Para(style.Faint.Text("%s", words.Either(f.Has(watch.Nodes), "There is no such node.", "Loading.")))
				return
			}
			nodeSheet(f, s, n)
		}}
}

func nodeSheet(f *frame.Frame, s *Sheet, n *watch.NodeRecord) {
	state := frame.ReadinessStyle(n.Readiness()).Text("%s", n.Readiness())
	if !n.Tabled() && !n.Since().IsZero() {
		state = state.And(style.Normal, " for %s%s", words.Duration(f.AsOf().Sub(n.Since())),
			words.Either(f.Server.DateInDoubt(), " or more", ""))
	}
	if n.Node != nil && n.Leaving() != "" {
		state = state.And(style.Warn, ", %s", n.Leaving())
	} else if n.Node != nil && n.Node.Unschedulable {
		state = state.And(style.Warn, ", cordoned").
			And(style.Faint, " %s", (&roster.Node{NodeRecord: n}).CordonWords(f.Now))
	}
	const label = 11
	s.Pair(label, "State", state)
	s.Pair(label, "", f.Axis(s.width-label))
	s.Pair(label, "Readiness", f.Timeline(s.width-label, n))
	if f.SeesHeartbeats() {
		s.Pair(label, "Heartbeat", f.LagOf(n).And(style.Faint, "  %s", f.BeatAges(n)))
	} else {
		s.Pair(label, "Heartbeat", style.Warn.Text("leases %s", f.Streams[watch.Leases].Why()))
	}
	s.Pair(label, "Grace",
		style.Normal.Text("%s", words.Duration(f.Grace.Period)).And(style.Faint, " (%s)", f.Grace.Source))
	s.affected(f, []string{n.Name}, len(n.Pods))
	if p, draining := f.Drain(n.Name); draining && n.Node.Closed() {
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
		s.Para(style.Warn.Text("pods %s", f.Streams[watch.Pods].Why()))
	}
	pods := slices.SortedFunc(slices.Values(n.Pods), func(a, b *watch.Pod) int {
		return cmp.Or(words.Bit(a.Ready)-words.Bit(b.Ready), cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Name, b.Name))
	})
	links(s, pods, func(p *watch.Pod) string {
		return p.Ref().String()
	}, func(p *watch.Pod) (widget.Row, func() style.Line) {
		return widget.Row{ID: p.UID, Object: p.Ref()}, func() style.Line {
			return append(style.Normal.Text("%s  ", p.Ref()), podState(p)...)
		}
	}, 2)
	s.events(f, n.Events)
	signals(f, s, n)
}

func transitions(f *frame.Frame, s *Sheet, n *watch.NodeRecord) {
	s.Heading("Transitions")
	for _, t := range slices.Backward(n.Transitions) {
		s.timed(t.At, f.Now, frame.ReadinessStyle(t.To).Text("%s", t.To).
			And(style.Faint, " %s%s", t.Reason, words.Either(t.Remembered, " (remembered)", "")))
	}
	if n.Forgotten {
		s.Para(style.Faint.Text("Earlier ones are beyond the limit of the history."))
	}
}

func nodeFacts(f *frame.Frame, s *Sheet, n *watch.Node) {
	s.Heading("Conditions")
	for _, c := range n.Conditions {
		s.Pair(20, c.Type, style.Normal.Text("%s since %s", c.Status, style.Clock(c.Since)).
			And(style.Faint, "  %s", c.Message))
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
			s.Pair(13, p[0], style.Normal.Text("%s", p[1]))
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
		l := style.Normal.Text("%s: %s: %s", signal.Object, signal.Reason, signal.Example)
		s.timed(signal.Last, f.Now,
			l.And(style.Faint, "%s", words.Either(signal.Count > 1, fmt.Sprintf(" (%d times)", signal.Count), "")))
	}
}
