package nodelog

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// maxMessage is how much of a message is looked at.
const maxMessage = 16 << 10

// A logFile is the state of reading one log. It dates each entry, and hands it to the machine that wrote it.
type logFile struct {
	reader   *Reader
	cursor   *cursor
	calendar calendar
	splitter splitter

	// machines holds the file's machines by hostname; see machineOf. keyBuffer is reused to build that key.
	machines  map[string]*machine
	keyBuffer []byte
	// last is the machine of the entry before.
	last *machine
	// oneMachine is set if the file is known to be one machine's, whatever names that has had.
	oneMachine bool

	// namedProgram is the program that the file is named after.
	namedProgram string
	// guessedProgram is our guess for the last lines, if those name none.
	guessedProgram string
	// headerHost is the host that klog's header has named, for the lines that name none.
	headerHost []byte
	// bootMarked is set if journalctl has marked a boot before the next entry.
	bootMarked bool
	// limits says what the reading could not cover.
	limits []string
}

func newLogFile(r *Reader, source string, zone time.Duration) *logFile {
	f := &logFile{
		reader:       r,
		cursor:       &cursor{source: source, line: 1, onKeyLine: r.OnKeyLine},
		machines:     map[string]*machine{},
		oneMachine:   r.fetched,
		namedProgram: programOfFile(source),
	}
	f.calendar = calendar{zone: zone, ceiling: r.Now, correctYears: f.moveYears}
	f.splitter = splitter{file: f, lineBreaksIntact: r.fetched}
	return f
}

// moveYears shifts all times read so far. The calendar calls it when it finds that it guessed the year wrong.
func (f *logFile) moveYears(years int) {
	for _, m := range f.machines {
		m.moveYears(years)
	}
}

func (f *logFile) noteLimit(format string, args ...any) {
	f.limits = append(f.limits, f.cursor.source+": "+fmt.Sprintf(format, args...))
}

// add takes one entry. Entries of programs that are not a node's are dropped.
func (f *logFile) add(e *entry) {
	if !f.identify(e) {
		return
	}
	if len(e.host) == 0 {
		e.host = f.headerHost
	}
	e.at = f.calendar.timeOf(e)
	e.message = e.message[:min(len(e.message), maxMessage)]
	m := f.machineOf(e)
	// Only an entry with a klog header names a source file.
	if e.file != nil {
		m.processOf(e).addKlogEntry(e)
	} else if e.program == kubelet {
		// The kubelet prints some lines past its logger, and people cut the headers off others.
		// Such a line may still hold a figure that a rule needs, such as how long a call took.
		m.processOf(e).measure(e)
	}
	m.log.Windows = m.log.Windows || e.isOfWindows()
	if e.file != nil && e.program == "" {
		return
	}
	if f.bootMarked {
		m.addBootMark(e.at)
		f.bootMarked = false
	} else if e.program == kernel && begins(e.message, "Linux version ") {
		m.addKernelStart(e.at)
	}
	m.add(e)
	if f.reader.OnNodeLine != nil {
		f.reader.OnNodeLine(f.cursor.line)
	}
}

// identify sets the entry's program, and reports whether the entry may be from one of the programs that we follow. It
// goes by the unit in the line's prefix, then by the message's own header, and then by the file's name or the words of
// the message. The program of a klog entry may stay empty, until its process turns out to be a kubelet.
func (f *logFile) identify(e *entry) bool {
	isKlog := e.file != nil
	if e.unit != nil {
		e.program = programOf(e.unit)
		if e.program == "" {
			return isKlog && !isOtherComponent(e.unit) // The kubelet may have been started by a script.
		}
	}
	if isKlog {
		if e.program == "" && f.namedProgram == kubelet {
			e.program = kubelet
		}
		return true
	}
	if e.level == unstated {
		readOtherHeader(e)
	}
	if e.program == "" && e.level != unstated {
		f.guessedProgram = cmp.Or(f.namedProgram, f.guessedProgram, programByCue(e.message))
		e.program = f.guessedProgram
	} else if e.program == "" {
		f.identifyBareLine(e)
	}
	return e.program != "" && len(e.message) > 0
}

const klogHostLabel = "Running on machine: "

// bareSystemdLine matches "kubelet.service: Main process exited" or "Started kubelet.service - ...", with no prefix.
var bareSystemdLine = regexp.MustCompile(`^[\w.-]+\.service: |^(?:Started|Stopping|Stopped) [\w.-]+\.service `)

// identifyBareLine takes a line with no header. It is mostly prose or a note of a tool,
// but may be a program's, as from journalctl -o cat.
func (f *logFile) identifyBareLine(e *entry) {
	f.cursor.cuts++ // Lines of the log may be missing here.
	f.guessedProgram = ""
	afterLineWithoutHost := f.last != nil && f.last.host == ""
	switch {
	case begins(e.message, "-- Boot ", "-- Reboot --"):
		f.bootMarked = true
	case begins(e.message, "==> ") && afterLineWithoutHost:
		// tail begins another file here. In containers every PID is 1, so the same PID is no sign of the same process.
		for _, p := range f.last.processes {
			p.pid = ""
		}
	// klog begins each file of its own with these two lines.
	case begins(e.message, "Log file created at: "):
		f.calendar.readKlogHeader(e.message)
	case begins(e.message, klogHostLabel):
		f.headerHost = bytes.Clone(bytes.TrimSpace(e.message[len(klogHostLabel):]))
	// This may be journalctl's header, such as "-- Logs begin at".
	case contains(e.message, " begin"):
		f.calendar.readHeader(e.message, f.reader.Now)
	case contains(e.message, ".service") && bareSystemdLine.Match(e.message):
		e.program = systemd
	case contains(e.message, "failed to run Kubelet", "failed to create kubelet"):
		e.program = kubelet
	case begins(e.message, goCrashPrefixes...) && afterLineWithoutHost:
		e.program = f.last.lastProgram
	}
}

// machineOf returns the machine that wrote the entry. Entries that count from the boot
// go to a machine of their own, since their dates are settled later.
func (f *logFile) machineOf(e *entry) *machine {
	// stamp is the time in the line's prefix, and own is the time that the message itself gives.
	undated := e.stamp.kind == uptime || e.own.kind == uptime
	f.keyBuffer = append(f.keyBuffer[:0], e.host...)
	if undated {
		f.keyBuffer = append(f.keyBuffer, " undated"...)
	}
	m := f.machines[string(f.keyBuffer)]
	if m == nil {
		host := string(e.host)
		if f.continuesLastMachine(host, e.at, undated) {
			m = f.last
		} else {
			m = newMachine(f.cursor, f.reader.classifier, undated)
		}
		m.addHostname(host)
		f.machines[string(f.keyBuffer)] = m
	}
	f.last = m
	return m
}

// continuesLastMachine reports whether a new hostname is that of the machine which wrote the entry before. Any one
// of these is enough: the file is known to be one machine's, journalctl has just marked a boot, either name is
// localhost, or only the domain differs. It is never so if the log's time jumps back by over a minute.
func (f *logFile) continuesLastMachine(host string, at time.Time, undated bool) bool {
	last := f.last
	if last == nil || last.undated != undated || at.Before(last.log.To.Add(-time.Minute)) {
		return false
	}
	if host == "" || last.host == "" {
		return false
	}
	wasNameless := isNameless(host) || isNameless(last.host)
	onlyDomainDiffers := strings.HasPrefix(host, last.host+".") || strings.HasPrefix(last.host, host+".")
	return f.oneMachine || f.bootMarked || wasNameless || onlyDomainDiffers
}

// finish ends the file. It returns the file's machines, and whether any had lines of a node's.
func (f *logFile) finish() (finished []*machine, hasNodeLines bool) {
	var machines []*machine
	for _, key := range slices.Sorted(maps.Keys(f.machines)) {
		if m := f.machines[key]; !slices.Contains(machines, m) {
			machines = append(machines, m)
		}
	}
	joinRenamed(machines)
	// If a guessed year puts the log's end in the future, the log is from the year before.
	inFuture := slices.ContainsFunc(machines, func(m *machine) bool { return m.log.To.Sub(f.reader.Now) > 2*day })
	for _, m := range machines {
		for _, p := range m.processes {
			p.finishStatusRound()
		}
		m.yearGuessed = !f.calendar.yearStated
		if m.yearGuessed && inFuture {
			m.moveYears(-1)
		}
		// Lines with no hostname may come from the kubelets of several nodes, which are split off here.
		otherNodes := m.retireProcesses()
		finished = append(finished, otherNodes...)
		m.log.Limits = f.limits
		if m.hasNodeLines() {
			finished = append(finished, m)
			hasNodeLines = true
		}
	}
	return finished, hasNodeLines
}
