package ui

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"

	"kubevitals/diagnose/fixes"
	"kubevitals/ui/frame"
	"kubevitals/ui/page"
	"kubevitals/ui/pane"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A binding is a key. Dispatch, the footer, the help and the manual all read these.
type binding struct {
	keys []string
	// hint is its word in the footer, if it has a place there.
	hint, help string
	// unavailable says why it does nothing just now, or is empty.
	unavailable func(*dashboard) string
	run         func(d *dashboard, key string)
}

func (b binding) label() string {
	if len(b.keys) > 2 {
		return b.keys[0] + "-" + b.keys[len(b.keys)-1]
	}
	return strings.Join(b.keys, " ")
}

func keys(names string) []string { return strings.Fields(names) }

func paneKeys() (all []string) {
	for _, p := range pane.All() {
		all = append(all, strconv.Itoa(p.Number))
	}
	return all
}

func do(f func(*dashboard)) func(*dashboard, string) { return func(d *dashboard, _ string) { f(d) } }

// read opens a page of text that is fetched about the selected object.
func read(open func(page.Host, *frame.Frame, watch.Ref) *page.Page, kinds ...string) func(*dashboard, string) {
	return func(d *dashboard, _ string) {
		object, _ := d.subject(kinds...)
		d.Push(open(d, d.frame, object))
	}
}

// logged lists the kinds that have a log.
var logged = []string{watch.KindNode, watch.KindDaemonSet, watch.KindPod}

func openLog(h page.Host, f *frame.Frame, object watch.Ref) *page.Page {
	return words.Either(object.Kind == watch.KindNode, page.NodeLog, page.ContainerLog)(h, f, object)
}

func remedyKey(key, id, help string) binding {
	return binding{keys(key), "", help, (*dashboard).cannotChange, func(d *dashboard, _ string) { d.previewRemedy(id) }}
}

func bindings() []binding {
	move := func(names string, by func(*widget.List) int) func(*dashboard, string) {
		return func(d *dashboard, key string) {
			l := d.current()
			l.Move(by(l) * words.Either(key == keys(names)[0], 1, -1))
		}
	}
	one, screenful := func(*widget.List) int { return 1 }, func(l *widget.List) int { return max(1, l.Height-1) }
	return []binding{
		{keys("enter"), "drill in", "open the selection", (*dashboard).nothingSelected, do((*dashboard).enter)},
		{
			keys("esc"), "back", "go back; clear the search, the marks or the zoom", (*dashboard).nowhereBack,
			do((*dashboard).back),
		},
		{
			keys("f"), "fix", "preview the best fix; there, y applies it and tab shows the next", (*dashboard).cannotFixTarget,
			do((*dashboard).previewBest),
		},
		{keys("D"), "drains", "every drain's progress, ours and others'; there, s stops ours", (*dashboard).noDrain,
			func(d *dashboard, _ string) { d.Push(page.Drains(d)) }},
		{keys("/"), "search", "search by name, state, role, zone, pool, version or label", nil, do((*dashboard).askSearch)},
		{keys("t"), "nodes", "the table of nodes; there, < and > sort, i inverts, o groups, and left and right scroll", nil,
			func(d *dashboard, _ string) { d.Push(page.Nodes(d.Search)) }},
		{keys("v"), "map", "the map of nodes, or of where the selected DaemonSet runs; there, o groups", nil,
			do((*dashboard).openMap)},
		{keys("!"), "", "open the critical finding that has come while out of view", (*dashboard).noneUnseen,
			do((*dashboard).openUnseen)},
		{keys("tab shift-tab"), "", "next or previous pane", (*dashboard).onPage, (*dashboard).nextPane},
		{paneKeys(), "zoom", "give a pane the whole screen, or give it back", (*dashboard).onPage, (*dashboard).zoom},
		{keys(":"), "command", "a command, from the list below", nil, do((*dashboard).askCommand)},
		{
			keys("l"), "log", "the log of a node, or of a pod's or DaemonSet's container, with the key lines marked",
			needs(logged...), read(openLog, logged...),
		},
		{keys("d"), "describe", "describe the object", needs(), read(page.Describe)},
		{keys("y"), "YAML", "the object's YAML", needs(), read(page.YAML)},
		{keys("j k"), "", "down, up", nil, move("j k", one)},
		{keys("down up"), "", "the same", nil, move("down up", one)},
		{keys("pgdn pgup"), "", "a screen down, up", nil, move("pgdn pgup", screenful)},
		{keys("left right"), "", "sideways, in tables, the map, describe and YAML", nil, func(*dashboard, string) {}},
		{keys("g home"), "", "to the top", nil, func(d *dashboard, _ string) { d.current().Home() }},
		{keys("G end"), "", "to the bottom", nil, func(d *dashboard, _ string) { d.current().End() }},
		remedyKey("c", fixes.Cordon, "preview a cordon, or a pause of a DaemonSet's rollout"),
		remedyKey("u", fixes.Uncordon, "preview an uncordon, or resuming a rollout"),
		remedyKey("r", fixes.Drain, "preview a drain, or a restart of a DaemonSet"),
		{
			keys("ctrl-d"), "", "preview deleting the pod, the node, or a DaemonSet's stuck pods", (*dashboard).cannotChange,
			do((*dashboard).previewDeletion),
		},
		{keys("space"), "", "mark the row; marked rows get one plan together", nil, do((*dashboard).mark)},
		{keys("*"), "", "mark all that match the search", nil, do((*dashboard).markMatching)},
		{
			keys("U"), "", "preview undoing the last change, or the one selected in the journal", (*dashboard).cannotChange,
			do((*dashboard).previewUndo),
		},
		{keys("J"), "", "the journal of changes", (*dashboard).noCluster, func(d *dashboard, _ string) {
			d.Push(page.UndoLog(d, d.Session.Fixer.Journal))
		}},
		{keys("+ -"), "", "a longer or shorter time window", nil, (*dashboard).resizeWindow},
		{keys("[ ]"), "", "step back or forward in time", nil, (*dashboard).step},
		{keys("{ }"), "", "jump to the previous or next finding in time", nil, (*dashboard).jump},
		{keys("p"), "", "play or pause the past", (*dashboard).inPresent, func(d *dashboard, _ string) {
			d.Playing, d.played = !d.Playing, time.Now()
		}},
		{keys("n"), "", "return to now", (*dashboard).inPresent, func(d *dashboard, _ string) { d.travel(time.Time{}) }},
		{keys("ctrl-z"), "", "show only faults, or everything", nil, func(d *dashboard, _ string) {
			d.FaultsOnly = !d.FaultsOnly
		}},
		{
			keys("m"), "", "mute the finding and its symptoms for an hour", nil,
			func(d *dashboard, _ string) { d.mute(time.Hour) },
		},
		{keys("M"), "", "unmute everything that m muted", nil, func(d *dashboard, _ string) { d.Session.Unmute() }},
		{keys("C"), "", "copy the selected command or name, over ssh too", nil, do((*dashboard).copySelection)},
		{keys("ctrl-s"), "", "save what has been seen as a recording", nil, do((*dashboard).saveRecording)},
		{keys("R"), "", "write an incident report in Markdown", nil, do((*dashboard).saveReport)},
		{keys("?"), "", "this help", nil, do((*dashboard).showHelp)},
		{keys("q ctrl-c"), "", "quit; it asks first if a drain is running", nil, do((*dashboard).quit)},
	}
}

// key takes every key that is not part of a bracketed paste.
func (d *dashboard) key(e *tcell.EventKey) *tcell.EventKey {
	name, before := term.KeyName(e), d.lastKey
	d.lastKey = term.Key{Name: name, At: e.When(), Event: e}
	if d.prompt != nil && name != "ctrl-c" {
		return d.promptKey(name, e)
	}
	was := d.View
	d.notice = nil
	// Until the operator acts on a row, the selection follows the worst.
	if !slices.Contains(append(paneKeys(), keys("+ - ? : tab shift-tab esc ctrl-z ctrl-s R J D t v / * !")...), name) {
		d.current().Pinned = true
	}
	if p := d.Top(); p == nil || p.HandleKey == nil || !p.HandleKey(d.lastKey, before) {
		d.dispatch(name)
	}
	// These only move about in a frame, or open a prompt, so they need no new one.
	if was != d.View || !slices.Contains(keys("j k down up left right pgdn pgup o i < > / :"), name) {
		d.refresh()
	}
	return nil
}

func (d *dashboard) dispatch(key string) {
	for _, b := range bindings() {
		if !slices.Contains(b.keys, key) {
			continue
		}
		if b.unavailable != nil {
			if why := b.unavailable(d); why != "" {
				d.Say("%s: %s", key, why)
				return
			}
		}
		b.run(d, key)
	}
}
