package nodelog

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"kubevitals/watch/journald"
	"kubevitals/watch/words"
)

const (
	// maxEntries bounds what is read of one journal file, and with it our memory.
	maxEntries = 500_000
	// maxSpooled is the largest journal that is copied from a pipe or an archive. journald's own stop at 128 MiB.
	maxSpooled = 1 << 30
)

// Matches returns the FIELD=value pairs that select our programs' entries in a
// journal: those of the kernel and systemd, or else those of all the others.
func Matches(ofMachine bool) (matches []string) {
	for _, p := range programs {
		if (p.name == kernel || p.name == systemd) != ofMachine {
			continue
		}
		for _, name := range p.identifiers {
			matches = append(matches, "SYSLOG_IDENTIFIER="+name)
		}
		for _, name := range p.units {
			matches = append(matches, "_SYSTEMD_UNIT="+name+".service")
		}
	}
	return matches
}

// A Printer writes entries as journalctl would. The zero value is ready.
type Printer struct{ boot [16]byte }

// Append adds an entry's lines to text.
func (p *Printer) Append(text []byte, e journald.Entry) []byte {
	if e.Boot != p.boot && p.boot != [16]byte{} {
		text = fmt.Appendf(text, "-- Boot %x --\n", e.Boot)
	}
	p.boot = e.Boot
	name := e.Program
	if programOf([]byte(name)) == "" && e.Container == "" { // a script in the unit of one of ours
		name = cmp.Or(byUnit[strings.TrimSuffix(e.Unit, ".service")], name)
	}
	word := func(s string) string { return cmp.Or(strings.Join(strings.Fields(s), "_"), "-") }
	for line := range strings.Lines(strings.ReplaceAll(e.Message, "\r", "")) {
		text = fmt.Appendf(e.Time.AppendFormat(text, "2006-01-02T15:04:05.000000Z"), " %s %s", word(e.Host), word(name))
		if e.PID != "" {
			text = fmt.Appendf(text, "[%s]", word(e.PID))
		}
		text = fmt.Appendf(text, ": %s\n", strings.TrimSuffix(line, "\n"))
	}
	return text
}

// readJournal needs to seek. It uses the file itself if it can, and else a copy of the stream.
func (r *Reader) readJournal(original, stream io.Reader) error {
	head := make([]byte, 8)
	file, seeks := original.(io.ReaderAt)
	if seeks {
		_, _ = file.ReadAt(head, 0) // a pipe fails, and so is no journal
	}
	if !journald.Is(head) {
		spool, err := os.CreateTemp("", "kubevitals-journal-")
		if err != nil {
			return fmt.Errorf("a journal in a pipe or an archive needs a temporary file: %w", err)
		}
		defer os.Remove(spool.Name())
		defer spool.Close()
		switch n, err := io.Copy(spool, io.LimitReader(stream, maxSpooled+1)); {
		case n > maxSpooled:
			return fmt.Errorf("the journal is over the limit of %s; unpack it, and name the file", words.Bytes(maxSpooled))
		case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
			return err
		}
		file = spool
	}
	return r.readEntries(file)
}

func (r *Reader) readEntries(from io.ReaderAt) error {
	file, err := journald.Open(journald.Local(from))
	if err != nil {
		return err
	}
	offsets, older, err := file.Find(append(Matches(true), Matches(false)...), maxEntries)
	if err != nil {
		return err
	}
	if older {
		r.limit("only its last %d entries were read", maxEntries)
	}
	var printer Printer
	var text []byte
	for batch := range slices.Chunk(offsets, journald.Batch) {
		entries, err := file.Read(batch)
		if err != nil {
			return err
		}
		for _, e := range entries {
			text = printer.Append(text[:0], e)
			for line := range bytes.Lines(text) {
				r.line(line)
				r.number++
			}
		}
	}
	if file.Damaged > 0 {
		if len(r.current) == 0 {
			return errors.New("the journal is damaged or cut off; copy it again, or see what journalctl --file can read")
		}
		r.limit("it is damaged or cut off, and %s could not be read", words.Count(file.Damaged, "part"))
	}
	return nil
}
