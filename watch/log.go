package watch

import (
	"slices"
	"time"
)

// StartUp is how long after its start a healthy program may log errors.
const StartUp = time.Minute

// A Log is what one reading of a node's log showed.
type Log struct {
	Node   string `json:"node"`
	Source string `json:"source,omitzero"`
	Err    string `json:"err,omitzero"`
	Lines  int    `json:"lines,omitzero"`
	// Requests counts the API requests in the log. Without any, the log cannot show a stalled heartbeat.
	Requests int       `json:"requests,omitzero"`
	From     time.Time `json:"from,omitzero"`
	To       time.Time `json:"to,omitzero"`
	// Read is when it was fetched from the node. It is zero for a file.
	Read  time.Time `json:"read,omitzero"`
	Facts []Fact    `json:"facts,omitzero"`
	// Signals are the error lines that are of no FactKind, whether or not we know what they mean.
	Signals []*Signal `json:"signals,omitzero"`
	// Programs names those that wrote the lines.
	Programs []string `json:"programs,omitzero"`
	Exits    []Exit   `json:"exits,omitzero"`
	// Boots are the machine's last few starts. A start at the very beginning of the log is left out.
	Boots []Boot `json:"boots,omitzero"`
	// ShutDown is set if the log ends as the machine shuts down.
	ShutDown bool `json:"shutDown,omitzero"`
	// Worked is when the log last showed that the node works: a pod started or turned ready, or the machine did.
	Worked time.Time `json:"worked,omitzero"`
	// Landed lists the last pods that came to the node. Of each only the name and the time are known.
	Landed []*Pod `json:"landed,omitzero"`
	// Talos is set if the log is from that system, which has no ssh.
	Talos bool `json:"talos,omitzero"`
	// Windows is set if the log is from that system.
	Windows bool `json:"windows,omitzero"`
	// Limits says what the reading could not cover.
	Limits []string `json:"limits,omitzero"`
}

// An Exit sums up the latest series of times that one program ended.
type Exit struct {
	Program string `json:"program"`
	// Stopped is set if the program was asked to end. Otherwise Count is how often it failed, and Status is its last exit
	// status.
	Stopped bool      `json:"stopped,omitzero"`
	Count   int       `json:"count,omitzero"`
	Status  string    `json:"status,omitzero"`
	First   time.Time `json:"first,omitzero"`
	Last    time.Time `json:"last,omitzero"`
	// Lived is the longest that it ran between two failures, in seconds.
	Lived float64 `json:"lived,omitzero"`
	// Restarted is when it started again, if it has.
	Restarted time.Time `json:"restarted,omitzero"`
	// Error is its own last error, and Ending the line that shows that it ended.
	Error  LogLine `json:"error,omitzero"`
	Ending LogLine `json:"ending,omitzero"`
	// Reason is a line that matches a known message (see package catalog) and explains the exit.
	Reason Meaning `json:"reason,omitzero"`
	// Consequence is the meaning of the program's last error, if that error was only a consequence of Reason.
	Consequence Meaning `json:"sequel,omitzero"`
}

// A Meaning is a line with the ID of its row among the known messages, and the details that the row found in it.
type Meaning struct {
	Known   string   `json:"known,omitzero"`
	Details []string `json:"details,omitzero"`
	Line    LogLine  `json:"line,omitzero"`
}

// A Boot is a start of the machine.
type Boot struct {
	At time.Time `json:"at"`
	// Before is the last line of the boot before it. Abrupt means that systemd had logged no shutdown by then.
	Before LogLine `json:"before"`
	Abrupt bool    `json:"abrupt,omitzero"`
}

// FactKind is a kind of trouble that we recognise in a kubelet's log.
type FactKind string

// The kinds of fact, with what Subject, Old and New hold for each.
const (
	KubeletPause   FactKind = "kubelet-pause"   // it stalled before a status write; Subject: the HTTP status of that
	SlowServer     FactKind = "slow-server"     // Subject: the status of the slow answer
	Throttled      FactKind = "throttled"       // the kubelet's own rate limiter held a request back
	KubeletSilent  FactKind = "kubelet-silent"  // the whole process logged nothing, and missed heartbeats
	NewExternalID  FactKind = "new-external-id" // Old and New, as printed
	DeleteRefused  FactKind = "delete-refused"
	InvalidIP      FactKind = "invalid-ip"    // Subject: the address
	BlockedPhase   FactKind = "blocked-phase" // Subject: the pod, if named; Old and New: phases
	SickPLEG       FactKind = "sick-pleg"
	SlowDisk       FactKind = "slow-disk"
	LostConnection FactKind = "lost-connection" // Subject: the error
	LeaseDenied    FactKind = "lease-denied"    // Subject: the webhook
	BadCertificate FactKind = "bad-certificate"
	NodeMissing    FactKind = "node-missing" // the API server says so, after the kubelet had registered
	NewName        FactKind = "new-name"     // Old and New: the names under which a machine's kubelet registered
)

// Repeats reports whether a kubelet logs this kind of trouble again and again, for as long as the trouble lasts.
func (k FactKind) Repeats() bool {
	return slices.Contains([]FactKind{LostConnection, LeaseDenied, BadCertificate, NodeMissing, SickPLEG, InvalidIP}, k)
}

// A Fact sums up the log lines of one kind and subject.
type Fact struct {
	Kind    FactKind `json:"kind"`
	Subject string   `json:"subject,omitzero"`
	Old     string   `json:"old,omitzero"`
	New     string   `json:"new,omitzero"`
	// Seconds is the longest duration that those lines show, and Lines quotes the lines of that occasion.
	Seconds float64   `json:"seconds,omitzero"`
	Lines   []LogLine `json:"lines,omitzero"`
	Count   int       `json:"count"`
	First   time.Time `json:"first,omitzero"`
	Last    time.Time `json:"last,omitzero"`
}

// A LogLine is a line quoted from a log, with the place where it was found.
type LogLine struct {
	Source string    `json:"source,omitzero"`
	Number int       `json:"number"`
	At     time.Time `json:"at,omitzero"`
	Text   string    `json:"text"`
}

// applyLog replaces the node's last reading of its log, unless the new reading failed.
func (h *History) applyLog(l *Log) {
	n := h.node(l.Node)
	if l.Err != "" && n.Log != nil && n.Log.Lines > 0 {
		return // a node that has since died must not erase what it told us
	}
	n.Log = l
}

// Within returns the log without what was over before the span, or began after it.
func (l *Log) Within(span Span) *Log {
	isOutside := func(first, last time.Time) bool { return first.After(span.To) || last.Before(span.From) }
	cut := *l
	cut.Facts = slices.DeleteFunc(slices.Clone(l.Facts), func(f Fact) bool { return isOutside(f.First, f.Last) })
	cut.Signals = slices.DeleteFunc(slices.Clone(l.Signals), func(s *Signal) bool { return isOutside(s.First, s.Last) })
	cut.Exits = slices.DeleteFunc(slices.Clone(l.Exits), func(e Exit) bool { return e.First.After(span.To) })
	cut.Boots = slices.DeleteFunc(slices.Clone(l.Boots), func(b Boot) bool { return b.At.After(span.To) })
	return &cut
}
