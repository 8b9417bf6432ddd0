package nodelog

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

const (
	maxProcesses = 32 // of one machine; older ones are summed up
	maxBoots     = 3
)

// A machine is what one file says of one host.
type machine struct {
	host string
	// Hosts lists all the names that it has had.
	hosts []string
	// Node is what its kubelet last called itself, and registered the name under which it last did so.
	node, registered string
	// Introduced holds its kubelet's first registration, as the new name that it may turn out to be.
	introduced []watch.Fact
	// PIDs holds the first and the last of each program.
	pids map[string]*pids
	// StopsFirst is the program that systemd stops in its first line, if any.
	stopsFirst string
	// The reader's count of cuts, at its first line and at its last.
	firstCut, lastCut int
	// Undated is set while its times count from bootTime, and guessed if their year is our guess.
	undated, guessed bool

	log       watch.Log
	processes []*process // the latest last
	signals   map[signalKey]*watch.Signal
	services  map[string]*service

	// Opened is when it booted, if the file begins with that.
	opened time.Time
	// Unsupervised is set if its first boot ended with no line of systemd's, which an earlier file may have.
	unsupervised bool
	// The rest is of the present boot.
	marked, hasSystemd, shuttingDown bool
	lastLine                         watch.LogLine // without its text, since nearly none is ever cited
	lastMessage                      []byte
	lastProgram                      string
}

// A process is one that writes klog's lines.
type process struct {
	pid     string
	node    string // the Node whose status it writes
	kubelet bool
	log     watch.Log
	// Unclaimed counts its lines from before it was known to be a kubelet.
	unclaimed int
	requests
	pulse pulse
}

func (r *Reader) machine(e *entry) *machine {
	undated := e.stamp.kind == uptime || e.own.kind == uptime
	r.key = append(append(r.key[:0], e.host...), byte(words.Bit(undated)))
	m := r.current[string(r.key)]
	if m == nil {
		host := string(e.host)
		if m = r.last; m == nil || m.undated != undated || e.at.Before(m.log.To.Add(-time.Minute)) ||
			!r.renames(m.host, host) {
			m = &machine{
				undated: undated, log: watch.Log{Source: r.source},
				signals: map[signalKey]*watch.Signal{}, services: map[string]*service{}, pids: map[string]*pids{},
			}
		}
		m.host, r.current[string(r.key)] = words.Either(m.host != "" && nameless(host), m.host, host), m
		m.hosts = append(m.hosts, host)
	}
	r.last = m
	return m
}

func (m *machine) process(r *Reader, e *entry) *process {
	for _, p := range slices.Backward(m.processes) {
		if p.pid == string(e.pid) {
			return p
		}
	}
	if len(m.processes) == maxProcesses {
		// A kubelet that runs is worth more than any other process.
		i := max(0, slices.IndexFunc(m.processes, func(p *process) bool { return !p.kubelet }))
		r.settle(m.processes[i])
		m.retire(m.processes[i])
		m.processes = slices.Delete(m.processes, i, i+1)
	}
	p := &process{pid: string(e.pid)}
	m.processes = append(m.processes, p)
	return p
}

// retire adds what a process has shown to the machine's log.
func (m *machine) retire(p *process) {
	if !p.kubelet {
		return
	}
	m.node = cmp.Or(p.node, m.node)
	m.log.Lines, m.log.Requests = m.log.Lines+p.unclaimed, m.log.Requests+p.log.Requests
	for _, f := range p.log.Facts {
		m.log.Facts = merge(m.log.Facts, f)
	}
}

func (m *machine) saw(r *Reader, e *entry) {
	if m.log.Lines++; m.log.Lines == 1 {
		m.firstCut = r.cuts
	}
	m.lastCut = r.cuts
	if e.program != m.lastProgram && !slices.Contains(m.log.Programs, e.program) {
		m.log.Programs = append(m.log.Programs, e.program)
	}
	m.notePID(e)
	if !e.at.IsZero() {
		m.log.From, m.log.To = earliest(m.log.From, e.at), latest(m.log.To, e.at)
	}
	m.lastLine, m.lastProgram = watch.LogLine{Source: r.source, Number: r.number, At: e.at}, e.program
	m.lastMessage = append(m.lastMessage[:0], e.message[:min(len(e.message), maxKept)]...)
}

// boot takes journalctl's mark, or the kernel's first line, which may follow that.
func (m *machine) boot(at time.Time, mark bool) {
	if again := m.marked && !mark; again {
		m.marked = false
		return
	}
	if m.log.Lines == 0 {
		m.opened = at
	} else {
		m.endBoot(at)
	}
	m.marked = mark
}

func (m *machine) endBoot(next time.Time) {
	b := watch.Boot{At: next, Before: m.lastLine, Abrupt: m.hasSystemd && !m.shuttingDown}
	m.unsupervised = len(m.log.Boots) == 0 && !m.hasSystemd
	b.Before.Text = words.Quote(string(m.lastMessage))
	for _, s := range m.services {
		// A log of one unit shows no more of a shutdown than its stop, and nothing if it was down already.
		b.Abrupt = b.Abrupt && (!s.down || b.Before.At.Sub(s.Last) > 2*time.Minute)
		s.rebooted()
	}
	m.log.Boots = append(m.log.Boots[max(0, len(m.log.Boots)-maxBoots+1):], b)
	m.hasSystemd, m.shuttingDown = false, false
}

// move changes every time that it holds.
func (m *machine) move(to func(time.Time) time.Time) {
	times := []*time.Time{&m.log.From, &m.log.To, &m.opened, &m.lastLine.At}
	facts := func(all []watch.Fact) {
		for i := range all {
			times = append(times, &all[i].First, &all[i].Last)
			for j := range all[i].Lines {
				times = append(times, &all[i].Lines[j].At)
			}
		}
	}
	facts(m.log.Facts)
	facts(m.introduced)
	for _, p := range m.processes {
		facts(p.log.Facts)
		p.requests, p.pulse = requests{}, pulse{}
	}
	for i := range m.log.Boots {
		times = append(times, &m.log.Boots[i].At, &m.log.Boots[i].Before.At)
	}
	for _, s := range m.signals {
		times = append(times, &s.First, &s.Last, &s.Run.Since, &s.Run.Started, &s.Run.Line.At)
	}
	for _, s := range m.services {
		times = append(times, s.times()...)
	}
	for _, t := range times {
		if !t.IsZero() {
			*t = to(*t)
		}
	}
}

func (m *machine) moveYears(years int) {
	if years != 0 && !m.undated {
		m.move(func(t time.Time) time.Time { return t.AddDate(years, 0, 0) })
	}
}
