package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func (d *dashboard) pickContext(name string) error {
	if name != "" {
		if found := search(name, d.hub.Contexts, func(s string) string { return s }); len(found) == 1 && strings.Contains(found[0], name) {
			name = found[0]
		}
		return d.switchTo(name)
	}
	d.pick("Contexts", d.hub.Contexts, d.session.Name, d.switchTo)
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
		confined := status.State == watch.Forbidden || status.Namespace != "" || !d.frame.Has(watch.DaemonSets) && !slices.Contains(names, name)
		if confined && name != "all" && d.session.Conn != nil {
			d.hub.Confine(d.session, name)
		} else if !slices.Contains(names, name) {
			return fmt.Errorf("no namespace %q%s; :ns lists them", name, words.Suggest(name, names))
		}
		d.popAll()
		d.namespace = name
		if name == "all" {
			d.namespace = ""
		}
		return nil
	}
	if name != "" {
		return set(name)
	}
	d.pick("Namespaces", names, cmp.Or(d.namespace, "all"), set)
	return nil
}

func (d *dashboard) pick(title string, names []string, current string, choose func(string) error) {
	d.push(&page{title: title + ": type to search, enter to choose", picker: true, fixed: true, build: func(_ *frame, s *sheet) {
		links(s, names, func(name string) string { return name }, func(name string) (row, func() line) {
			open := func() {
				if err := choose(name); err != nil {
					d.complain(err)
				}
			}
			return row{id: name, open: open}, func() line {
				return text(normal, "%s", name).and(faint, "%s", either(name == current, "  (current)", ""))
			}
		}, 2)
	}})
}
