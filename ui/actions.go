package ui

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/past"
	"kubevitals/ui/page"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file holds the actions of the key table that move about and open pages. Each function named why... says why an
// action is unavailable, or returns an empty string.

func whyNothingToOpen(d *dashboard) string {
	row := d.activeList().Selected()
	if row.Open == nil && row.Finding == nil && row.Object.Name == "" {
		return "there is nothing to open here"
	}
	return ""
}

// openSelection is enter. It runs the row's own action, or else opens the page of the row's finding or object.
func openSelection(d *dashboard) {
	row := d.activeList().Selected()
	switch {
	case row.Open != nil:
		row.Open()
	case row.Finding != nil:
		d.openPage(page.Finding(host{d}, row.Finding))
	case row.Object.Name != "":
		openObject(d, row.Object)
	}
}

// openObject opens the page of a node, a DaemonSet or a pod. For any other object, it does nothing.
func openObject(d *dashboard, object watch.Ref) {
	switch object.Kind {
	case watch.KindNode:
		d.openPage(page.Node(host{d}, d.view.Session, object))
	case watch.KindDaemonSet:
		d.openPage(page.DaemonSet(host{d}, object))
	case watch.KindPod:
		d.openPage(page.Pod(object))
	}
}

func whyNoWayBack(d *dashboard) string {
	narrowed := d.view.Search != "" || d.view.Zoomed
	if d.pages.isEmpty() && d.marks.isEmpty() && !narrowed {
		return "this is the top; q quits"
	}
	return ""
}

// goBack undoes one thing: a page, the search, the marks or the zoom.
func goBack(d *dashboard) {
	switch {
	case !d.pages.isEmpty():
		goBackOnPage(d, d.pages.top())
	case d.view.Search != "":
		d.view.Search = ""
	case !d.marks.isEmpty():
		d.marks.clear()
	default:
		d.view.Zoomed = false
	}
}

// goBackOnPage is goBack while a page is open: it clears the page's search, then the marks, and then closes the page.
func goBackOnPage(d *dashboard, p *page.Page) {
	switch {
	case p.Search != "" && !p.IsPicker:
		p.Search = ""
		p.NeedsRebuild = true
	case p.ActsOnRows && !d.marks.isEmpty(): // Marks that outlived their page would be acted on unseen.
		d.marks.clear()
		d.notice.say("The marks are cleared.")
	default:
		d.pages.pop()
	}
}

func moveCursor(d *dashboard, key string) {
	list := d.activeList()
	screenful := max(1, list.Height-1)
	switch key {
	case "j", "down":
		list.Move(1)
	case "k", "up":
		list.Move(-1)
	case "pgdn":
		list.Move(screenful)
	case "pgup":
		list.Move(-screenful)
	}
}

func whyNoPanes(d *dashboard) string {
	if !d.pages.isEmpty() {
		return "esc returns to the panes"
	}
	return ""
}

func focusNextPane(d *dashboard, key string) {
	step := 1
	if key == "shift-tab" {
		step = -1
	}
	d.panes.moveFocus(step, d.view.Zoomed)
}

// toggleZoom gives the pane with that number the whole screen, or takes the screen back if the pane has it.
func toggleZoom(d *dashboard, key string) {
	number, _ := strconv.Atoi(key) // The key is one of paneKeys.
	index := number - 1
	hasScreen := d.view.Zoomed && d.panes.focus == index
	d.view.Zoomed = !hasScreen
	d.panes.focus = index
	if note := allPanes[index].Note; note != nil && d.view.Zoomed {
		d.notice.show(term.Faint.Text("%s", note(d.frame)))
	}
}

// windows are the lengths of timeline that + and - step through.
var windows = []time.Duration{
	time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, 24 * time.Hour, 72 * time.Hour,
	watch.MaxLookBack,
}

// resizeWindow is + and -. It makes the timelines reach further back, or less far.
func resizeWindow(d *dashboard, key string) {
	i := slices.Index(windows, d.view.Window)
	if key == "+" {
		i = min(i+1, len(windows)-1)
	} else {
		i = max(i-1, 0)
	}
	d.view.Window = windows[i]
	lookBack(d)
	if d.view.Window > time.Hour {
		lacks := words.Either(len(d.frame.Past) == 0, "; churn is kept for an hour", "")
		d.notice.say("Timelines show %s%s.", words.Duration(d.view.Window), lacks)
	}
}

// lookBack has the session find out as much of the past as the view can show.
func lookBack(d *dashboard) {
	d.view.Session.LookBack(max(d.view.Window, session.UsualLookBack), d.view.Window)
}

// openMap shows the nodes or, if a DaemonSet is selected, where the DaemonSet runs.
func openMap(d *dashboard) {
	var daemonSet watch.Ref
	if object := d.selection().object; object.Kind == watch.KindDaemonSet {
		daemonSet = object
	}
	d.openPage(page.Map(daemonSet))
}

func openCanary(d *dashboard) {
	ds := d.frame.DaemonSet(d.selection().object)
	if ds == nil || !ds.Paused {
		d.notice.say("Select a DaemonSet whose rollout is paused, or type :can-apply with its new manifest.")
		return
	}
	d.openPage(page.Canary(host{d}, ds.Ref()))
}

func whyNoDrains(d *dashboard) string {
	if len(d.frame.Drains) == 0 && len(d.frame.OwnDrains) == 0 {
		return "no node is being drained; r on one previews a drain"
	}
	return ""
}

// whyCannotFetch serves the keys for a log, a description and YAML, which all read from the live cluster.
func whyCannotFetch(d *dashboard) string {
	if _, found := d.selection().fetchable(); !found {
		return "select a node, a DaemonSet or a pod first"
	}
	// CannotChange gives a reason for a file or for the past, where there is no live cluster to read either.
	if why := d.frame.CannotChange(); why != "" {
		return "it is read from the cluster, and " + why
	}
	return ""
}

func openLog(d *dashboard) {
	object, _ := d.selection().fetchable()
	if object.Kind == watch.KindNode {
		d.openPage(page.NodeLog(host{d}, d.frame, object, spanOfLog(d)))
	} else {
		d.openPage(page.ContainerLog(host{d}, d.frame, object))
	}
}

// spanOfLog is the time of the selected finding, if that is over. Otherwise it is zero, for the end of the log.
func spanOfLog(d *dashboard) watch.Span {
	selected := d.selection().finding
	if selected == nil || selected.Active() {
		return watch.Span{}
	}
	span := past.SpanToRead(selected)
	span.To = facts.Earliest(span.To, d.frame.Now)
	return span
}

func whyCannotExamine(d *dashboard) string {
	if why := whyCannotFetch(d); why != "" {
		return why
	}
	return whyNoNode(d)
}

func openExam(d *dashboard) {
	node, _ := d.selection().node()
	s := d.view.Session
	usePods := func(nodes []string) {
		if p := openEmptyPlan(d); p != nil {
			const defaultNamespace, defaultImage = "", ""
			p.MakePlan(func(ctx context.Context) (*apply.Plan, error) {
				return s.PlanDebugPods(ctx, nodes, defaultNamespace, defaultImage)
			})
		}
	}
	d.openPage(page.Examine(host{d}, d.frame, node, usePods))
}

func whyNoNode(d *dashboard) string {
	if _, found := d.selection().node(); !found {
		return "select a node first"
	}
	return ""
}

func openComparison(d *dashboard) {
	node, _ := d.selection().node()
	var others []string
	for _, marked := range d.marks.objects {
		if marked.Kind == watch.KindNode && marked != node {
			others = append(others, marked.Name)
		}
	}
	d.openPage(page.Compare(node, others))
}

func openShell(d *dashboard) {
	node, _ := d.selection().node()
	d.openPage(page.Shell(host{d}, d.view.Session, node, func() *page.Plan { return openEmptyPlan(d) }))
}

func openDescription(d *dashboard) {
	object, _ := d.selection().fetchable()
	d.openPage(page.Describe(host{d}, d.frame, object))
}

func openYAML(d *dashboard) {
	object, _ := d.selection().fetchable()
	d.openPage(page.YAML(host{d}, d.frame, object))
}

func whyNoCluster(d *dashboard) string {
	if !d.view.Session.IsLive() {
		return "this is a file, not a cluster"
	}
	return ""
}

func openUndoLog(d *dashboard) { d.openPage(page.UndoLog(host{d}, d.view.Session.Fixer.UndoLog)) }

// muteSelection hides the selected finding and its symptoms for that long.
func muteSelection(d *dashboard, duration time.Duration) {
	g := d.selection().finding
	if g == nil {
		d.notice.say("Select a finding to mute.")
		return
	}
	d.view.Session.Mute(g, d.frame.Symptoms(g), duration)
	d.notice.say("Muted %s on %s for %s. M unmutes.", g.Rule, g.Object, words.Duration(duration))
}

// copySelection copies the selected command, or else the finding with its evidence, or else the object's name.
func copySelection(d *dashboard) {
	s := d.selection()
	switch {
	case s.row.Command != "":
		copyLines(d, strings.Split(s.row.Command, "\n")...)
	case s.finding != nil:
		story := append(report.Story{s.finding}, d.frame.Symptoms(s.finding)...)
		copyLines(d, report.ForChat(d.view.Session.Title, story, d.frame.Now)...)
	case s.object.Name != "":
		copyLines(d, s.object.Name)
	default:
		d.notice.say("Select something to copy.")
	}
}

// copyLines sends cleaned lines to the clipboard, and shows the start of the first.
func copyLines(d *dashboard, lines ...string) {
	const maxShown = 100
	var cleaned []string
	for _, line := range lines {
		cleaned = append(cleaned, words.Clean(line))
	}
	d.terminal.screen.Copy(strings.Join(cleaned, "\n"))
	d.notice.say("Sent to the clipboard: %s", words.Clip(cleaned[0], maxShown))
}

// quit asks first if quitting would stop a drain.
func quit(d *dashboard) {
	hub := d.contexts.hub
	if len(hub.Draining()) == 0 {
		d.loop.app.Stop()
		return
	}
	d.prompt.close()
	d.openPage(page.Quit(hub.Draining, d.loop.app.Stop))
}
