package ui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/ui/page"
	"kubevitals/ui/report"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// The key ":" calls askCommand, and runCommand then looks the typed line up in the table of commands. Each function
// after it carries out one command, and gets the rest of the line, as in ":mute 30m". Its error is shown above the
// footer.

// A command is typed after a colon.
type command struct {
	// usage begins with the command's name.
	usage, help string
	aliases     []string
	run         func(d *dashboard, argument string) error
}

func (c command) name() string { return strings.Fields(c.usage)[0] }

// commands is the table of commands, in the order of the help.
func commands() []command {
	return []command{
		{
			usage: "ctx [NAME]", help: "pick a context, or switch to one; the kubeconfig is left as it is",
			aliases: []string{"context", "contexts"}, run: pickContext,
		},
		{usage: "nodes [SEARCH]", help: "the table of nodes", aliases: []string{"node", "no"}, run: showNodes},
		{
			usage: "ds [SEARCH]", help: "the table of DaemonSets",
			aliases: []string{"daemonset", "daemonsets"}, run: showDaemonSets,
		},
		{usage: "map [DAEMONSET]", help: "the map of nodes, or of where a DaemonSet runs", run: showMap},
		{usage: "label K=V | K-", help: "preview a change of the marked or selected nodes' labels", run: labelNodes},
		{usage: "taint K:EFFECT | K-", help: "the same for taints, as in :taint team=ml:NoSchedule", run: taintNodes},
		{usage: "cordon REASON", help: "preview a cordon that says why", run: cordonNodes},
		{usage: "columns [KEY...]", help: "the columns of nodes to show first, as gpus spot label:team", run: chooseColumns},
		{usage: "can-apply PATH", help: "what applying a file or a folder would do to DaemonSets", run: showCanApply},
		{usage: "upgrade", help: "each pool's old, new, draining and stuck nodes", run: showUpgrade},
		{usage: "fleet [PATTERN]", help: "watch contexts side by side", run: showFleet},
		{
			usage: "ns [NAME]", help: "pick a namespace, or show only one; all shows every one",
			aliases: []string{"namespace", "namespaces"}, run: pickNamespace,
		},
		{usage: "at TIME", help: "go to a moment, as 03:12 or 2026-01-02 03:12", run: goToMoment},
		{usage: "mute DURATION", help: "mute the selected finding for that long, as 30m", run: muteFor},
		{usage: "report", help: "write a report in Markdown on all incidents", run: saveWholeReport},
		{usage: "status", help: "each stream's state, the grace period, and the limits of the history", run: showStatus},
		{usage: "login", help: "reconnect now, and let a login plugin try again", run: reconnect},
		{usage: "q", help: "quit", aliases: []string{"quit", "q!"}, run: quitCommand},
	}
}

func commandNames() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name())
	}
	return names
}

// askCommand opens the prompt for a command, with the commands' names above it.
func askCommand(d *dashboard) {
	d.notice.show(term.Faint.Text("%s", strings.Join(commandNames(), "  ")))
	const initialText = ""
	d.prompt.open(":", initialText, nil /* onChange */, func(typed string, accepted bool) {
		d.notice.clear()
		if accepted && typed != "" {
			d.notice.showError(runCommand(d, typed))
		}
		d.requestFrame()
	})
}

func runCommand(d *dashboard, typed string) error {
	name, argument, _ := strings.Cut(typed, " ")
	for _, c := range commands() {
		if c.name() == name || slices.Contains(c.aliases, name) {
			return c.run(d, strings.TrimSpace(argument))
		}
	}
	names := commandNames()
	return fmt.Errorf("no command %q%s; there are: %s", name, words.Suggest(name, names), strings.Join(names, ", "))
}

func showNodes(d *dashboard, search string) error {
	d.replacePages(page.Nodes(search))
	return nil
}

func chooseColumns(d *dashboard, keys string) error {
	for key := range strings.FieldsSeq(keys) {
		if err := roster.CheckNodeColumn(key); err != nil {
			return err
		}
	}
	d.view.Columns = keys
	if keys != "" {
		d.notice.say("To keep them, write columns: [%s] in the settings.", strings.Join(strings.Fields(keys), ", "))
	}
	return showNodes(d, d.activeSearch())
}

func showDaemonSets(d *dashboard, search string) error {
	d.replacePages(page.DaemonSets(search))
	return nil
}

// showMap takes the DaemonSet with exactly that name, or else the only one that the name finds as a search.
func showMap(d *dashboard, name string) error {
	if name == "" {
		d.replacePages(page.Map(watch.Ref{})) // With no DaemonSet, the map shows the nodes' states.
		return nil
	}
	found := roster.SearchDaemonSets(name, d.frame.DaemonSetRows)
	// Label is namespace/name.
	exact := slices.IndexFunc(found, func(ds *roster.DaemonSet) bool { return ds.Name == name || ds.Label == name })
	if exact >= 0 {
		found = found[exact : exact+1]
	}
	if len(found) != 1 {
		return fmt.Errorf("%s match %q; :ds lists them, and v there opens the map",
			words.Count(len(found), "DaemonSet"), name)
	}
	d.replacePages(page.Map(found[0].Ref()))
	return nil
}

func showCanApply(d *dashboard, path string) error {
	if path == "" || path == "-" {
		return errors.New("give a file or a folder, as in :can-apply fluentd.yaml")
	}
	if d.frame.Loading(watch.Pods) {
		return errors.New("the pods are still loading; try again in a moment")
	}
	d.replacePages(page.CanApply(host{d}, d.view.Session, path))
	return nil
}

func showUpgrade(d *dashboard, _ string) error {
	d.replacePages(page.Upgrade())
	return nil
}

func goToMoment(d *dashboard, argument string) error {
	moment, ok := report.ParseTime(argument, d.view.Session.Latest().Now.Local())
	if !ok {
		return errors.New("give a time, as in :at 03:12 or :at 2026-01-02 03:12")
	}
	recordedFrom := d.view.Session.Latest().Now
	if recorded := d.view.Session.FlushedTape(); recorded != nil && !recorded.From.IsZero() {
		recordedFrom = recorded.From
	}
	// A time to the minute stands for all of that minute.
	if !moment.Before(recordedFrom.Truncate(time.Minute)) {
		d.travel.goTo(moment)
		return nil
	}
	return showRemembered(d, moment, recordedFrom)
}

// showRemembered is :at for a moment from before the recording. It stays where it is if nothing is known of that time.
func showRemembered(d *dashboard, moment, recordedFrom time.Time) error {
	s := d.view.Session
	knownFrom := recordedFrom
	if before := s.Latest().Before; before != nil {
		knownFrom = facts.Earliest(knownFrom, before.From)
	}
	age := recordedFrom.Sub(moment)
	if moment.Before(knownFrom) && len(s.Latest().Past) > 0 && age < watch.MaxLookBack {
		s.LookBack(age+time.Hour, 0) // Prometheus may have more than it was asked for.
	}
	mayYetBeKnown := s.LookingBack() && age < watch.MaxLookBack
	if moment.Before(knownFrom) && !mayYetBeKnown {
		return fmt.Errorf("nothing is known of %s; what is known begins at %s",
			moment.Format("2006-01-02 15:04"), knownFrom.Local().Format("2006-01-02 15:04"))
	}
	d.travel.returnToNow()
	d.replacePages(page.Past(moment))
	return nil
}

func muteFor(d *dashboard, argument string) error {
	duration, err := time.ParseDuration(argument)
	if err != nil || duration <= 0 {
		return errors.New("give a duration, as in :mute 30m")
	}
	muteSelection(d, duration)
	return nil
}

func showStatus(d *dashboard, _ string) error {
	d.openPage(page.Status())
	return nil
}

func reconnect(d *dashboard, _ string) error {
	if why := whyNoCluster(d); why != "" {
		return errors.New(why)
	}
	d.view.Session.Reconnect()
	return nil
}

func quitCommand(d *dashboard, _ string) error {
	quit(d)
	return nil
}
