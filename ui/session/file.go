package session

import (
	"bufio"
	"errors"
	"io"
	"time"

	"kubevitals/watch/dump"
	"kubevitals/watch/recording"
)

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

func tapeOfDump(d dump.Dump, err error) (*recording.Tape, error) {
	if err != nil {
		return nil, err
	}
	return recording.Of(d.At, d.Observations, d.Notes), nil
}
