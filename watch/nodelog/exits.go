package nodelog

import (
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

const (
	// newSeries is how long a program must run for its next failure to count as a first one.
	newSeries = 15 * time.Minute
	// lastWords is how long before its end a program's error may still be the reason.
	lastWords = 30 * time.Second
	// moment is how far out of order the journal may have a program's lines and systemd's.
	moment = 2 * time.Second
)

// A service follows the starts and ends of one program on one machine.
type service struct {
	watch.Exit
	pid  string
	down bool
	// Supervised is set if systemd reported its last end. Otherwise only its own last line did.
	supervised, stopping bool
	// Born is the first sign of its present run, and started the same if that was its start.
	born, started time.Time
	// Seen is the first sign of it in the file.
	seen time.Time

	// What its present run has said that could explain its end.
	lastError   watch.LogLine
	lastMessage []byte
	reason      watch.Meaning
	reasonAt    time.Time
}

// dying holds the ways in which Go's runtime begins its last message.
var dying = []string{"panic: ", "fatal error: "}

func isFatal(e *entry) bool {
	return e.level == fatal || begins(e.message, `"command failed"`, `"Failed to run kubelet"`, `"leaderelection lost"`,
		`"Failed to start ContainerManager"`, `"Failed to start cAdvisor"`, `"Failed to load kubelet config file"`,
		`"Failed to listen and serve"`, `"Failed to parse kubelet flag"`, `"Failed to validate kubelet`,
		"failed to run Kubelet", "Error: failed to run Kubelet", "error: failed to run Kubelet")
}

func (m *machine) service(program string) *service {
	s := m.services[program]
	if s == nil {
		s = &service{Exit: watch.Exit{Program: program}}
		m.services[program] = s
	}
	return s
}

func (s *service) times() []*time.Time {
	return []*time.Time{
		&s.First, &s.Last, &s.Restarted, &s.Error.At, &s.Ending.At, &s.Reason.Line.At, &s.Sequel.Line.At, &s.born,
		&s.started, &s.seen, &s.lastError.At, &s.reason.Line.At, &s.reasonAt,
	}
}

// alive takes any line of the program.
func (s *service) alive(e *entry) {
	newPID := len(e.pid) > 0 && s.pid != "" && s.pid != string(e.pid)
	// containerd's shims outlive it, and log under its PID.
	outlived := s.down && e.at.Sub(s.Last) > moment && (!s.supervised || s.pid == "")
	switch {
	case newPID, outlived:
		s.start(e.at)
	case s.born.IsZero():
		s.born, s.seen = e.at, earliest(s.seen, e.at)
	}
	if s.started.IsZero() && e.at.Sub(s.born) < lastWords && holds(e.message[:min(len(e.message), 40)],
		`"Kubelet version"`, "Version: v1", `"starting containerd"`, `"Starting k3s`, `"Starting rke2`) {
		s.started = s.born
	}
	if len(e.pid) > 0 && (newPID || s.pid == "") {
		s.pid = string(e.pid)
	}
}

func (s *service) start(at time.Time) {
	if s.down {
		s.Restarted = at
	}
	s.down, s.stopping, s.born, s.started, s.seen = false, false, at, at, earliest(s.seen, at)
	s.lastError, s.reason = watch.LogLine{}, watch.Meaning{}
}

func (s *service) rebooted() { s.stopping, s.born, s.started = false, time.Time{}, time.Time{} }

// remember keeps an error, or a line with no level, in case it is the program's last.
func (s *service) remember(r *Reader, e *entry) {
	const flagHelp = "--"
	saysError := e.level == failure || holds(e.message, "rror", "ail", "annot", "ould", "nable", "nvalid", "not ")
	if !saysError || begins(e.message, flagHelp, "Flag --", "+ ") {
		return
	}
	s.lastError = watch.LogLine{Source: r.source, Number: r.number, At: e.at}
	s.lastMessage = append(s.lastMessage[:0], e.message[:min(len(e.message), maxKept)]...)
}

// suspect keeps the deepest of the known errors for which it may exit.
func (s *service) suspect(m watch.Meaning, at time.Time) {
	if s.reason.Known == "" || at.Sub(s.reasonAt) > lastWords || catalog.Rank(m.Known) <= catalog.Rank(s.reason.Known) {
		s.reason, s.reasonAt = m, at
	}
}

// fatal takes the line with which a program gives up.
func (r *Reader) fatal(s *service, e *entry) {
	r.tell(r.number)
	if s.stopping || s.down && e.at.Sub(s.Last).Abs() <= moment && s.Error.Text != "" && !s.supervised {
		return // the first such line has the reason
	}
	said := r.meaning(e)
	if !s.down {
		s.fail(said.Line, "")
	}
	s.explain(said)
}

// fail counts an end that nobody asked for.
func (s *service) fail(line watch.LogLine, status string) {
	switch {
	case s.Count == 0, line.At.Sub(s.Last) > newSeries:
		s.Exit = watch.Exit{Program: s.Program, First: line.At}
	case !s.born.IsZero() && !s.down:
		s.Lived = max(s.Lived, line.At.Sub(s.born).Seconds())
	}
	s.Count, s.Last, s.Restarted, s.Ending, s.Status = s.Count+1, line.At, time.Time{}, line, status
	s.down, s.supervised = true, false
}

// explain takes its last error, which may only follow from an earlier one.
func (s *service) explain(last watch.Meaning) {
	s.Error, s.Reason, s.Sequel = last.Line, last, watch.Meaning{}
	row := catalog.ByID(last.Known)
	if row != nil && row.Part == catalog.Workload {
		s.Reason, row = watch.Meaning{}, nil
	}
	earlier := s.reason.Known != "" && s.Last.Sub(s.reasonAt) < 4*lastWords
	switch {
	case earlier && row != nil && row.Part == catalog.Sequel:
		s.Reason, s.Sequel = s.reason, last
	case earlier && row == nil && catalog.ByID(s.reason.Known).Part == catalog.Setup:
		s.Reason = s.reason
	case row == nil:
		s.Reason = watch.Meaning{}
	}
}

// exited takes its supervisor's word that it failed.
func (s *service) exited(line watch.LogLine, status string) {
	if s.stopping {
		return
	}
	if ownWords := s.down && !s.supervised; !ownWords {
		s.fail(line, status)
		// What is killed did not choose to end, so its last error is no reason.
		if s.lastError.Number > 0 && line.At.Sub(s.lastError.At) < lastWords && !strings.HasPrefix(status, "signal") {
			last := watch.Meaning{Line: s.lastError}
			last.Line.Text = words.Quote(string(s.lastMessage))
			if row, details := catalog.Match(string(s.lastMessage), false); row != nil && row.Part < catalog.Harmless {
				last.Known, last.Details = row.ID, details
			}
			s.explain(last)
		}
	}
	s.supervised, s.Ending, s.Status = true, line, status
}

func (s *service) stopped(line watch.LogLine) {
	if s.stopping {
		s.Exit = watch.Exit{Program: s.Program, Stopped: true, First: line.At, Last: line.At, Ending: line}
		s.down, s.supervised, s.stopping = true, true, false
	}
}

// joinServices returns a new one that stands for both. A is from an earlier file, and may be nil.
func joinServices(a, b *service) *service {
	s := *b
	switch {
	case a == nil:
	case b.Count == 0 && !b.Stopped || b.Last.Before(a.Last):
		if s = *a; s.down && b.seen.After(a.Last.Add(moment)) {
			s.down, s.Restarted = false, b.seen
		}
	case a.Count > 0 && b.Count > 0 && b.First.After(a.Last) && b.First.Sub(a.Last) < newSeries:
		s.Count, s.First, s.Lived = a.Count+b.Count, a.First, max(a.Lived, b.Lived)
	}
	return &s
}
