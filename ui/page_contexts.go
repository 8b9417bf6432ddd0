package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kubevitals/internal/words"
	"kubevitals/ui/internal/session"
	"kubevitals/ui/internal/settings"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// maxFleet bounds the clusters that are watched at once.
const maxFleet = 20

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

// showFleet watches the matching contexts while its page is open. None of them may prompt.
func (d *dashboard) showFleet(pattern string) error {
	names := slices.DeleteFunc(slices.Clone(d.hub.Contexts), func(name string) bool {
		return pattern != "" && !slices.ContainsFunc(strings.Fields(pattern), func(p string) bool { return settings.Glob(p).MatchString(name) })
	})
	if len(names) == 0 || len(names) > maxFleet {
		return fmt.Errorf("%d contexts match; choose 1 to %d, as in :fleet prod-* staging", len(names), maxFleet)
	}
	d.popAll() // an earlier fleet among them
	sessions, errs, longest := map[string]*session.Session{}, map[string]error{}, 0
	for _, name := range names {
		sessions[name], errs[name] = d.hub.Open(name)
		longest = max(longest, len(name))
	}
	d.push(&page{title: "Fleet", closed: func() { d.hub.Keep(d.session.Name) }, build: func(_ *frame, s *sheet) {
		width := nameWidth(longest, s.width)
		for _, name := range names {
			open := func() {
				if err := d.switchTo(name); err != nil {
					d.complain(err)
				}
			}
			s.link(row{id: name, open: open}, width+1, append(text(bold, "%s ", column(name, width)), summarize(sessions[name], errs[name])...))
		}
	}})
	return nil
}

func summarize(s *session.Session, err error) line {
	if err != nil {
		return text(bad, "unusable: %v", err)
	}
	d := s.Latest()
	for _, stream := range session.Essential {
		switch status := d.Streams[stream]; status.State {
		case watch.Failed, watch.Stale:
			return text(bad, "unreachable: %s", status.Reason)
		case watch.Loading:
			return text(faint, "%s", status.Why())
		}
	}
	ready, all := d.ReadyNodes()
	l := text(normal, "nodes %d/%d  ", ready, all)
	if findings, _ := s.Visible(d.Findings, ""); report.Problems(findings) > 0 {
		worst := findings[0]
		return l.and(severityStyle(worst.Severity), "%s ", report.Label(worst.Severity)).and(normal, "%s: %s", worst.Object, worst.Summary).
			and(faint, " (%s)", words.Count(report.Problems(findings), "problem"))
	}
	if i := slices.IndexFunc(session.Essential, func(stream watch.Stream) bool { return !d.Has(stream) }); i >= 0 {
		return l.and(warn, "blind to %s", session.Essential[i])
	}
	return l.and(good, "all is well")
}
