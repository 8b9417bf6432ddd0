package nodelog

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/watch"
)

const (
	// maxProcesses bounds the processes that are followed on one machine. Older ones are summed up in its log.
	maxProcesses = 32
	// maxBoots is how many of a machine's latest reboots are kept.
	maxBoots = 3
)

// A machine is what one file says of one host. add takes each entry, and the results gather in log. A service follows
// the starts and exits of one program, and a process takes measurements from the klog lines of one PID.
type machine struct {
	cursor     *cursor
	classifier *classifier
	// names holds its hostnames and its Node's name.
	names

	// undated is set while its times only count from the boot, as dmesg's do. yearGuessed is set if their year is our
	// guess.
	undated, yearGuessed bool

	log       watch.Log
	processes []*process // The latest is last.
	signals   signals
	services  map[string]*service

	// bootedAtStart is when the machine booted, if the file begins with that.
	bootedAtStart time.Time
	// firstBootLacksSystemd is set if its first boot ended with no line of systemd's, which an earlier file may have.
	firstBootLacksSystemd bool

	// The remaining fields are about the present boot.

	// bootMarked is set between journalctl's mark of the boot and the kernel's first line.
	bootMarked               bool
	hasSystemd, shuttingDown bool
	lastLine                 keptLine
	lastProgram              string
}

func newMachine(c *cursor, classifier *classifier, undated bool) *machine {
	return &machine{
		cursor:     c,
		classifier: classifier,
		names:      names{pids: map[string]*pidRange{}},
		undated:    undated,
		log:        watch.Log{Source: c.source},
		signals:    signals{},
		services:   map[string]*service{},
	}
}

// add takes a dated entry whose program is known.
func (m *machine) add(e *entry) {
	switch e.program {
	case systemd:
		m.addSystemdEntry(e)
	case kernel:
		m.addKernelEntry(e)
	case talos:
		if begins(e.message, "machine is running and ready") {
			m.log.Worked = e.at
		}
		if !m.addTalosServiceEntry(e) {
			m.addDaemonEntry(e)
		}
	default:
		m.addDaemonEntry(e)
	}

	m.log.Lines++
	if m.log.Lines == 1 {
		m.cutsAtFirstLine = m.cursor.cuts
	}
	// A cut is a place in the file at which lines may be missing. isRenamed compares these counts.
	m.cutsAtLastLine = m.cursor.cuts
	if e.program != m.lastProgram && !slices.Contains(m.log.Programs, e.program) {
		m.log.Programs = append(m.log.Programs, e.program)
	}
	m.notePID(e)
	m.log.From = earliest(m.log.From, e.at)
	m.log.To = latest(m.log.To, e.at)
	m.lastLine.keep(m.cursor, e)
	m.lastProgram = e.program
}

// hasNodeLines reports whether the log seems to be a node's. If it has only systemd's lines, and none about a program
// that we follow, it could be any machine's.
func (m *machine) hasNodeLines() bool {
	return len(m.services) > 0 || slices.ContainsFunc(m.log.Programs, func(p string) bool { return p != systemd })
}

// serviceOf returns the state of that program, which it starts to follow if need be.
func (m *machine) serviceOf(program string) *service {
	s := m.services[program]
	if s == nil {
		s = &service{Exit: watch.Exit{Program: program}, cursor: m.cursor, classifier: m.classifier}
		m.services[program] = s
	}
	return s
}

// processOf returns the process that wrote the entry, which it starts to follow if need be.
func (m *machine) processOf(e *entry) *process {
	for _, p := range slices.Backward(m.processes) {
		if p.pid == string(e.pid) {
			return p
		}
	}
	if len(m.processes) == maxProcesses {
		// Drop the oldest process that is not a kubelet or, if all are kubelets, the oldest of all.
		oldest := max(0, slices.IndexFunc(m.processes, func(p *process) bool { return !p.isKubelet }))
		m.processes[oldest].finishStatusRound() // Its last update of the Node's status may still show a pause.
		m.retire(m.processes[oldest])
		m.processes = slices.Delete(m.processes, oldest, oldest+1)
	}
	p := &process{machine: m, pid: string(e.pid)}
	m.processes = append(m.processes, p)
	return p
}

// retire adds what a kubelet's process has shown to the machine's log.
func (m *machine) retire(p *process) {
	if !p.isKubelet {
		return
	}
	m.node = cmp.Or(p.node, m.node)
	m.log.Lines += p.unclaimedLines // These are from before it was known to be a kubelet.
	m.log.Requests += p.requestCount
	for _, f := range p.facts {
		m.log.Facts = mergeFact(m.log.Facts, f)
	}
}

// retireProcesses adds what every process has shown to the log. Lines that name no host may be from several nodes'
// kubelets. The machine then keeps those of the last node, and the others are returned as machines of their own.
// The caller must have called finishStatusRound on each process.
func (m *machine) retireProcesses() (others []*machine) {
	lastNode := m.node
	for _, p := range m.processes {
		lastNode = cmp.Or(p.node, lastNode)
	}
	for _, p := range m.processes {
		ofOtherNode := m.host == "" && p.node != "" && p.node != lastNode
		if !ofOtherNode {
			m.retire(p)
			continue
		}
		const undated = false
		other := newMachine(m.cursor, m.classifier, undated)
		other.yearGuessed = m.yearGuessed
		other.log.From = m.log.From
		other.log.To = m.log.To
		other.retire(p)
		others = append(others, other)
	}
	m.processes = nil
	return others
}

// moveTimes changes every time that the machine holds, to correct a guessed date. Requests and heartbeats that are
// being timed are forgotten.
func (m *machine) moveTimes(move func(time.Time) time.Time) {
	times := []*time.Time{&m.log.From, &m.log.To, &m.log.Worked, &m.bootedAtStart, &m.lastLine.place.At}
	times = appendFactTimes(times, m.log.Facts)
	times = appendFactTimes(times, m.firstRegistration)
	for _, p := range m.processes {
		times = appendFactTimes(times, p.facts)
		p.requests = requests{}
		p.pulse = pulse{}
	}
	for _, p := range m.log.Landed {
		times = append(times, &p.Created)
	}
	for i := range m.log.Boots {
		times = append(times, &m.log.Boots[i].At, &m.log.Boots[i].Before.At)
	}
	for _, s := range m.signals {
		times = append(times, &s.First, &s.Last, &s.Run.Since, &s.Run.ProgramStarted, &s.Run.Line.At)
	}
	for _, s := range m.services {
		times = append(times, s.times()...)
	}
	for _, t := range times {
		if !t.IsZero() {
			*t = move(*t)
		}
	}
}

func appendFactTimes(times []*time.Time, facts []watch.Fact) []*time.Time {
	for i := range facts {
		times = append(times, &facts[i].First, &facts[i].Last)
		for j := range facts[i].Lines {
			times = append(times, &facts[i].Lines[j].At)
		}
	}
	return times
}

func (m *machine) moveYears(years int) {
	if years != 0 && !m.undated {
		m.moveTimes(func(t time.Time) time.Time { return t.AddDate(years, 0, 0) })
	}
}
