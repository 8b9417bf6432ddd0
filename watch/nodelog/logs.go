package nodelog

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// finish ends a file, and reports whether it had anything of a node's.
func (r *Reader) finish() (found bool) {
	var machines []*machine
	for _, host := range slices.Sorted(maps.Keys(r.current)) {
		if m := r.current[host]; !slices.Contains(machines, m) {
			machines = append(machines, m)
		}
	}
	joinRenamed(machines)
	future := slices.ContainsFunc(machines, func(m *machine) bool { return m.log.To.Sub(r.Now) > 2*day })
	for _, m := range machines {
		for _, p := range m.processes {
			r.settle(p)
		}
		if m.guessed = !r.calendar.stated; m.guessed && future {
			m.moveYears(-1)
		}
		r.machines = append(r.machines, m.split()...)
		// systemd alone, with nothing to say of our programs, could be any machine's.
		if m.log.Limits = r.limits; len(m.services) > 0 || slices.ContainsFunc(m.log.Programs, func(p string) bool {
			return p != systemd
		}) {
			r.machines, found = append(r.machines, m), true
		}
	}
	r.current, r.last = nil, nil
	return found
}

// split retires its processes. Where lines name no host, it returns those of other nodes as machines of their own.
func (m *machine) split() (others []*machine) {
	last := m.node
	for _, p := range m.processes {
		last = cmp.Or(p.node, last)
	}
	for _, p := range m.processes {
		if m.host != "" || p.node == "" || p.node == last {
			m.retire(p)
			continue
		}
		other := &machine{guessed: m.guessed, log: watch.Log{Source: m.log.Source, From: m.log.From, To: m.log.To}}
		other.retire(p)
		others = append(others, other)
	}
	m.processes = nil
	return others
}

// Logs returns what was found, one Log per node, by name.
func (r *Reader) Logs() []*watch.Log {
	name, byNode := r.namer(), map[string][]*machine{}
	for _, m := range r.machines {
		byNode[name(m)] = append(byNode[name(m)], m)
	}
	var logs []*watch.Log
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		machines := byNode[node]
		r.align(machines)
		slices.SortStableFunc(machines, func(a, b *machine) int { return a.log.From.Compare(b.log.From) })
		whole := &machine{
			log:     watch.Log{Node: node, Source: machines[0].log.Source},
			signals: map[signalKey]*watch.Signal{}, services: map[string]*service{},
		}
		for _, m := range machines {
			whole.absorb(m)
		}
		logs = append(logs, whole.summary())
	}
	return logs
}

// namer works out whose log each machine's is: by what its kubelet, in any
// file, calls its Node; else by the host; else by the only node in its file.
func (r *Reader) namer() func(*machine) string {
	byHost, bySource := map[string]string{}, map[string]string{}
	for _, m := range r.machines {
		if m.host != "" && m.node != "" {
			byHost[m.host] = m.node
		}
	}
	for _, m := range r.machines { // a later name takes over the earlier ones
		for _, host := range m.hosts {
			if host != m.host && !nameless(host) {
				byHost[host] = cmp.Or(byHost[m.host], m.host)
			}
		}
	}
	stated := func(m *machine) string { return cmp.Or(r.Node, byHost[m.host], m.node, m.host) }
	full := map[string]string{} // syslog leaves out the domain
	for _, m := range r.machines {
		if short, _, qualified := strings.Cut(stated(m), "."); qualified {
			full[short] = words.Either(full[short] == "" || full[short] == stated(m), stated(m), short)
		}
	}
	own := func(m *machine) string { return cmp.Or(full[stated(m)], stated(m)) }
	note := func(place, name string) {
		if only, seen := bySource[place]; !seen {
			bySource[place] = name
		} else if only != name {
			bySource[place] = ""
		}
	}
	for _, m := range r.machines {
		if own(m) != "" {
			note(m.log.Source, own(m))
			note(filepath.Dir(m.log.Source)+"/", own(m))
			if root := collected.FindStringSubmatch(m.log.Source); root != nil {
				note("collected in "+root[1], own(m))
			}
		}
	}
	return func(m *machine) string {
		// A file of the kernel's or a runtime's never names its node, so one beside it may.
		beside := words.Either(slices.Contains(m.log.Programs, kubelet), "", bySource[filepath.Dir(m.log.Source)+"/"])
		if root := collected.FindStringSubmatch(m.log.Source); root != nil {
			beside = cmp.Or(beside, bySource["collected in "+root[1]], folderDate.ReplaceAllString(root[2], ""))
		}
		return cmp.Or(own(m), bySource[m.log.Source], beside, "unnamed-node")
	}
}

var (
	// collected finds the folder in which sosreport, or the collector of EKS or Rancher, has put one machine's files.
	collected = regexp.MustCompile(`^((?:.*?/)??([^/]+)/|)` +
		`(?:sos_commands|var[_/]log|kubelet|kernel|containerd|docker|journald|system(?:info|logs)|rke2?|k3s)/`)
	// folderDate is what they add to its name there.
	folderDate = regexp.MustCompile(`^sosreport-|-\d{4}-\d\d-\d\d.*|\.(?:zip|tar.*|tgz)$`)
)

// align puts one node's files onto one calendar.
func (r *Reader) align(machines []*machine) {
	var stated, end time.Time
	for _, m := range machines {
		if !m.guessed && !m.undated {
			stated = latest(stated, m.log.To)
		}
	}
	for _, m := range machines {
		if years := yearsBetween(m.log.To, stated); m.guessed && !stated.IsZero() && !m.log.To.IsZero() &&
			stated.Sub(m.log.To.AddDate(years, 0, 0)).Abs() < 30*day {
			m.moveYears(years)
		}
		if !m.undated {
			end = latest(end, m.log.To)
		}
	}
	for _, m := range machines {
		if m.undated {
			shift := cmp.Or(end, r.Now).Sub(m.log.To)
			m.move(func(t time.Time) time.Time { return t.Add(shift) })
			m.undated, m.guessed = false, false
			m.log.Limits = append(slices.Clip(m.log.Limits), fmt.Sprintf(
				"%s: the kernel's lines count from the boot, so the last is taken as %s; dmesg -T gives dates",
				m.log.Source, words.Either(end.IsZero(), "now", "the end of the log")))
		}
	}
}

// absorb adds what another file says of the same node. That begins no earlier than those before it.
func (m *machine) absorb(next *machine) {
	l, more := &m.log, &next.log
	if !next.opened.IsZero() && l.Lines > 0 && next.opened.After(l.To) {
		m.endBoot(next.opened)
	}
	for i, b := range more.Boots {
		b.Abrupt = b.Abrupt || i == 0 && next.unsupervised && m.hasSystemd && !m.shuttingDown
		if n := len(l.Boots); n == 0 || b.At.Sub(l.Boots[n-1].At) > time.Second { // two files may show one boot
			l.Boots = append(l.Boots[max(0, n-maxBoots+1):], b)
		}
	}
	if !more.To.Before(l.To) {
		m.hasSystemd, m.shuttingDown = next.hasSystemd || m.hasSystemd && len(more.Boots) == 0, next.shuttingDown
		m.lastLine, m.lastMessage = next.lastLine, next.lastMessage
	}
	l.Lines, l.Requests = l.Lines+more.Lines, l.Requests+more.Requests
	l.From, l.To = earliest(l.From, more.From), latest(l.To, more.To)
	l.Programs, l.Limits = append(l.Programs, more.Programs...), append(l.Limits, more.Limits...)
	for _, f := range more.Facts {
		l.Facts = merge(l.Facts, f)
	}
	m.followName(next)
	for key, s := range next.signals {
		m.signals[key] = joinSignals(m.signals[key], s)
	}
	for name, s := range next.services {
		m.services[name] = joinServices(m.services[name], s)
	}
}

func (m *machine) summary() *watch.Log {
	l := m.log
	slices.Sort(l.Programs)
	l.Programs, l.Limits, l.ShutDown = slices.Compact(l.Programs), slices.Compact(l.Limits), m.shuttingDown
	l.Signals = m.keptSignals()
	for _, name := range slices.Sorted(maps.Keys(m.services)) {
		if s := m.services[name]; s.Count > 0 || s.Stopped {
			l.Exits = append(l.Exits, s.Exit)
		}
	}
	return &l
}
