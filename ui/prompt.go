package ui

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gdamore/tcell/v2"
	"github.com/rivo/tview"

	"kubevitals/ui/page"
	"kubevitals/ui/roster"
	"kubevitals/ui/term"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A command is typed after a colon.
type command struct {
	usage, help string
	aliases     []string
	run         func(d *dashboard, argument string) error
}

func (c command) name() string { return strings.Fields(c.usage)[0] }

func commands() []command {
	just := func(f func(*dashboard)) func(*dashboard, string) error {
		return func(d *dashboard, _ string) error { f(d); return nil }
	}
	opens := func(table func(search string) *page.Page) func(*dashboard, string) error {
		return func(d *dashboard, search string) error {
			d.popAll()
			d.Push(table(search))
			return nil
		}
	}
	return []command{
		{
			"ctx [NAME]", "pick a context, or switch to one; the kubeconfig is left as it is", []string{"context", "contexts"},
			(*dashboard).pickContext,
		},
		{"nodes [SEARCH]", "the table of nodes", []string{"node", "no"}, opens(page.Nodes)},
		{"ds [SEARCH]", "the table of DaemonSets", []string{"daemonset", "daemonsets"}, opens(page.DaemonSets)},
		{"map [DAEMONSET]", "the map of nodes, or of where a DaemonSet runs", nil, (*dashboard).showMap},
		{"fleet [PATTERN]", "watch contexts side by side", nil, (*dashboard).showFleet},
		{
			"ns [NAME]", "pick a namespace, or show only one; all shows every one", []string{"namespace", "namespaces"},
			(*dashboard).pickNamespace,
		},
		{"at TIME", "go to a moment, as 03:12 or 2026-01-02 03:12", nil, (*dashboard).goTo},
		{"mute DURATION", "mute the selected finding for that long, as 30m", nil, func(d *dashboard, argument string) error {
			duration, err := time.ParseDuration(argument)
			if err != nil || duration <= 0 {
				return errors.New("give a duration, as in :mute 30m")
			}
			d.mute(duration)
			return nil
		}},
		{
			"status", "each stream's state, the grace period, and the limits of the history", nil, just(func(d *dashboard) {
				d.Push(page.Status())
			}),
		},
		{"login", "reconnect now, and let a login plugin try again", nil, func(d *dashboard, _ string) error {
			if why := d.noCluster(); why != "" {
				return errors.New(why)
			}
			d.Session.Reconnect()
			return nil
		}},
		{"q", "quit", []string{"quit", "q!"}, just((*dashboard).quit)},
	}
}

func (d *dashboard) showMap(name string) error {
	var daemonSet watch.Ref
	if name != "" {
		found := roster.SearchDaemonSets(name, d.frame.DaemonSetRows)
		exact := func(ds *roster.DaemonSet) bool { return ds.Name == name || ds.Label == name }
		if i := slices.IndexFunc(found, exact); i >= 0 {
			found = found[i : i+1]
		}
		if len(found) != 1 {
			return fmt.Errorf("%s match %q; :ds lists them, and v there opens the map",
				words.Count(len(found), "DaemonSet"), name)
		}
		daemonSet = found[0].Ref()
	}
	d.popAll()
	d.Push(page.Map(daemonSet))
	return nil
}

// ask opens a prompt on the last line.
func (d *dashboard) ask(label, initial string, changed func(string), done func(text string, accepted bool)) {
	field := tview.NewInputField().SetLabel(label).SetText(initial).SetFieldStyle(tcell.StyleDefault).
		SetLabelStyle(tcell.StyleDefault.Bold(true))
	field.SetBackgroundColor(tcell.ColorDefault)
	field.SetChangedFunc(changed).SetDoneFunc(func(key tcell.Key) {
		if key == tcell.KeyEnter || key == tcell.KeyEscape {
			d.prompt = nil
			done(strings.TrimSpace(field.GetText()), key == tcell.KeyEnter)
		}
	})
	field.Focus(func(tview.Primitive) {})
	d.prompt = field
}

// promptKey leaves the arrows to the list, so that a search can be followed by a choice.
func (d *dashboard) promptKey(name string, e *tcell.EventKey) *tcell.EventKey {
	if name == "up" || name == "down" {
		d.current().Pinned = true
		d.dispatch(name)
	} else {
		d.prompt.InputHandler()(e, func(tview.Primitive) {})
	}
	return nil
}

// PasteHandler lets pasted text into a prompt, and nowhere else.
func (d *dashboard) PasteHandler() func(string, func(tview.Primitive)) {
	return func(pasted string, focus func(tview.Primitive)) {
		if d.prompt == nil {
			d.Say("Pasted text is ignored here.")
			return
		}
		d.prompt.PasteHandler()(words.Clip(strings.TrimSpace(words.Clean(pasted)), 200), focus)
	}
}

func (d *dashboard) askSearch() {
	p, pattern := d.Top(), &d.Search
	if p != nil {
		pattern = &p.Search
	}
	set := func(to string) {
		*pattern = to
		if p != nil {
			p.Stale, p.Pinned, p.Top = true, false, 0
			return
		}
		for i := range d.panes {
			d.panes[i].Pinned = false
		}
		d.refresh()
	}
	d.ask("/", *pattern, set, func(_ string, accepted bool) {
		switch {
		case p != nil && p.IsPicker && accepted:
			d.enter()
			d.refresh()
		case p != nil && p.IsPicker:
			d.Pop()
		case !accepted:
			set("")
		}
	})
}

func (d *dashboard) askCommand() {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name())
	}
	d.notice = term.Faint.Text("%s", strings.Join(names, "  "))
	d.ask(":", "", nil, func(typed string, accepted bool) {
		defer d.refresh()
		name, argument, _ := strings.Cut(typed, " ")
		d.notice = nil
		if !accepted || name == "" {
			return
		}
		i := slices.IndexFunc(commands(), func(c command) bool {
			return c.name() == name || slices.Contains(c.aliases, name)
		})
		if i < 0 {
			d.complain(fmt.Errorf("no command %q%s; there are: %s", name, words.Suggest(name, names), strings.Join(names, ", ")))
		} else if err := commands()[i].run(d, strings.TrimSpace(argument)); err != nil {
			d.complain(err)
		}
	})
}
