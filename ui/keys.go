package ui

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"kubevitals/diagnose/fixes"
	"kubevitals/ui/page"
)

// A binding is one entry of the key table. Dispatch, the footer, the help and the manual all read that table.
type binding struct {
	// keys are the names from term.KeyName, with spaces between them.
	keys string
	// hint is the binding's word in the footer, if it has a place there.
	hint, help string
	// hintsOnNodes limits the hint to when a node is selected.
	hintsOnNodes bool
	// whyNot, if set, says why the keys do nothing just now. An empty result means that they work.
	whyNot func(*dashboard) string
	// A binding has either run or, if its keys differ in what they do, runKey.
	run    func(*dashboard)
	runKey func(d *dashboard, key string)
}

// bindings is the key table, in the order of the help.
func bindings() []binding {
	return []binding{
		{keys: "enter", hint: "drill in", help: "open the selection", whyNot: whyNothingToOpen, run: openSelection},
		{
			keys: "esc", hint: "back", help: "go back; clear the search, the marks or the zoom",
			whyNot: whyNoWayBack, run: goBack,
		},
		{
			keys: "f", hint: "fix", help: "preview the best fix; there, y applies it and tab shows the next",
			whyNot: whyNoFix, run: planBestFix,
		},
		{
			keys: "D", hint: "drains", help: "every drain's progress, ours and others'; there, s stops ours and S skips a node",
			whyNot: whyNoDrains, run: func(d *dashboard) { d.openPage(page.Drains(host{d})) },
		},
		{
			keys: "/", hint: "search", help: "search by name, state, role, zone, pool, version, type, label or pod=NAME",
			run: askSearch,
		},
		{
			keys: "t", hint: "nodes",
			help: "the table of nodes, or on a node's page of its pods; there, < and > sort, i inverts, o groups, " +
				"and left and right scroll",
			run: func(d *dashboard) { d.openPage(page.Nodes(d.view.Search)) },
		},
		{
			keys: "v", hint: "map", help: "the map of nodes, or of where the selected DaemonSet runs; there, o groups",
			run: openMap,
		},
		{keys: "!", help: "open the critical finding that has come while out of view", whyNot: whyNoUnseen, run: openUnseen},
		{keys: "tab shift-tab", help: "next or previous pane", whyNot: whyNoPanes, runKey: focusNextPane},
		{
			keys: strings.Join(paneKeys(), " "), hint: "zoom", help: "give a pane the whole screen, or give it back",
			whyNot: whyNoPanes, runKey: toggleZoom,
		},
		{keys: ":", hint: "command", help: "a command, from the list below", run: askCommand},
		{
			keys: "l", hint: "log", help: "the log of a node, or of a pod's or DaemonSet's container, with the key lines marked",
			whyNot: whyCannotFetch, run: openLog,
		},
		{
			keys: "x", hint: "examine", help: "look inside the node's machine, and compare it with healthy ones; it asks first",
			whyNot: whyCannotExamine, run: openExam,
		},
		{
			keys: "=", help: "set the node beside a healthy sibling, or beside the marked nodes, and show what differs",
			whyNot: whyNoNode, run: openComparison,
		},
		{keys: "s", help: "a shell on the node; it shows the way first", whyNot: whyCannotExamine, run: openShell},
		{keys: "d", hint: "describe", help: "describe the object", whyNot: whyCannotFetch, run: openDescription},
		{keys: "y", hint: "YAML", help: "the object's YAML", whyNot: whyCannotFetch, run: openYAML},

		{keys: "j k", help: "down, up", runKey: moveCursor},
		{keys: "down up", help: "the same", runKey: moveCursor},
		{keys: "pgdn pgup", help: "a screen down, up", runKey: moveCursor},
		// The pages that scroll sideways take these keys themselves.
		{keys: "left right", help: "sideways, in tables, the map, describe and YAML", run: func(*dashboard) {}},
		{keys: "g home", help: "to the top", run: func(d *dashboard) { d.activeList().Home() }},
		{keys: "G end", help: "to the bottom", run: func(d *dashboard) { d.activeList().End() }},

		{
			keys: "c", hint: "cordon", hintsOnNodes: true, help: "preview a cordon, or a pause of a DaemonSet's rollout",
			whyNot: whyCannotChange, run: func(d *dashboard) { planRemedy(d, fixes.Cordon, fixes.PauseRollout) },
		},
		{
			keys: "u", help: "preview an uncordon, or resuming a rollout",
			whyNot: whyCannotChange, run: func(d *dashboard) { planRemedy(d, fixes.Uncordon, fixes.ResumeRollout) },
		},
		{
			keys: "r", hint: "drain", hintsOnNodes: true, help: "preview a drain, or a restart of a DaemonSet",
			whyNot: whyCannotChange, run: func(d *dashboard) { planRemedy(d, fixes.Drain, fixes.Restart) },
		},
		{keys: "w", help: "the canary of a paused DaemonSet; there, w sends or widens it", run: openCanary},
		{
			keys: "ctrl-d", help: "preview deleting the pod, the node, or a DaemonSet's stuck pods",
			whyNot: whyCannotChange, run: planDeletion,
		},
		{keys: "space", help: "mark the row; marked rows get one plan together", run: markSelected},
		{keys: "*", help: "mark all that match the search", run: markMatching},
		{
			keys: "U", help: "preview undoing the last change, or the one selected in the journal",
			whyNot: whyCannotChange, run: planUndo,
		},
		{keys: "J", help: "the journal of changes", whyNot: whyNoCluster, run: openUndoLog},

		{keys: "+ -", help: "a longer or shorter time window", runKey: resizeWindow},
		{
			keys: "[ ]", help: "step back or forward in time",
			runKey: func(d *dashboard, key string) { d.travel.step(key == "]") },
		},
		{
			keys: "{ }", help: "jump to the previous or next finding in time",
			runKey: func(d *dashboard, key string) { d.travel.jumpToFinding(key == "}") },
		},
		{keys: "p", help: "play or pause the past", whyNot: whyNotInPast, run: func(d *dashboard) { d.travel.togglePlay() }},
		{
			keys: "P", help: "the incidents from before you came, as the cluster, journals and Prometheus remember them",
			run: func(d *dashboard) { d.openPage(page.Past(time.Time{})) },
		},
		{keys: "n", help: "return to now", whyNot: whyNotInPast, run: func(d *dashboard) { d.travel.returnToNow() }},

		{
			keys: "ctrl-z", help: "show only faults, or everything",
			run: func(d *dashboard) { d.view.FaultsOnly = !d.view.FaultsOnly },
		},
		{
			keys: "m", help: "mute the finding and its symptoms for an hour",
			run: func(d *dashboard) { muteSelection(d, time.Hour) },
		},
		{keys: "M", help: "unmute everything that m muted", run: func(d *dashboard) { d.view.Session.Unmute() }},
		{keys: "C", help: "copy the selected command, name or finding, over ssh too", run: copySelection},
		{keys: "ctrl-s", help: "save what has been seen as a recording", run: saveRecording},
		{keys: "R", help: "write a report in Markdown on the selected incident, or else on all", run: saveSelectedReport},
		{keys: "?", help: "this help", run: openHelp},
		{keys: "q ctrl-c", help: "quit; it asks first if a drain is running", run: quit},
	}
}

func paneKeys() []string {
	var keys []string
	for _, p := range allPanes {
		keys = append(keys, strconv.Itoa(p.Number))
	}
	return keys
}

func (b binding) keyNames() []string { return strings.Fields(b.keys) }

// label names the keys in the footer and the help. More than two keys make a range, such as 1-5.
func (b binding) label() string {
	if strings.Count(b.keys, " ") < 2 {
		return b.keys
	}
	names := b.keyNames()
	return names[0] + "-" + names[len(names)-1]
}

// unavailable says why the binding does nothing just now, or is empty.
func (b binding) unavailable(d *dashboard) string {
	if b.whyNot == nil {
		return ""
	}
	return b.whyNot(d)
}

// runBinding does what the key table says for a key, or tells the user why it cannot.
func runBinding(d *dashboard, key string) {
	all := bindings()
	i := slices.IndexFunc(all, func(b binding) bool { return slices.Contains(b.keyNames(), key) })
	if i < 0 {
		return
	}
	b := all[i]
	why := b.unavailable(d)
	switch {
	case why != "":
		d.notice.say("%s: %s", key, why)
	case b.runKey != nil:
		b.runKey(d, key)
	default:
		b.run(d)
	}
}
