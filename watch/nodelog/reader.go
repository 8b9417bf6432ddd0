// Package nodelog reads a node's log: the lines of its kubelet, runtime, kernel and systemd, and those of k3s, RKE2,
// etcd and Talos.
//
// Each step has a type of its own:
//
//	Reader    takes files, and at the end merges what they say of each node
//	splitter  cuts lines into entries, whatever wraps them and even if their line breaks were lost
//	logFile   works out whose each entry is, and dates it with a calendar
//	machine   sums up one host's entries: its boots, and its errors as signals
//	service   follows the starts and ends of one program there
//	process   takes measurements from one kubelet's lines, such as a stalled heartbeat
//
// Errors are grouped whether or not the catalogue knows them. All is summed up as it is read, so memory stays flat.
package nodelog

import (
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/journald"
	"kubevitals/watch/unpack"
)

// ErrNoLines means that the text is not a node's log.
var ErrNoLines = errors.New("no kubelet log line in it, nor any of a container runtime or the kernel")

// A Reader gathers facts from one or more logs.
type Reader struct {
	// Node names the node, for text that is known to come from one.
	Node string
	// Now supplies the year where a log states none: the latest year that does not put the log in the future.
	Now time.Time
	// OnKeyLine, if set, is called with the number of each line that matters.
	OnKeyLine func(line int)
	// OnNodeLine, if set, is called with the number of each line that one of a node's programs wrote.
	OnNodeLine func(line int)

	// fetched is set if the text comes straight from a node, so that it is one machine's and has its line breaks.
	fetched    bool
	files      int
	machines   []*machine
	classifier *classifier
}

// Read takes in one log, as text or as a file of systemd's journal. source names it in quoted lines, and times with no
// zone are taken as UTC. What was read before an error is kept.
func (r *Reader) Read(source string, text io.Reader) error { return r.read(source, text, 0) }

// read is Read for a log whose local times are ahead of UTC by zone.
func (r *Reader) read(source string, text io.Reader, zone time.Duration) error {
	in, err := unpack.Text(text)
	if err != nil {
		return err
	}
	if r.classifier == nil {
		r.classifier = newClassifier(catalog.Current())
	}
	file := newLogFile(r, source, zone)
	head, _ := in.Peek(headSize) // An error comes again when the text is read.
	if journald.IsJournal(head) {
		err = file.readJournal(text, in)
	} else {
		err = file.readText(unpack.Lines(in))
	}
	machines, hasNodeLines := file.finish()
	r.machines = append(r.machines, machines...)
	if hasNodeLines {
		r.files++
	} else if err == nil {
		return ErrNoLines
	}
	return err
}

// Files counts the logs that had lines of a node's.
func (r *Reader) Files() int { return r.files }

// Logs returns what was found, one Log for each node, sorted by name.
func (r *Reader) Logs() []*watch.Log {
	names := newNamer(r.machines, r.Node)
	byNode := map[string][]*machine{}
	for _, m := range r.machines {
		node := names.nodeOf(m)
		byNode[node] = append(byNode[node], m)
	}
	var logs []*watch.Log
	for _, node := range slices.Sorted(maps.Keys(byNode)) {
		alignDates(byNode[node], r.Now)
		logs = append(logs, mergeMachines(node, byNode[node]))
	}
	return logs
}
