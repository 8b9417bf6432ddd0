// Package dump reads what people paste into tickets and attach to them: objects as YAML or JSON, the output of
// describe and get, support bundles, and any logs and statistics among those.
//
// Each file is cut into documents, tables and logs (scan.go). All their objects are collected in one value, the picture
// (picture.go). That is then dated by its own evidence, completed with what follows from it, and handed on as
// observations.
package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/journald"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/unpack"
)

// A Dump is the state of a cluster at one moment.
type Dump struct {
	At           time.Time
	Observations []watch.Observation
	// Notes names the parts that are damaged.
	Notes []string
}

// Open reads a file, a folder or an archive. now gives logs their year, and a date to a text that has only ages.
func Open(path string, now time.Time) (Dump, error) {
	g := newGatherer(&nodelog.Reader{Now: now})
	err := g.walker().Path(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Dump{}, fmt.Errorf("%w; give a recording, kubectl's output or a support bundle", err)
	}
	if err != nil {
		return Dump{}, withName(path, err)
	}
	return g.finish(path, g.logs.Logs(), now)
}

// Read is Open for a stream.
func Read(name string, r io.Reader, now time.Time) (Dump, error) {
	g := newGatherer(&nodelog.Reader{Now: now})
	if err := g.walker().Stream(name, r); err != nil {
		return Dump{}, withName(name, err)
	}
	return g.finish(name, g.logs.Logs(), now)
}

// Logs gives the reader the node logs in a file, a folder or an archive, or in stdin if the path is "-".
// The notes name any files that are damaged.
func Logs(reader *nodelog.Reader, path string, stdin io.Reader) (notes []string, err error) {
	g := newGatherer(reader)
	before := reader.Files()
	g.onlyLogs = true
	if path == "-" {
		err = g.walker().Stream("stdin", stdin)
	} else {
		err = g.walker().Path(path)
	}
	if err == nil && reader.Files() == before {
		err = nodelog.ErrNoLines
	}
	return g.notes, err
}

// withName puts the input's name before an error, unless the error names a file already.
func withName(name string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); named || errors.Is(err, unpack.ErrLimit) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// A gatherer collects objects and logs from any number of files.
type gatherer struct {
	// picture holds the objects so far, and logs the nodes' logs.
	*picture
	logs     *nodelog.Reader
	onlyLogs bool
}

func newGatherer(logs *nodelog.Reader) *gatherer { return &gatherer{picture: newPicture(), logs: logs} }

func (g *gatherer) walker() *unpack.Walker {
	return &unpack.Walker{Visit: g.readFile, Damaged: func(name string, err error) { g.note("%s: %v", name, err) }}
}

// readFile reads one file as whatever its path and its content say that it is.
func (g *gatherer) readFile(f unpack.File) error {
	// f.Inner is the file's path within a folder or an archive. The role says whether it may hold objects or a log.
	role := roleOf(f.Inner, g.onlyLogs)
	if role == (fileRole{}) {
		return nil
	}
	if file, onDisk := f.Content.(*os.File); onDisk && role.log {
		if g.onlyLogs || isJournal(file) {
			return g.readLog(f, file) // given the file itself, the reader can seek, and reads only a part of a journal
		}
	}
	in, err := unpack.Text(f.Content)
	if err != nil {
		return err
	}
	head, _ := in.Peek(512)
	switch {
	case role.exited:
		g.readExitedLog(f, unpack.Lines(in))
		return nil
	case role.container != nil: // a container's log
		g.readContainerLog(role.container, unpack.Lines(in))
		return nil
	case role.log && (g.onlyLogs || journald.IsJournal(head)):
		return g.readLog(f, in)
	case !role.log && bytes.IndexByte(head, 0) >= 0: // a binary file
		return nil
	}
	return g.readText(f, unpack.Lines(in), role.log)
}

func isJournal(file *os.File) bool {
	head := make([]byte, 8)
	_, _ = file.ReadAt(head, 0) // a pipe fails, and is looked at as a stream
	return journald.IsJournal(head)
}

// readLog reads a file as a node's log. A file that turns out to have no log lines is no error.
func (g *gatherer) readLog(f unpack.File, r io.Reader) error {
	if err := g.logs.Read(f.Name, r); !errors.Is(err, nodelog.ErrNoLines) {
		return err
	}
	return nil
}

// pasteSize is the largest file that is searched both for objects and for a log.
// A larger file is taken to be one or the other, going by its start.
const pasteSize = 4 << 20

// HandPasted is more bytes than anyone pastes by hand.
const HandPasted = 256 << 10

// readText reads the objects in a text, and then the rest of its lines as a log.
func (g *gatherer) readText(f unpack.File, in *bufio.Reader, mayBeLog bool) error {
	start, readErr := io.ReadAll(io.LimitReader(in, pasteSize+1))
	if len(start) > pasteSize {
		return g.readLargeText(f, start, in, mayBeLog)
	}
	if readErr != nil {
		if len(start) == 0 || errors.Is(readErr, unpack.ErrLimit) {
			return readErr
		}
		g.note("%s: cut off after %d bytes: %v", f.Name, len(start), readErr)
	}
	if f.Inner == "" && len(start) < HandPasted {
		start = unbox(withoutColours(start))
	}
	start, err := g.takeExams(start)
	if err != nil {
		return err
	}
	objectLines, err := g.scan(f, bytes.NewReader(start))
	if err != nil || !mayBeLog {
		return err
	}
	if f.Inner == "" && len(start) < HandPasted {
		start = blankRepeatedLog(start)
	}
	if f.Inner == "" {
		g.pasted = pastedText{name: path.Base(f.Name), whole: start, objectLines: objectLines}
		g.logs.OnNodeLine = func(line int) { g.pasted.nodeLines = append(g.pasted.nodeLines, line) }
	}
	rest := blankLines(start, objectLines)
	return g.readLog(f, bytes.NewReader(rest))
}

// readLargeText reads a text of more than pasteSize bytes, either as objects or as a log.
func (g *gatherer) readLargeText(f unpack.File, start []byte, rest io.Reader, mayBeLog bool) error {
	whole := io.MultiReader(bytes.NewReader(start), rest)
	if !holdsObjects(f.Name, start) {
		if mayBeLog {
			return g.readLargeLog(f, whole)
		}
		return nil
	}
	if f.Size > maxFile {
		return fileTooLarge(f.Name)
	}
	_, err := g.scan(f, whole)
	return err
}

// readLargeLog reads a text as a node's log. If it is a file by itself, and another program's, its end is kept.
func (g *gatherer) readLargeLog(f unpack.File, r io.Reader) error {
	if f.Inner != "" {
		return g.readLog(f, r)
	}
	var end tail
	err := g.readLog(f, io.TeeReader(r, &end))
	if g.logs.Files() == 0 {
		g.pasted = pastedText{name: path.Base(f.Name), whole: end.text, linesBefore: end.dropped}
	}
	return err
}

// holdsObjects reports whether the start of a text has any object that we read.
func holdsObjects(name string, start []byte) bool {
	trial := newPicture()
	objectLines, err := trial.scan(unpack.File{Name: name}, bytes.NewReader(start))
	// A note or an error counts too, since an object that is longer than start looks cut off.
	return len(objectLines) > 0 || len(trial.notes) > 0 || err != nil
}
