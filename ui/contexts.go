package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubevitals/ui/page"
	"kubevitals/ui/settings"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func (d *dashboard) pickContext(name string) error {
	if name != "" {
		if found := widget.Search(name, d.hub.Contexts, func(s string) string { return s }); len(found) == 1 &&
			strings.Contains(found[0], name) {
			name = found[0]
		}
		return d.switchTo(name)
	}
	d.Push(page.Picker("Contexts", d.hub.Contexts, d.Session.Name, d.orComplain(d.switchTo)))
	return nil
}

func (d *dashboard) pickNamespace(name string) error {
	known := map[string]bool{}
	for name := range d.frame.Namespaces {
		known[name] = true
	}
	for _, ds := range d.frame.DaemonSets {
		known[ds.Namespace] = true
	}
	names := append([]string{"all"}, slices.Sorted(maps.Keys(known))...)
	set := func(name string) error {
		status := d.frame.Streams[watch.DaemonSets]
		// While they load, a name that we do not know may be all that this user has.
		confined := status.State == watch.Forbidden || status.Namespace != "" ||
			!d.frame.Has(watch.DaemonSets) && !slices.Contains(names, name)
		if confined && name != "all" && d.Session.IsLive() {
			d.hub.ConfineToNamespace(d.Session, name)
		} else if !slices.Contains(names, name) {
			return fmt.Errorf("no namespace %q%s; :ns lists them", name, words.Suggest(name, names))
		}
		d.popAll()
		d.Namespace = name
		if name == "all" {
			d.Namespace = ""
		}
		return nil
	}
	if name != "" {
		return set(name)
	}
	d.Push(page.Picker("Namespaces", names, cmp.Or(d.Namespace, "all"), d.orComplain(set)))
	return nil
}

// maxFleet bounds the clusters that are watched at once.
const maxFleet = 20

// showFleet watches the matching contexts while its page is open. None of them may prompt.
func (d *dashboard) showFleet(pattern string) error {
	names := slices.DeleteFunc(slices.Clone(d.hub.Contexts), func(name string) bool {
		return pattern != "" && !slices.ContainsFunc(strings.Fields(pattern), func(p string) bool {
			return settings.Glob(p).MatchString(name)
		})
	})
	if len(names) == 0 || len(names) > maxFleet {
		return fmt.Errorf("%d contexts match; choose 1 to %d, as in :fleet prod-* staging", len(names), maxFleet)
	}
	d.popAll() // an earlier fleet among them
	p := page.Fleet(d.hub, names, d.orComplain(d.switchTo))
	p.OnClose = func() { d.hub.KeepOnly(d.Session.Name) }
	d.Push(p)
	return nil
}

func (d *dashboard) orComplain(choose func(string) error) func(string) {
	return func(name string) {
		if err := choose(name); err != nil {
			d.complain(err)
		}
	}
}
