package nodelog

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
)

// This file joins what several files say of one node into one log. Reader.Logs calls alignDates, and then
// mergeMachines.

// alignDates corrects the dates of one node's files against each other. Each machine is what one file says of that
// node. A guessed year follows the files that state theirs, and lines that count from the boot get a date.
func alignDates(machines []*machine, now time.Time) {
	var statedEnd time.Time
	for _, m := range machines {
		if !m.yearGuessed && !m.undated {
			statedEnd = latest(statedEnd, m.log.To)
		}
	}
	var end time.Time
	for _, m := range machines {
		if m.yearGuessed && !statedEnd.IsZero() && !m.log.To.IsZero() {
			years := yearsBetween(m.log.To, statedEnd)
			// The year is changed only if the files then end within a month of each other.
			if statedEnd.Sub(m.log.To.AddDate(years, 0, 0)).Abs() < 30*day {
				m.moveYears(years)
			}
		}
		if !m.undated {
			end = latest(end, m.log.To)
		}
	}
	for _, m := range machines {
		if !m.undated {
			continue
		}
		if end.IsZero() {
			m.dateLastLine(now, "now")
		} else {
			m.dateLastLine(end, "the end of the log")
		}
	}
}

// dateLastLine dates lines that count from the boot, by taking the last of them to be of that time.
func (m *machine) dateLastLine(at time.Time, inWords string) {
	shift := at.Sub(m.log.To)
	m.moveTimes(func(t time.Time) time.Time { return t.Add(shift) })
	m.undated = false
	m.yearGuessed = false
	limit := fmt.Sprintf("%s: the kernel's lines count from the boot, so the last is taken as %s; dmesg -T gives dates",
		m.log.Source, inWords)
	m.log.Limits = append(slices.Clip(m.log.Limits), limit)
}

// mergeMachines makes one log of all that the files say of a node.
func mergeMachines(node string, machines []*machine) *watch.Log {
	slices.SortStableFunc(machines, byFirstLine)
	const undated = false // alignDates has dated every file.
	merged := newMachine(machines[0].cursor, machines[0].classifier, undated)
	for _, m := range machines {
		merged.absorb(m)
	}
	log := merged.log
	log.Node = node
	slices.Sort(log.Programs)
	log.Programs = slices.Compact(log.Programs)
	log.Limits = slices.Compact(log.Limits)
	// talosctl support keeps each service's log in that folder.
	log.Talos = slices.Contains(log.Programs, talos) || slices.ContainsFunc(machines, func(m *machine) bool {
		return strings.Contains(filepath.ToSlash(m.log.Source), "service-logs/")
	})
	log.ShutDown = merged.shuttingDown
	log.Signals = merged.signals.worthKeeping(merged.classifier.catalog, &log)
	for _, program := range slices.Sorted(maps.Keys(merged.services)) {
		if s := merged.services[program]; s.Count > 0 || s.Stopped {
			log.Exits = append(log.Exits, s.Exit)
		}
	}
	return &log
}

// absorb adds what another file says of the same node. That file begins no earlier than those before it.
func (m *machine) absorb(next *machine) {
	m.absorbBoots(next)
	if endsLater := !next.log.To.Before(m.log.To); endsLater {
		// hasSystemd says whether the latest boot has any line of systemd's.
		sameBoot := len(next.log.Boots) == 0
		m.hasSystemd = next.hasSystemd || (m.hasSystemd && sameBoot)
		m.shuttingDown = next.shuttingDown
		m.lastLine = next.lastLine
	}
	m.log.Lines += next.log.Lines
	m.log.Requests += next.log.Requests
	m.log.From = earliest(m.log.From, next.log.From)
	m.log.To = latest(m.log.To, next.log.To)
	m.log.Worked = latest(m.log.Worked, next.log.Worked)
	m.log.Windows = m.log.Windows || next.log.Windows
	m.log.Programs = append(m.log.Programs, next.log.Programs...)
	m.log.Limits = append(m.log.Limits, next.log.Limits...)
	for _, f := range next.log.Facts {
		m.log.Facts = mergeFact(m.log.Facts, f)
	}
	for _, p := range next.log.Landed {
		m.addLanded(p)
	}
	m.noteNewName(next)
	for key, s := range next.signals {
		m.signals[key] = joinSignals(m.signals[key], s)
	}
	for program, s := range next.services {
		m.services[program] = joinServices(m.services[program], s)
	}
}

// absorbBoots adds the next file's reboots, and the one between the two files if the next begins with a boot.
func (m *machine) absorbBoots(next *machine) {
	if m.log.Lines > 0 && next.bootedAtStart.After(m.log.To) {
		m.endBoot(next.bootedAtStart)
	}
	for i, boot := range next.log.Boots {
		// A reboot is abrupt if the log has lines of systemd before it, and none of a shutdown. For the next file's
		// first reboot, those lines may be only in the earlier files.
		couldNotJudge := i == 0 && next.firstBootLacksSystemd
		ranWithNoShutdown := m.hasSystemd && !m.shuttingDown
		if couldNotJudge && ranWithNoShutdown {
			boot.Abrupt = true
		}
		// Two files may show the same boot.
		if n := len(m.log.Boots); n == 0 || boot.At.Sub(m.log.Boots[n-1].At) > time.Second {
			m.appendBoot(boot)
		}
	}
}
