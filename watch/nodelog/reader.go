// Package nodelog reads a node's log: the lines of its kubelet, runtime, kernel and systemd, and those of k3s, RKE2,
// etcd and Talos.
//
// Lines are cut into entries, whatever wraps them and even if their line breaks were
// lost. An entry may be a fact that a rule measures, part of an API request, an error,
// or the start or end of a program or of the machine. Errors are grouped whether or not
// we know them. All is summed up for each machine as it is read, so memory stays flat.
package nodelog

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/journald"
	"kubevitals/watch/unpack"
	"kubevitals/watch/words"
)

// ErrNoLines means that the text is not a node's log.
var ErrNoLines = errors.New("no kubelet log line in it, nor any of a container runtime or the kernel")

const (
	maxLine     = 1 << 20 // longer lines are read in pieces
	maxMachines = 10_000
	// maxMessage is how much of a message is looked at.
	maxMessage = 16 << 10
	// maxReversed is how much is read of a log whose newest line comes first.
	maxReversed = 64 << 20
)

// A Reader gathers facts from one or more logs.
type Reader struct {
	// Node names the node, for text that is known to come from one.
	Node string
	// Now supplies the year where a log states none: the latest not in its future.
	Now time.Time
	// Telling, if set, is called with the number of each line that matters.
	Telling func(line int)

	fetched  bool // the text comes straight from a node
	files    int
	machines []*machine
	kinds    map[uint64]*errorKind
	file
}

// A file is the state of reading one log.
type file struct {
	source   string
	number   int
	calendar calendar
	current  map[string]*machine // by host
	last     *machine
	key      []byte
	// Named is the program that the file is named after, and guessed that of the last lines that name none.
	named, guessed string
	cuts           int  // places where lines may be missing
	booted         bool // journalctl has marked a boot before the next line
	limits         []string
	oneMachine     bool // whatever names it has had
	// Intact is set if its line breaks cannot have been lost. Prefixed counts the last lines that began with a prefix.
	intact   bool
	prefixed int
}

// Read takes in one log, as text or as a file of systemd's journal. What was read before an error is kept.
func (r *Reader) Read(source string, text io.Reader) error { return r.read(source, text, 0) }

func (r *Reader) read(source string, text io.Reader, zone time.Duration) error {
	in, err := unpack.Text(text)
	if err != nil {
		return err
	}
	r.file = file{
		source: source, number: 1, current: map[string]*machine{}, named: programOfFile(source),
		calendar: calendar{zone: zone, ceiling: r.Now}, intact: r.fetched, oneMachine: r.fetched,
	}
	switch head, _ := in.Peek(16 << 10); { // an error comes again when it is read
	case journald.Is(head):
		r.intact, r.oneMachine = true, true
		err = r.readJournal(text, in)
	case newestFirst(head, r.Now):
		err = r.readBackwards(in)
	default:
		err = r.readLines(in)
	}
	if r.finish() {
		r.files++
	} else if err == nil {
		return ErrNoLines
	}
	return err
}

// Files counts those that had lines of a node's.
func (r *Reader) Files() int { return r.files }

func (r *Reader) readLines(in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 64<<10), 2*maxLine)
	lines.Split(splitLines)
	for lines.Scan() {
		line := lines.Bytes()
		r.line(line)
		if last := line[len(line)-1]; last == '\n' || last == '\r' {
			r.number++
		}
		if err := r.tooMany(); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("unreadable from line %d: %w", r.number, err)
	}
	return nil
}

func (r *Reader) readBackwards(in io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(in, maxReversed))
	if len(text) == maxReversed {
		r.limit("it runs backwards, so only its newest %s were read", words.Bytes(maxReversed))
	}
	first, _, _ := bytes.Cut(text, []byte("\n"))
	r.readHeader(first)
	for r.number = bytes.Count(text, []byte("\n")) + 1; r.number > 0 && r.tooMany() == nil; r.number-- {
		start := bytes.LastIndexByte(text, '\n')
		r.line(text[start+1:])
		text = text[:max(0, start)]
	}
	return cmp.Or(err, r.tooMany())
}

func (r *Reader) tooMany() error {
	if len(r.machines)+len(r.current) > maxMachines {
		return fmt.Errorf("more than %d machines by line %d: split the log by node", maxMachines, r.number)
	}
	return nil
}

func (r *Reader) limit(format string, args ...any) {
	r.limits = append(r.limits, r.source+": "+fmt.Sprintf(format, args...))
}

// splitLines keeps the line break, and cuts an endless line between entries.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	near, _, _ := bytes.Cut(data[:min(len(data), 4096)], []byte("\n"))
	if cr := bytes.IndexByte(near, '\r'); cr >= 0 && cr < len(near)-1 { // a carriage return alone ends a line too
		return cr + 1, data[:cr+1], nil
	}
	end := bytes.IndexByte(data, '\n') + 1
	switch {
	case end > 0:
	case atEOF && len(data) > 0:
		end = len(data)
	case len(data) >= maxLine:
		end = len(data) - maxLine/16
		if h, ok := findHeader(data[end:]); ok {
			end += readPrefix(data[end : end+h.start]).start
		}
	default:
		return 0, nil, nil
	}
	return end, data[:end], nil
}

func (r *Reader) entry(e *entry) {
	if !r.identify(e) {
		return
	}
	e.at = r.timeOf(e)
	e.message = e.message[:min(len(e.message), maxMessage)]
	m := r.machine(e)
	if e.file != nil && !r.klog(m, e) {
		return
	} else if e.file == nil && e.program == kubelet {
		r.headless(m, e)
	}
	if r.booted || e.program == kernel && begins(e.message, "Linux version ") {
		m.boot(e.at, r.booted)
		r.booted = false
	}
	switch {
	case e.program == systemd:
		r.systemd(m, e)
	case e.program == talos && r.talosService(m, e):
	case e.program == kernel:
		r.kernel(m, e)
	default:
		r.daemon(m, e)
	}
	m.saw(r, e)
}

// identify works out whose entry it is, and reports whether it may be of a program of ours.
func (r *Reader) identify(e *entry) bool {
	if e.unit != nil {
		if e.program = programOf(e.unit); e.program == "" {
			return e.file != nil && !otherComponent(e.unit) // the kubelet may have been started by a script
		}
	}
	if e.file != nil {
		e.program = cmp.Or(e.program, words.Either(r.named == kubelet, kubelet, ""))
		return true
	}
	if e.level == unstated {
		unwrap(e)
	}
	switch {
	case e.program != "":
	case e.level != unstated:
		r.guessed = cmp.Or(r.named, r.guessed, programByCue(e.message))
		e.program = r.guessed
	default:
		r.prose(e)
	}
	return e.program != "" && len(e.message) > 0
}

var bareSystemd = regexp.MustCompile(`^[\w.-]+\.service: |^(?:Started|Stopping|Stopped) [\w.-]+\.service `)

// prose takes a line with no header. It may still be a program's, as from journalctl -o cat.
func (r *Reader) prose(e *entry) {
	r.cuts++
	r.guessed = ""
	switch {
	case begins(e.message, "-- Boot ", "-- Reboot --"):
		r.booted = true
	case begins(e.message, "==> ") && r.last != nil && r.last.host == "":
		for _, p := range r.last.processes { // another file follows, and in containers every PID is 1
			p.pid = ""
		}
	case holds(e.message, " begin"):
		r.readHeader(e.message)
	case holds(e.message, ".service") && bareSystemd.Match(e.message):
		e.program = systemd
	case holds(e.message, "failed to run Kubelet", "failed to create kubelet"):
		e.program = kubelet
	case begins(e.message, dying...) && r.last != nil && r.last.host == "":
		e.program = r.last.lastProgram
	}
}

// klog follows an entry as its process's, and reports whether that is of a program of ours.
func (r *Reader) klog(m *machine, e *entry) bool {
	p := m.process(r, e)
	p.kubelet = p.kubelet || e.program == kubelet || kubeletFile(e.file)
	r.follow(p, e)
	switch {
	case begins(e.file, "round_trippers"):
		r.request(p, e)
		e.level = info
	case r.match(p, e):
		p.kubelet, e.level = true, words.Either(isFatal(e), fatal, info) // a fact is not also a signal
	case begins(e.file, "kubelet_node_status"):
		r.registration(m, p, e)
	case p.pulse.waking(e.at) && !isFatal(e):
		e.level = info // it blames its runtime, say, for the time that it slept
	case !p.kubelet && e.level >= failure:
		p.kubelet = holds(e.message, "ubelet", "update lease", "ensure lease", "bootstrap client certificate")
	}
	if e.program == "" && p.kubelet {
		e.program = kubelet
	} else if e.program == "" {
		p.unclaimed++
	}
	return e.program != ""
}

// headless takes what the kubelet prints past its logger, or what is left once someone has cut off the header.
func (r *Reader) headless(m *machine, e *entry) {
	p := m.process(r, e)
	if r.match(p, e) {
		p.kubelet = true
	}
}

func (r *Reader) cite(e *entry) watch.LogLine {
	return watch.LogLine{Source: r.source, Number: r.number, At: e.at, Text: words.Quote(string(e.message))}
}

func (r *Reader) tell(line int) {
	if r.Telling != nil {
		r.Telling(line)
	}
}
