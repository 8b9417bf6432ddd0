package ui

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/ui/page"
	"kubevitals/ui/pane"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// target is what a key acts on: the selected row or, on a page about something, that.
func (d *dashboard) target() widget.Row {
	if p := d.Top(); p != nil && !p.ActsOnRows {
		return widget.Row{Object: p.Object, Finding: d.frame.Finding(p.FindingID)}
	}
	return d.current().Selected()
}

// selectedPod is the pod whose row is selected, or whose page is open.
func (d *dashboard) selectedPod() (watch.Ref, bool) {
	for _, object := range []watch.Ref{d.current().Selected().Object, d.target().Object} {
		if object.Kind == watch.KindPod {
			return object, true
		}
	}
	return watch.Ref{}, false
}

// subject is the node, DaemonSet or pod behind the target.
func (d *dashboard) subject(kinds ...string) (watch.Ref, bool) {
	r := d.target()
	if len(kinds) == 0 {
		kinds = []string{watch.KindNode, watch.KindDaemonSet, watch.KindPod}
	}
	if pod, ok := d.selectedPod(); ok && slices.Contains(kinds, watch.KindPod) {
		return pod, true
	}
	if slices.Contains(kinds, r.Object.Kind) {
		return r.Object, true
	}
	if r.Finding != nil && len(r.Finding.Nodes) > 0 && slices.Contains(kinds, watch.KindNode) &&
		r.Object.Kind != watch.KindDaemonSet {
		return watch.NodeRef(r.Finding.Nodes[0]), true
	}
	return watch.Ref{}, false
}

func needs(kinds ...string) func(*dashboard) string {
	return func(d *dashboard) string {
		if _, ok := d.subject(kinds...); !ok {
			return "select a node, a DaemonSet or a pod first"
		}
		if why := d.frame.CannotChange(); why != "" {
			return "it is read from the cluster, and " + why
		}
		return ""
	}
}

func unless(ok bool, why string) string {
	if ok {
		return ""
	}
	return why
}

func (d *dashboard) cannotChange() string { return d.frame.CannotChange() }
func (d *dashboard) onPage() string       { return unless(d.Top() == nil, "esc returns to the panes") }
func (d *dashboard) inPresent() string    { return unless(!d.At.IsZero(), "this is now; [ steps back") }
func (d *dashboard) noCluster() string {
	return unless(d.Session.Fixer != nil, "this is a file, not a cluster")
}

func (d *dashboard) noDrain() string {
	return unless(len(d.frame.Drains)+len(d.frame.OwnDrains) > 0, "no node is being drained; r on one previews a drain")
}

func (d *dashboard) nothingSelected() string {
	r := d.current().Selected()
	return unless(r.Open != nil || r.Finding != nil || r.Object.Name != "", "there is nothing to open here")
}

func (d *dashboard) nowhereBack() string {
	return unless(d.Top() != nil || d.Search != "" || d.Zoomed || len(d.marks) > 0, "this is the top; q quits")
}

func (d *dashboard) enter() {
	switch r := d.current().Selected(); {
	case r.Open != nil:
		r.Open()
	case r.Finding != nil:
		d.Push(page.Finding(d, r.Finding))
	case r.Object.Name != "":
		d.drill(r.Object)
	}
}

func (d *dashboard) drill(object watch.Ref) {
	switch object.Kind {
	case watch.KindNode:
		d.Push(page.Node(d.Session, object))
	case watch.KindDaemonSet:
		d.Push(page.DaemonSet(d, object))
	case watch.KindPod:
		d.Push(page.Pod(object))
	}
}

func (d *dashboard) back() {
	switch p := d.Top(); {
	case p != nil && p.Search != "" && !p.IsPicker:
		p.Search, p.Stale = "", true
	case p != nil && p.ActsOnRows && len(d.marks) > 0: // or they would be acted on where they cannot be seen
		d.marks = nil
		d.Say("The marks are cleared.")
	case p != nil:
		d.Pop()
	case d.Search != "":
		d.Search = ""
	case len(d.marks) > 0:
		d.marks = nil
	default:
		d.Zoomed = false
	}
}

func (d *dashboard) nextPane(key string) {
	for range d.panes {
		d.focus = (d.focus + words.Either(key == "tab", 1, len(d.panes)-1)) % len(d.panes)
		if d.focus < 2 || d.Zoomed || !d.panes[d.focus].Rows.Empty {
			return
		}
	}
}

func (d *dashboard) zoom(key string) {
	i := int(key[0] - '1')
	d.focus, d.Zoomed = i, !d.Zoomed || d.focus != i
	if note := pane.All()[i].Note; d.Zoomed && note != nil {
		d.notice = term.Faint.Text("%s", note(d.frame))
	}
}

func (d *dashboard) resizeWindow(key string) {
	i := slices.Index(windows, d.Window) + words.Either(key == "+", 1, -1)
	d.Window = windows[max(0, min(i, len(windows)-1))]
	if d.Window > time.Hour {
		d.Say("Timelines show %s; churn is kept for an hour.", words.Duration(d.Window))
	}
}

// markable is false for a node that has been deleted, and is still listed.
func (d *dashboard) markable(object watch.Ref) bool {
	if object.Kind == watch.KindNode {
		n := d.frame.Node(object.Name)
		return n != nil && n.Node != nil
	}
	return d.frame.DaemonSet(object) != nil
}

func (d *dashboard) mark() {
	object := d.current().Selected().Object
	switch i := slices.Index(d.marks, object); {
	case i < 0 && !d.markable(object):
		d.Say("Only nodes and DaemonSets that exist can be marked.")
		return
	case i >= 0:
		d.marks = slices.Delete(d.marks, i, i+1)
	default:
		d.marks = append(d.marks, object)
	}
	d.current().Move(1)
	d.sayMarks()
}

// markMatching marks all that the search admits in the list in view, or clears the marks if they are just those.
func (d *dashboard) markMatching() {
	var all []watch.Ref
	switch p, rows := d.Top(), d.current().Rows; {
	case p != nil && p.MatchingObjects != nil:
		all = p.MatchingObjects()
	case p == nil && d.focus == 0: // a finding's object is no row of its own
		for _, n := range d.frame.MatchedNodes {
			all = append(all, watch.NodeRef(n.Name))
		}
	default:
		for i := range rows.Count {
			all = append(all, rows.At(i).Object)
		}
	}
	all = slices.DeleteFunc(slices.Clone(all), func(object watch.Ref) bool { return !d.markable(object) })
	search := d.Search
	if p := d.Top(); p != nil {
		search = p.Search
	}
	if len(all) > 0 && roster.IsGuess(search, all[0].Kind, d.frame.AllNodes, d.frame.DaemonSetRows) {
		d.Say("/%s may be mistyped, so * marks none. Space marks one.", search)
		return
	}
	if d.marks = words.Either(slices.Equal(all, d.marks), nil, all); d.marks == nil {
		d.Say("Nothing is marked.")
		return
	}
	d.sayMarks()
}

func (d *dashboard) sayMarks() {
	d.Say("%d marked. f, c, u, r and ctrl-d act on them all; esc clears the marks.", len(d.marks))
}

// openMap shows the nodes or, if a DaemonSet is selected, where that runs.
func (d *dashboard) openMap() {
	daemonSet, _ := d.subject(watch.KindDaemonSet)
	d.Push(page.Map(daemonSet))
}

func (d *dashboard) mute(duration time.Duration) {
	f := d.target().Finding
	if f == nil {
		d.Say("Select a finding to mute.")
		return
	}
	d.Session.Mute(f, d.frame.Symptoms(f), duration)
	d.Say("Muted %s on %s for %s. M unmutes.", f.Rule, f.Object, words.Duration(duration))
}

func (d *dashboard) copySelection() {
	r := d.target()
	switch command := d.current().Selected().Command; {
	case command != "":
		d.Copy(strings.Split(command, "\n")...)
	case r.Finding != nil:
		d.Copy(fmt.Sprintf("%s: %s", r.Finding.Object, r.Finding.Summary))
	case r.Object.Name != "":
		d.Copy(r.Object.Name)
	default:
		d.Say("Select something to copy.")
	}
}
