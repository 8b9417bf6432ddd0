package nodelog

import (
	"time"

	"kubevitals/watch"
)

// addBootMark takes journalctl's mark of a boot.
func (m *machine) addBootMark(at time.Time) {
	m.startBoot(at)
	m.bootMarked = true
}

// addKernelStart takes the kernel's first line. After journalctl's mark, that is the same boot.
func (m *machine) addKernelStart(at time.Time) {
	if !m.bootMarked {
		m.startBoot(at)
	}
	m.bootMarked = false
}

func (m *machine) startBoot(at time.Time) {
	if m.log.Lines == 0 {
		m.bootedAtStart = at
	} else {
		m.endBoot(at)
	}
}

// endBoot notes how the present boot ended, given the start of the next.
func (m *machine) endBoot(next time.Time) {
	boot := watch.Boot{At: next, Before: m.lastLine.cite(), Abrupt: m.hasSystemd && !m.shuttingDown}
	m.firstBootLacksSystemd = len(m.log.Boots) == 0 && !m.hasSystemd
	for _, s := range m.services {
		// A log of one unit shows no more of a shutdown than the unit's stop, and nothing if that was down already.
		if s.down && boot.Before.At.Sub(s.Last) <= 2*time.Minute {
			boot.Abrupt = false
		}
		s.forgetRun()
	}
	m.appendBoot(boot)
	m.hasSystemd = false
	m.shuttingDown = false
}

// appendBoot keeps only the last few.
func (m *machine) appendBoot(boot watch.Boot) {
	kept := m.log.Boots[max(0, len(m.log.Boots)-maxBoots+1):]
	m.log.Boots = append(kept, boot)
}

// bootedAt returns the start of the present boot, or zero if the log does not show it.
func (m *machine) bootedAt() time.Time {
	if n := len(m.log.Boots); n > 0 {
		return m.log.Boots[n-1].At
	}
	return m.bootedAtStart
}
