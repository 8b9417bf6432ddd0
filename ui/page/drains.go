package page

import (
	"slices"
	"strings"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/drain"
	"kubevitals/diagnose/fixes"
	"kubevitals/ui/frame"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// The page lists our own drains first, and then those of others. Each node gets a line of progress, with the pods that
// it still waits for below. The number that s.link and s.hanging take is the indent of wrapped lines.

// A drainsPage is the state of the page that Drains returns.
type drainsPage struct {
	Page
	host Host
	// ownDrains are the drains that were begun here, the latest first.
	ownDrains []session.Drain
	// heldPods are the pods on the page that a disruption budget, or their own annotation, keeps from being evicted.
	heldPods []watch.Ref
}

// Drains shows every node that is being drained, by us or by anyone, and what each drain waits for.
func Drains(h Host) *Page {
	p := &drainsPage{host: h}
	p.Page = Page{
		Title: "Drains", ActsOnRows: true,
		Build: p.build, HandleKey: p.handleKey, Footer: p.footer, UndoTarget: p.undoTarget,
	}
	return &p.Page
}

func (p *drainsPage) build(f *frame.Frame, s *Sheet) {
	addOwnDrains(s, f)
	others := f.OthersDrains()
	if len(others) > 0 {
		s.Heading("Begun elsewhere, or only cordoned")
	}
	for _, progress := range others {
		addNodeDrain(s, f, progress, drainStage{})
	}
	if len(others) == 0 && len(f.OwnDrains) == 0 {
		s.Paragraph(term.Faint.Text(
			"No node is being drained. r on a node, or on several marked with space, previews a drain."))
	}
	p.ownDrains = f.OwnDrains
	p.heldPods = nil
	for _, row := range s.rows {
		if row.Object.Kind == watch.KindPod && strings.HasPrefix(row.ID, heldRowPrefix) {
			p.heldPods = append(p.heldPods, row.Object)
		}
	}
}

func (p *drainsPage) podSelected() bool { return p.Selected().Object.Kind == watch.KindPod }

func (p *drainsPage) handleKey(key, _ term.Key) bool {
	switch {
	case key.Name == "s":
		p.stopDrain()
	case key.Name == "S":
		p.skipNode()
	case key.Name == "ctrl-d" && !p.podSelected(): // On this page, ctrl-d never deletes a node.
		p.deleteFirstHeldPod()
	default:
		return false
	}
	return true
}

// stopDrain stops the latest of our drains that is running.
func (p *drainsPage) stopDrain() {
	i := slices.IndexFunc(p.ownDrains, session.Drain.Running)
	if i < 0 {
		p.host.Say("No drain of ours is running. To end another's, uncordon its node with u, and stop whatever began it.")
		return
	}
	p.ownDrains[i].Stop()
	p.host.Say("Stopping. Pods that are already evicted still leave.")
}

// skippable returns the latest of our drains that takes several nodes in turn, and has not made its last eviction.
func (p *drainsPage) skippable() (session.Drain, bool) {
	for _, d := range p.ownDrains {
		if d.Evicting() && len(d.DrainedNodes) > 1 && d.OneNodeAtATime() {
			return d, true
		}
	}
	return session.Drain{}, false
}

// skipNode skips the selected node or, if a pod is selected, the node whose turn it is.
func (p *drainsPage) skipNode() {
	d, found := p.skippable()
	if !found {
		p.host.Say("No drain of ours is taking several nodes in turn.")
		return
	}
	node := d.DrainedNodes[d.Turn]
	if selected := p.Selected().Object; selected.Kind == watch.KindNode {
		node = selected.Name
	}
	if slices.Index(d.DrainedNodes, node) < d.Turn {
		p.host.Say("%s has had its turn. Select the node to skip.", node)
		return
	}
	d.Skip(node)
	p.host.Say("Skipping %s. It keeps its other pods; if it is cordoned, u on it uncordons it.", node)
}

func (p *drainsPage) deleteFirstHeldPod() {
	if len(p.heldPods) == 0 {
		p.host.Say("No pod is held.")
		return
	}
	p.host.OpenPlan(p.heldPods[:1], fixes.DeletePods)
}

// undoTarget is our latest drain, once that has ended.
func (p *drainsPage) undoTarget() string {
	if len(p.ownDrains) == 0 || p.ownDrains[0].Running() {
		return ""
	}
	return p.ownDrains[0].Outcome.ID
}

func (p *drainsPage) footer() term.Line {
	hints := term.Hint("esc", "back ")
	if slices.ContainsFunc(p.ownDrains, session.Drain.Running) {
		hints = slices.Concat(term.Hint("esc", "back; it goes on "), term.Hint("s", "stop it "))
	} else if len(p.ownDrains) > 0 && p.ownDrains[0].Outcome.Undoable {
		hints = slices.Concat(hints, term.Hint("U", "undo "))
	}
	if _, found := p.skippable(); found {
		hints = slices.Concat(term.Hint("esc", "back "), term.Hint("s", "stop "), term.Hint("S", "skip node "))
	}
	if p.podSelected() {
		hints = slices.Concat(hints, term.Hint("ctrl-d", "delete the pod "))
	} else if len(p.heldPods) > 0 {
		hints = slices.Concat(hints, term.Hint("ctrl-d", "delete a held pod "))
	}
	return slices.Concat(hints, term.Hint("enter", "drill in"))
}

// addOwnDrains adds the drains that were begun here. A node that is in several shows only in the latest.
func addOwnDrains(s *Sheet, f *frame.Frame) {
	shown := map[string]bool{}
	for _, d := range f.OwnDrains {
		s.Heading("Drain of %s%s", words.Count(len(d.DrainedNodes), "node"), drainOrder(d.Plan))
		if !d.Running() {
			s.Paragraph(outcomeStyle(d.Outcome).Text("%s", d.Outcome.Text))
		}
		for i, node := range d.DrainedNodes {
			if progress, exists := f.DrainProgress(node); exists && !shown[node] {
				shown[node] = true
				addNodeDrain(s, f, progress, drainStage{
					queued: d.Queued(i), ended: !d.Running(), skipped: slices.Contains(d.Skipped(), node),
				})
			}
		}
	}
}

// drainOrder is a clause on how the nodes of a drain take their turns.
func drainOrder(p *apply.Plan) string {
	switch {
	case len(p.DrainedNodes) == 1:
		return ""
	case p.OneNodeAtATime():
		return ", one at a time"
	}
	return ", all at once"
}

// A drainStage is what we know of a node's drain only if we began the drain.
type drainStage struct {
	// queued means that the node has not had its turn, and ended means that the whole drain is over.
	queued, ended bool
	skipped       bool
}

// addNodeDrain adds the progress on one node.
func addNodeDrain(s *Sheet, f *frame.Frame, p drain.Progress, stage drainStage) {
	line := term.Bold.Text("%s  ", p.Node)
	closed := f.Node(p.Node).Node.CordonedOrRemoving()
	switch {
	case stage.skipped:
		line = line.And(term.Warn, "skipped, with %s%s", words.Count(len(p.Left), "pod"),
			words.Either(closed, "; cordoned", ""))
	case stage.ended && !closed:
		line = line.And(term.Faint, "open to pods again")
	case stage.queued:
		state := words.Either(stage.ended, "not begun", "waits its turn")
		line = line.And(term.Faint, "%s, with %s", state, words.Count(len(p.Left), "pod"))
	case p.Done():
		line = line.And(term.Good, "drained").And(term.Faint, "; %s gone", words.Count(p.Gone, "pod"))
	default:
		line = line.And(term.Warn, "%s", p.CountText())
	}
	// By is the cordon's field manager, and "kubevitals" is ours.
	if p.By != "" && p.By != "kubevitals" {
		line = line.And(term.Faint, "; cordoned by %s", p.By)
	}
	s.link(widget.Row{ID: p.Node, Object: watch.NodeRef(p.Node)}, 2, line)
	if closed && !stage.queued && !stage.skipped {
		addAwaitedPods(s, p)
	}
}

const (
	// heldRowPrefix begins the row ID of a pod that a disruption budget or its own annotation holds.
	heldRowPrefix = "held/"
	// maxAwaitedPods bounds the pods that are listed for one node.
	maxAwaitedPods = 8
)

// addAwaitedPods adds the pods that have yet to leave a node, and their replacements that have yet to start.
func addAwaitedPods(s *Sheet, p drain.Progress) {
	for _, pod := range p.Left[:min(len(p.Left), maxAwaitedPods)] {
		row := widget.Row{ID: pod.UID, Object: pod.Ref()}
		style := term.Faint
		if pod.Holder != "" {
			style = term.Warn
			if !pod.Deleting {
				row.ID = heldRowPrefix + pod.UID
			}
		}
		s.link(row, 4, term.Normal.Text("  %s ", pod.Ref()).And(style, "%s", pod.State))
	}
	if more := len(p.Left) - maxAwaitedPods; more > 0 {
		s.Paragraph(term.Faint.Text("  and %d more", more))
	}
	for _, starting := range p.Starting[:min(len(p.Starting), maxAwaitedPods)] {
		s.hanging(4, term.Faint.Text("  new pod ").And(term.Normal, "%s", starting))
	}
}
