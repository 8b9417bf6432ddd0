package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/frame"
	"kubevitals/ui/roster"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// nodeLabelWidth is the width of the labels beside a node's timeline and plots, so that their times line up.
const nodeLabelWidth = 11

// A nodePage is the state of the page that Node returns.
type nodePage struct {
	Page
	use *useReader
}

// Node shows a node. While the page is open, the node's statistics are sampled more often.
func Node(h Host, owner *session.Session, ref watch.Ref) *Page {
	p := &nodePage{use: &useReader{host: h}}
	p.Page = Page{
		Build: p.build, OnClose: func() { owner.Focus("") },
		Hints: func() []term.Line { return []term.Line{term.Hint("t", "pods"), term.Hint("=", "compare")} },
		HandleKey: func(key, _ term.Key) bool {
			if key.Name == "t" {
				p.openPods()
			}
			return key.Name == "t"
		},
	}
	p.show(owner, ref.Name)
	return &p.Page
}

func (p *nodePage) show(owner *session.Session, node string) {
	owner.Focus(node)
	p.Title = "Node " + node
	p.Object = watch.NodeRef(node)
	p.use.node = node
}

func (p *nodePage) openPods() { p.use.host.Push(podsPage(p.use)) }

func (p *nodePage) build(f *frame.Frame, s *Sheet) {
	n := f.Node(p.Object.Name)
	if n == nil && f.HasData(watch.Nodes) { // The command line may give the name as the screen shortens it.
		if name, found := f.NodeNameSet.Resolve(p.Object.Name); found {
			p.show(f.Session, name)
			n = f.Node(name)
		}
	}
	if n == nil {
		s.Paragraph(term.Faint.Text("%s", words.Either(f.HasData(watch.Nodes), "There is no such node.", "Loading.")))
		return
	}
	// The cursor starts on this row, so that keys mean the node until a pod is chosen.
	state := append(term.Faint.Text("%-*s", nodeLabelWidth, "State"), nodeState(f, n)...)
	s.link(widget.Row{ID: "node", Object: p.Object, Open: p.openPods}, nodeLabelWidth, state)
	addNodeSummary(s, f, n)
	maxWorkloads := len(n.Pods) // This lists them all.
	addAffectedWorkloads(s, f, []string{n.Name}, maxWorkloads)
	if progress, draining := f.DrainProgress(n.Name); draining && n.Node.CordonedOrRemoving() {
		s.Heading("Drain: %s", progress.CountText())
		addAwaitedPods(s, progress)
	}
	findings := f.FindingsAbout(p.Object)
	s.findings("Findings", findings, p.Object)
	// The evidence of a problem comes before the pods, and that of a node that is well after them.
	isSick := f.Worst.HasProblem(p.Object)
	if isSick {
		addLoadAndChecks(s, f, n, findings)
	}
	if n.IsRegistered() && !n.FromTableRow() {
		addRoom(s, f, n, p.use.latest(f))
	}
	p.addPods(s, f)
	if !isSick {
		addLoadAndChecks(s, f, n, findings)
	}
	if n.FromTableRow() { // All that we have is a pasted row of kubectl get nodes.
		s.Heading("A table has no more of it; kubectl describe node has")
	} else {
		addTransitions(s, f, n)
		if n.IsRegistered() {
			addConditions(s, n.Node, f.Now)
			addIdentity(s, n.Node)
		}
	}
	s.events(f, n.Events)
	addSignals(s, f, n)
}

func addLoadAndChecks(s *Sheet, f *frame.Frame, n *watch.NodeRecord, findings []*finding.Finding) {
	addLoadPlots(s, f, n)
	for _, g := range findings {
		s.checks(g)
	}
	if len(findings) > 0 {
		s.contrast(findings[0])
	}
}

func addNodeSummary(s *Sheet, f *frame.Frame, n *watch.NodeRecord) {
	timelineWidth := s.width - nodeLabelWidth
	if machine := describeMachine(n.LastKnown()); machine != "" {
		s.Field(nodeLabelWidth, "Machine", term.Normal.Text("%s", machine))
	}
	s.Field(nodeLabelWidth, "", f.Axis(timelineWidth))
	s.Field(nodeLabelWidth, "Readiness", f.Timeline(timelineWidth, n))
	if f.SeesHeartbeats() {
		grace := "grace " + words.Duration(f.Grace.Period) + words.Either(f.Grace.Assumed, " (assumed)", "")
		details := strings.TrimPrefix(f.HeartbeatAges(n)+"; "+grace, "; ")
		s.Field(nodeLabelWidth, "Heartbeat", f.LagText(n).And(term.Faint, "  %s", details))
	} else {
		s.Field(nodeLabelWidth, "Heartbeat", term.Warn.Text("leases %s", f.Streams[watch.Leases].Why()))
	}
}

// describeMachine gives in a line what kind of machine a node is, and where. The node may be nil.
func describeMachine(n *watch.Node) string {
	if n == nil {
		return ""
	}
	parts := []string{
		n.InstanceType(), words.Either(n.IsSpot(), "spot", ""), n.Labels[corev1.LabelTopologyZone], n.Pool(), n.Kubelet,
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// nodeState gives the node's readiness, how long that has lasted, and whether the node is leaving or cordoned.
func nodeState(f *frame.Frame, n *watch.NodeRecord) term.Line {
	state := frame.ReadinessStyle(n.Readiness()).Text("%s", n.Readiness())
	if !n.FromTableRow() && !n.Since().IsZero() {
		lasted := words.Duration(f.AsOf().Sub(n.Since()))
		state = state.And(term.Normal, " for %s%s", lasted, words.Either(f.Server.DateInDoubt(), " or more", ""))
	}
	switch {
	case !n.IsRegistered():
		return state
	case n.WhyLeaving() != "" && !n.OnlyCordoned():
		return state.And(term.Warn, ", %s", n.WhyLeaving())
	case n.Node.Unschedulable:
		return state.And(term.Warn, ", cordoned").And(term.Faint, " %s", roster.CordonText(n, f.Now))
	}
	return state
}

func addTransitions(s *Sheet, f *frame.Frame, n *watch.NodeRecord) {
	s.Heading("Transitions")
	for _, t := range slices.Backward(n.Transitions) {
		line := frame.ReadinessStyle(t.To).Text("%s", t.To).
			And(term.Faint, " %s%s", t.Reason, words.Either(t.Reconstructed, " (remembered)", ""))
		s.timedField(t.At, f.Now, line)
	}
	if n.TransitionsDropped {
		s.Paragraph(term.Faint.Text("Earlier ones are beyond the limit of the history."))
	}
}

func addConditions(s *Sheet, n *watch.Node, now time.Time) {
	const labelWidth = 20
	s.Heading("Conditions")
	for _, c := range n.Conditions {
		line := term.Normal.Text("%s since %s", c.Status, formatMoment(c.Since, now)).And(term.Faint, "  %s", c.Message)
		s.Field(labelWidth, c.Type, line)
	}
}

func addIdentity(s *Sheet, n *watch.Node) {
	const labelWidth = 13
	add := func(label, value string) {
		if value != "" {
			s.Field(labelWidth, label, term.Normal.Text("%s", value))
		}
	}
	var taints []string
	for _, t := range n.Taints {
		taints = append(taints, t.ToString())
	}
	s.Heading("Machine")
	add("Type", n.InstanceType())
	add("Address", n.Identity.Address)
	add("providerID", n.Identity.ProviderID)
	add("externalID", n.Identity.ExternalID)
	add("OS", n.OS)
	add("Kernel", n.Kernel)
	add("Runtime", n.Runtime)
	add("Kubelet", n.Kubelet)
	add("Pod CIDR", n.PodCIDR)
	add("UID", n.UID)
	add("Machine ID", n.Identity.MachineID)
	add("System UUID", n.Identity.SystemUUID)
	add("Boot ID", n.Identity.BootID)
	add("Taints", cmp.Or(strings.Join(taints, " "), "none"))
	s.Heading("Labels; :label and :taint change them")
	for _, pair := range words.Pairs(n.Labels) {
		s.hanging(2, term.Normal.Text("%s", pair))
	}
}

// addSignals lists the warnings about the node's pods and the errors in its log, whether or not a rule knows them.
func addSignals(s *Sheet, f *frame.Frame, n *watch.NodeRecord) {
	var signals []*watch.Signal
	for _, signal := range f.Signals {
		// Warnings about the node itself are among its events already.
		if signal.Node == n.Name && signal.Object.Kind != watch.KindNode {
			signals = append(signals, signal)
		}
	}
	if n.Log != nil {
		signals = append(signals, n.Log.Signals...)
	}
	if len(signals) > 0 {
		s.Heading("Warnings about its pods, and errors in its log")
	}
	slices.SortStableFunc(signals, func(a, b *watch.Signal) int { return b.Last.Compare(a.Last) })
	for _, signal := range signals {
		line := term.Normal.Text("%s: %s: %s", signal.Object, signal.Reason, signal.Example)
		if signal.Count > 1 {
			line = line.And(term.Faint, " (%d times)", signal.Count)
		}
		s.timedField(signal.Last, f.Now, line)
	}
}
