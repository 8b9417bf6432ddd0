// Package dump reads what people paste into tickets and attach to them: objects as YAML or JSON, the output of
// describe and get, support bundles, and any logs and statistics among those.
//
// Each file is cut into documents, tables and logs (scan.go). All their objects go into one picture, which is then
// dated by its own evidence, completed with what follows from it, and handed on as observations.
package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/journald"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/unpack"
)

// A Dump is one picture of a cluster.
type Dump struct {
	At           time.Time
	Observations []watch.Observation
	// Notes names the parts that are damaged.
	Notes []string
}

// Open reads a file, a folder or an archive. Now gives logs their year, and a date to a text that has only ages.
func Open(path string, now time.Time) (Dump, error) {
	g := newGatherer(&nodelog.Reader{Now: now})
	if err := g.walker().Path(path); errors.Is(err, fs.ErrNotExist) {
		return Dump{}, fmt.Errorf("%w; give a recording, kubectl's output or a support bundle", err)
	} else if err != nil {
		return Dump{}, naming(path, err)
	}
	return g.finish(path, g.logs.Logs(), now)
}

// Read is Open for a stream.
func Read(name string, r io.Reader, now time.Time) (Dump, error) {
	g := newGatherer(&nodelog.Reader{Now: now})
	if err := g.walker().Stream(name, r); err != nil {
		return Dump{}, naming(name, err)
	}
	return g.finish(name, g.logs.Logs(), now)
}

// Logs gives the reader those in a file, a folder or an archive, or in stdin if the path is "-".
// Its notes name any that are damaged.
func Logs(reader *nodelog.Reader, path string, stdin io.Reader) (notes []string, err error) {
	g, before := newGatherer(reader), reader.Files()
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

func naming(name string, err error) error {
	if _, named := errors.AsType[*fs.PathError](err); named || errors.Is(err, unpack.ErrLimit) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// A gatherer collects objects and logs from any number of files.
type gatherer struct {
	*picture
	logs     *nodelog.Reader
	onlyLogs bool
}

func newGatherer(logs *nodelog.Reader) *gatherer { return &gatherer{picture: newPicture(), logs: logs} }

func (g *gatherer) walker() *unpack.Walker {
	return &unpack.Walker{Visit: g.file, Damaged: func(name string, err error) { g.note("%s: %v", name, err) }}
}

func (g *gatherer) file(f unpack.File) error {
	role := roleOf(f.Inner, g.onlyLogs)
	if role == (fileRole{}) {
		return nil
	}
	if file, onDisk := f.Content.(*os.File); onDisk && role.log && (g.onlyLogs || isJournal(file)) {
		return g.log(f, file) // of a journal, only a part is read
	}
	in, err := unpack.Text(f.Content)
	if err != nil {
		return err
	}
	switch head, _ := in.Peek(512); {
	case role.container != nil:
		g.containerLog(role.container, in)
		return nil
	case role.log && (g.onlyLogs || journald.Is(head)):
		return g.log(f, in)
	case !role.log && bytes.IndexByte(head, 0) >= 0:
		return nil
	}
	return g.text(f, in, role.log)
}

func isJournal(file *os.File) bool {
	head := make([]byte, 8)
	_, _ = file.ReadAt(head, 0) // a pipe fails, and is looked at as a stream
	return journald.Is(head)
}

func (g *gatherer) log(f unpack.File, r io.Reader) error {
	if err := g.logs.Read(f.Name, r); !errors.Is(err, nodelog.ErrNoLines) {
		return err
	}
	return nil
}

// pasteSize is the most that is searched both for objects and for a log. A larger file is what its start is.
const pasteSize = 4 << 20

func (g *gatherer) text(f unpack.File, in *bufio.Reader, mayBeLog bool) error {
	start, cutOff := io.ReadAll(io.LimitReader(in, pasteSize+1))
	if len(start) > pasteSize {
		whole := io.MultiReader(bytes.NewReader(start), in)
		switch {
		case !holdsObjects(f.Name, start):
			if mayBeLog {
				return g.log(f, whole)
			}
			return nil
		case f.Size > maxFile:
			return fileTooLarge(f.Name)
		}
		_, err := g.scan(f, whole)
		return err
	}
	if cutOff != nil && (len(start) == 0 || errors.Is(cutOff, unpack.ErrLimit)) {
		return cutOff
	} else if cutOff != nil {
		g.note("%s: cut off after %d bytes: %v", f.Name, len(start), cutOff)
	}
	taken, err := g.scan(f, bytes.NewReader(start))
	if err == nil && mayBeLog {
		err = g.log(f, without(start, taken))
	}
	return err
}

func holdsObjects(name string, start []byte) bool {
	trial := newPicture()
	taken, err := trial.scan(unpack.File{Name: name}, bytes.NewReader(start))
	// One large object has not ended yet, and looks cut off.
	return len(taken) > 0 || len(trial.notes) > 0 || err != nil
}
