package nodelog

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// renames reports whether a new hostname is that of the machine that wrote the line before: in
// a file that is one machine's, after journalctl's mark of a boot, or once it has asked DHCP.
func (r *Reader) renames(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return a != "" && (r.oneMachine || r.booted || nameless(a) || nameless(b) || strings.HasPrefix(b, a+"."))
}

func nameless(host string) bool { return strings.HasPrefix(host, "localhost") }

type pids struct{ first, last string }

func (m *machine) notePID(e *entry) {
	if len(e.pid) == 0 || string(e.pid) == "1" || e.program == systemd {
		return
	}
	if p := m.pids[e.program]; p == nil {
		m.pids[e.program] = &pids{string(e.pid), string(e.pid)}
	} else if p.last != string(e.pid) {
		p.last = string(e.pid)
	}
}

// succeeds reports whether m is the earlier machine under a new name: it begins
// where that ends, and a process carries on or is stopped. Clones share PIDs too, but overlap in time.
func (m *machine) succeeds(earlier *machine) bool {
	lasted, gap := earlier.log.To.Sub(earlier.log.From), m.log.From.Sub(earlier.log.To)
	if m.host == "" || earlier.host == "" || lasted == 0 || gap < 0 || gap > time.Hour || !m.opened.IsZero() {
		return false
	}
	for program, p := range m.pids {
		if was := earlier.pids[program]; was != nil && was.last == p.first {
			return true
		}
	}
	// Excerpts of restarts on several nodes all begin with a stop, or have something between them.
	s := earlier.services[m.stopsFirst]
	return s != nil && !s.down && earlier.stopsFirst == "" && m.firstCut == earlier.lastCut
}

// joinRenamed finds the machines of one file that were renamed while they ran.
func joinRenamed(machines []*machine) {
	machines = slices.SortedFunc(slices.Values(machines), func(a, b *machine) int {
		return a.log.From.Compare(b.log.From)
	})
	for i := 1; i < len(machines); i++ {
		if earlier, m := machines[i-1], machines[i]; m.succeeds(earlier) {
			m.hosts = append(m.hosts, earlier.hosts...)
		}
	}
}

// followName notes if the kubelet has another name in the next part of its machine's log.
func (m *machine) followName(next *machine) {
	if next.host == "" {
		return
	}
	for _, f := range next.introduced {
		if f.Old = m.registered; f.Old != "" && f.Old != f.New {
			m.log.Facts = merge(m.log.Facts, f)
		}
	}
	m.registered = cmp.Or(next.registered, m.registered)
}
