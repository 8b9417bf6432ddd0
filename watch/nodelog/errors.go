package nodelog

import (
	"regexp"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/catalog"
)

// This file picks the errors out of a machine's entries, and counts each kind in a signal. machine.add calls
// addDaemonEntry or addKernelEntry, and both end in countError. A match is the catalogue's row for a known message.

// addDaemonEntry takes an entry of the kubelet, a runtime, etcd, or a distribution such as k3s. It counts errors and
// known messages, and tells the program's service of those that may explain a later exit.
func (m *machine) addDaemonEntry(e *entry) {
	s := m.serviceOf(e.program)
	s.noteRunning(e)
	e.level = trueLevel(e)
	if e.level == info && !mayMatterAsInfo(e) {
		m.noteLanding(e)
		return
	}
	if e.level == fatal {
		s.addFatalEntry(e)
		return
	}
	match := m.classifier.match(e.message)
	if match != nil && match.Layer == catalog.Harmless {
		return
	}
	if e.level == failure || e.level == unstated {
		s.keepIfError(e)
	}
	if match == nil && e.level != failure {
		return
	}
	signal := m.countError(e, match, s.started)
	// Such an error can make the program exit: its row says so, or it is about the program's setup.
	if match != nil && (match.Stops || match.Layer == catalog.Setup) {
		s.noteSuspectedCause(signal.Run.Meaning, e.at)
	}
}

// trueLevel corrects the level of an entry that is worse than its program says.
func trueLevel(e *entry) level {
	if e.level == unstated && begins(e.message, goCrashPrefixes...) {
		return fatal
	}
	if e.level != info && isFatal(e) {
		return fatal
	}
	// Distributions report what they wait for in vain as information.
	// A line that names a source file is from klog, and so not in the distribution's own format.
	ofDistribution := e.file == nil && (e.program == "k3s" || e.program == "rke2" || e.program == talos)
	infoOrUnstated := e.level <= info
	// The words lack their first letter, so that they match in either case.
	if ofDistribution && infoOrUnstated && contains(e.message, "ailed", "rror", "nable to", "not ready") {
		return failure
	}
	// The kubelet's lines with no level are mostly the output of probes.
	if e.level == unstated && e.program != kubelet && contains(e.message, "rror: ", "ERROR") {
		return failure
	}
	return e.level
}

// mayMatterAsInfo is true for the sources that report trouble as information, such as the eviction manager.
// e.file is the source file in klog's header, such as eviction_manager.go or log.go.
func mayMatterAsInfo(e *entry) bool {
	skipsPods := begins(e.message, "skipping pod synchronization") // Old kubelets log that as information.
	return begins(e.file, "eviction_manager", "image_gc_manager", "log") || e.program == etcd || skipsPods
}

var (
	// kernelComplaint matches words that make an unknown kernel line worth counting, as in "I/O error, dev sda".
	kernelComplaint = regexp.MustCompile(`(?i)\b(?:error|fail(?:ed|ure)|timed? ?out|not responding|BUG|stall(?:ed|s)?)\b`)
	// unmounting finds the device in "XFS (sdb): Unmounting Filesystem".
	unmounting = regexp.MustCompile(`^(?:XFS|EXT4-fs) \(([^)]+)\): [Uu]nmounting [Ff]ilesystem`)
)

// addKernelEntry goes by the entry's words, since the text of the kernel's log shows no levels.
func (m *machine) addKernelEntry(e *entry) {
	if device := unmounting.FindSubmatch(e.message); device != nil && !m.shuttingDown {
		m.noteUnmounted(string(device[1]))
	}
	match := m.classifier.kernelLines.Find(e.message)
	if match == nil && !kernelComplaint.Match(e.message) {
		return
	}
	if match == nil || match.Layer != catalog.Harmless {
		m.countError(e, match, m.bootedAt())
	}
}

// noteUnmounted handles a filesystem that had errors and is now unmounted. It must have been a pod's volume, since a
// running machine cannot unmount its own. So its errors get the catalogue's row for that case.
func (m *machine) noteUnmounted(device string) {
	for _, s := range m.signals {
		// Known is the ID of the run's row, and IfUnmounted the ID of the row to take its place.
		row := m.classifier.catalog.Row(s.Run.Known)
		if row != nil && row.IfUnmounted != "" && s.Run.Details[0] == device { // such a row's first detail is the device
			s.Run.Known = row.IfUnmounted
		}
	}
}

// countError adds an error to its signal, which counts all errors of that kind. A run is the latest unbroken stretch of
// them. match is nil for an unknown error. started is when the entry's program started, or zero.
func (m *machine) countError(e *entry, match *catalog.Match, started time.Time) *watch.Signal {
	s := m.signalFor(e, match)
	// A long pause begins a new run. So does a restart of the program, if the errors had stopped well before it.
	beginsRun := s.Run == nil || e.at.Sub(s.Last) > maxPause || started.Sub(s.Last) > watch.StartUp/2
	if beginsRun {
		s.Run = &watch.Run{Program: e.program, Since: e.at, ProgramStarted: started}
	}
	if beginsRun || replacesCitedLine(e, match, s.Run) {
		s.Run.Meaning = meaningOf(m.cursor.cite(e), match)
	}
	if s.Run.Count > 0 && !s.Last.IsZero() {
		s.Run.Pause = max(s.Run.Pause, e.at.Sub(s.Last).Seconds())
	}
	s.Count++
	s.Run.Count++
	s.Example = s.Run.Line.Text
	s.First = earliest(s.First, e.at)
	s.Last = latest(s.Last, e.at)
	if isKeyError(e, match, started) {
		m.cursor.markKeyLine(m.cursor.line)
	}
	return s
}

// signalFor returns the signal that counts errors like this one, which it makes if need be.
func (m *machine) signalFor(e *entry, match *catalog.Match) *watch.Signal {
	key := signalKey{program: e.program}
	switch {
	case match == nil:
		key.template = m.classifier.template(e.message)
	case match.IfUnmounted != "":
		// Each filesystem is followed apart, since one may be the node's and another a pod's.
		key.template = match.ID + " " + match.Details[0]
	default:
		key.template = match.ID
	}
	s := m.signals[key]
	if s == nil {
		m.signals.makeRoom(m.classifier.catalog, m.log.To)
		s = &watch.Signal{Source: "log", Level: "error", Reason: e.program, Template: key.template}
		m.signals[key] = s
	}
	return s
}

// replacesCitedLine reports whether a run should quote this entry in place of its first line. It should for a known
// kernel message, since each is an event of its own, and for a message in which only a figure has changed.
func replacesCitedLine(e *entry, match *catalog.Match, run *watch.Run) bool {
	if match == nil {
		return false
	}
	if e.program == kernel {
		return true
	}
	if slices.Equal(match.Details, run.Details) {
		return false
	}
	cited := catalog.Match{Row: match.Row, Details: run.Details}
	return match.Subject() == cited.Subject()
}

// isKeyError reports whether an error's line is worth highlighting. It leaves out most errors just after a program's
// start, and the kernel's unknown errors, since healthy nodes have those too.
func isKeyError(e *entry, match *catalog.Match, started time.Time) bool {
	startingUp := e.at.Sub(started) < watch.StartUp
	if match == nil {
		return !startingUp && e.program != kernel
	}
	mattersAtOnce := match.Needs.Duration == 0 // its row does not ask that the error last for a while
	return !startingUp || mattersAtOnce
}
