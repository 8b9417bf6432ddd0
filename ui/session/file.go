package session

import (
	"bufio"
	"errors"
	"io"
	"time"

	"kubevitals/watch/dump"
	"kubevitals/watch/recording"
)

// newFileSession opens the file that the options name, as a tape: a recording that is open for playing. The session's
// latest diagnosis is of the file's last moment.
func newFileSession(o Options) (*Session, error) {
	tape := o.Tape
	if tape == nil {
		var err error
		tape, err = OpenFile(o.From, o.Stdin)
		if err != nil {
			return nil, err
		}
	}
	s := &Session{tape: tape, options: o}
	player := s.Player()
	defer player.Close()
	last := player.At(tape.To)
	s.latest.Store(last)
	s.Name = last.Server.Context
	s.Title = last.Server.Name()
	s.damageNotes = tape.Notes() // Damage is found only as the tape is played.
	return s, nil
}

// DamageNotes says which parts of the file were found damaged when it was opened.
func (s *Session) DamageNotes() []string { return s.damageNotes }

// OpenFile reads a recording or a dump: a file, a folder, an archive, or "-" for stdin.
func OpenFile(path string, stdin io.Reader) (*recording.Tape, error) {
	if path == "-" {
		return openStdin(bufio.NewReader(stdin))
	}
	tape, err := recording.Open(path)
	if errors.Is(err, recording.ErrNotRecording) {
		return tapeOfDump(dump.Open(path, time.Now()))
	}
	return tape, err
}

func openStdin(stdin *bufio.Reader) (*recording.Tape, error) {
	const name = "standard input"
	tape, err := recording.Read(name, stdin)
	if errors.Is(err, recording.ErrNotRecording) {
		return tapeOfDump(dump.Read(name, stdin, time.Now()))
	}
	return tape, err
}

// tapeOfDump wraps the results of opening a dump as a recording of one moment.
func tapeOfDump(d dump.Dump, err error) (*recording.Tape, error) {
	if err != nil {
		return nil, err
	}
	return recording.OfObservations(d.At, d.Observations, d.Notes), nil
}
