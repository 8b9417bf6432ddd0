package ui

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubevitals/ui/frame"
	"kubevitals/ui/page"
	"kubevitals/ui/session"
	"kubevitals/ui/settings"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file lets the user choose what to watch, with the commands :ctx, :fleet and :ns. The hub owns a session, which
// is the connection to one cluster, for each context of the kubeconfig that has been opened.

// contexts holds the sessions of the kubeconfig's contexts. A visit is the time from switching to one of them until
// switching away, and bounds the background work for it.
type contexts struct {
	hub *session.Hub
	// These two are Go contexts. program is done when the program ends. visit is done then too, or once another context is
	// entered.
	program, visit context.Context
	endVisit       context.CancelFunc
}

// enter brings a context to the front, pauses the others, and cancels the work of the last visit.
func (c *contexts) enter(name string) (*session.Session, error) {
	s, err := c.hub.OpenInFront(name)
	if err != nil {
		return nil, err
	}
	if c.endVisit != nil {
		c.endVisit()
	}
	c.visit, c.endVisit = context.WithCancel(c.program)
	c.hub.KeepOnly(s.Name)
	return s, nil
}

// complete returns the full name of the only context that a part of a name can mean, or else the part as it is.
func (c *contexts) complete(part string) string {
	found := widget.Search(part, c.hub.Contexts, func(name string) string { return name })
	if len(found) == 1 && strings.Contains(found[0], part) { // Search also finds fuzzy matches.
		return found[0]
	}
	return part
}

// matching lists the contexts that match any of the glob patterns. With no pattern, it lists them all.
func (c *contexts) matching(patterns []string) []string {
	if len(patterns) == 0 {
		return c.hub.Contexts
	}
	var names []string
	for _, name := range c.hub.Contexts {
		if slices.ContainsFunc(patterns, func(pattern string) bool { return settings.Glob(pattern).MatchString(name) }) {
			names = append(names, name)
		}
	}
	return names
}

// pickContext is :ctx. Without a name, it opens a picker.
func pickContext(d *dashboard, name string) error {
	if name != "" {
		return d.switchContext(d.contexts.complete(name))
	}
	choose := func(name string) { d.notice.showError(d.switchContext(name)) }
	hub := d.contexts.hub
	choices := page.Choices{Names: hub.Contexts, Current: d.view.Session.Name, Describe: hub.Describe}
	d.openPage(page.Picker("Contexts", choices, choose))
	return nil
}

// maxFleet bounds the clusters that are watched at once.
const maxFleet = 20

// showFleet is :fleet. It watches the matching contexts while its page is open. None of their login plugins may prompt.
func showFleet(d *dashboard, patterns string) error {
	names := d.contexts.matching(strings.Fields(patterns))
	if len(names) == 0 || len(names) > maxFleet {
		return fmt.Errorf("%d contexts match; choose 1 to %d, as in :fleet prod-* staging", len(names), maxFleet)
	}
	d.pages.popAll() // This comes first, since closing an earlier fleet pauses the other contexts.
	p := page.Fleet(d.contexts.hub, names, func(name string) { d.notice.showError(d.switchContext(name)) })
	p.OnClose = func() { d.contexts.hub.KeepOnly(d.view.Session.Name) }
	d.openPage(p)
	return nil
}

// allNamespaces is the word for no filter by namespace.
const allNamespaces = "all"

// pickNamespace is :ns. Without a name, it opens a picker.
func pickNamespace(d *dashboard, name string) error {
	known := knownNamespaces(d.frame)
	if name != "" {
		return setNamespace(d, name, known)
	}
	choose := func(name string) { d.notice.showError(setNamespace(d, name, known)) }
	choices := page.Choices{Names: known, Current: cmp.Or(d.view.Namespace, allNamespaces)}
	d.openPage(page.Picker("Namespaces", choices, choose))
	return nil
}

// knownNamespaces lists allNamespaces, and then the namespaces that the frame shows.
func knownNamespaces(f *frame.Frame) []string {
	known := map[string]bool{}
	for name := range f.Namespaces {
		known[name] = true
	}
	for _, ds := range f.DaemonSets {
		known[ds.Namespace] = true
	}
	return append([]string{allNamespaces}, slices.Sorted(maps.Keys(known))...)
}

// setNamespace filters the view. For a user who may not read all namespaces, it also watches the named one instead.
func setNamespace(d *dashboard, name string, known []string) error {
	status := d.frame.Streams[watch.DaemonSets]
	isKnown := slices.Contains(known, name)
	// While the DaemonSets load, a namespace that we do not know may be the only one that this user has.
	mayBeOnlyOne := !isKnown && !d.frame.HasData(watch.DaemonSets)
	// status.Namespace is set if we already watch only one namespace.
	confined := status.State == watch.Forbidden || status.Namespace != "" || mayBeOnlyOne
	if confined && name != allNamespaces && d.view.Session.IsLive() {
		d.contexts.hub.ConfineToNamespace(d.view.Session, name)
	} else if !isKnown {
		return fmt.Errorf("no namespace %q%s; :ns lists them", name, words.Suggest(name, known))
	}
	d.pages.popAll()
	d.view.Namespace = name
	if name == allNamespaces {
		d.view.Namespace = ""
	}
	return nil
}
