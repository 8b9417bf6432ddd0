package nodelog

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"

	"kubevitals/watch/words"
)

var (
	unitChange = regexp.MustCompile(`^(Starting|Started|Stopping|Stopped) (?:(\S+)\.service\b.*|(.+?)\.*)$`)
	unitExit   = regexp.MustCompile(`^(?:[Mm]ain|[Cc]ontrol) process exited, code=(\w+),? status=(\d+)(?:/(\w+))?`)
	restarts   = regexp.MustCompile(`restart counter is at (\d+)`)
)

// systemd takes what it says of our programs, and of the machine's shutdown.
func (r *Reader) systemd(m *machine, e *entry) {
	if begins(e.message, "Suppressed ") {
		r.cuts++ // the journal's rate limit: lines are missing
	}
	ofUser := len(e.pid) > 0 && string(e.pid) != "1" && string(e.unit) == systemd
	m.hasSystemd = m.hasSystemd || !ofUser
	if !ofUser && (string(e.unit) == "systemd-shutdown" || begins(e.message, "System is rebooting", "System is powering",
		"System is halting", "Shutting down.", "Reached target Shutdown", "Reached target System Shutdown",
		"Reached target shutdown.target", "Stopped target Multi-User", "Stopped target multi-user.target")) {
		m.shuttingDown = true
	}
	if unit, said, ok := bytes.Cut(e.message, []byte(".service: ")); ok {
		if program := byUnit[string(unit)]; program != "" {
			r.unitResult(m.service(program), e, said)
		}
		return
	}
	if !begins(e.message, "Start", "Stopp") || ofUser {
		return
	}
	change := unitChange.FindSubmatch(e.message)
	if change == nil {
		return
	}
	if program := cmp.Or(byUnit[string(change[2])], byDescription[strings.ToLower(string(change[3]))]); program != "" {
		r.unitChange(m, m.service(program), e, string(change[1]))
	}
}

func (r *Reader) unitChange(m *machine, s *service, e *entry, change string) {
	switch justFailed := s.down && !s.supervised && e.at.Sub(s.Last) <= moment; {
	case change == "Stopping":
		s.stopping = true
		if m.log.Lines == 0 {
			m.stopsFirst = s.Program
		}
	case change == "Stopped": // which it also says between a failure and the next try
		s.stopped(r.cite(e))
	case !justFailed && (s.down || s.started.IsZero()):
		s.start(e.at)
		m.shuttingDown = false
	}
}

func (r *Reader) unitResult(s *service, e *entry, said []byte) {
	if m := unitExit.FindSubmatch(said); m != nil && string(m[2]) != "0" {
		status := "status " + string(m[2])
		if string(m[1]) != "exited" {
			status = "signal " + cmp.Or(string(m[3]), string(m[2]))
		}
		s.exited(r.cite(e), status)
		if !s.stopping {
			r.tell(r.number)
		}
		return
	}
	switch m := restarts.FindSubmatch(said); {
	case m != nil && s.Count > 0 && s.First.Equal(s.Last) && s.started.IsZero():
		s.Count = max(s.Count, number(m[1])) // the log begins in the middle of them
	case begins(said, "Scheduled restart job") && !s.down:
		s.exited(r.cite(e), "status 0") // which systemd calls a success
	case begins(said, "Failed with result") && (!s.down || !s.supervised):
		s.exited(r.cite(e), cmp.Or(s.Status, string(bytes.Trim(said[len("Failed with result"):], " '."))))
	case begins(said, "Failed at step", "Failed to load environment", "Failed to locate executable"):
		e.level = failure
		s.remember(r, e)
	}
}

var talosService = regexp.MustCompile(`^service\[(kubelet|cri|containerd|etcd)\]\((\w+)\): (.*)`)

// talosService takes what Talos says of our programs, and reports whether the entry is of that kind.
func (r *Reader) talosService(m *machine, e *entry) bool {
	found := talosService.FindSubmatch(e.message)
	if found == nil {
		return false
	}
	s, said := m.service(words.Either(string(found[1]) == "cri", "containerd", string(found[1]))), found[3]
	switch {
	case begins(said, "Started task", "Process Process") && string(found[2]) == "Running":
		s.start(e.at)
	case begins(said, "Error running"), string(found[2]) == "Failed":
		line := r.cite(e)
		s.exited(line, "")
		s.Error = line
		r.tell(r.number)
	default:
		return false
	}
	return true
}
