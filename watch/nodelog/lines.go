package nodelog

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"

	"kubevitals/watch/words"
)

const (
	// headSize is how much of a log's start tells its format and its order.
	headSize = 16 << 10
	// maxLine is the length beyond which a line is read in pieces.
	maxLine     = 1 << 20
	maxMachines = 10_000
	// maxReversed is how much is read of a log whose newest line comes first.
	maxReversed = 64 << 20
)

// readText reads a log in the order of time.
func (f *logFile) readText(in *bufio.Reader) error {
	head, _ := in.Peek(headSize) // An error comes again when the text is read.
	if newestFirst(head, f.reader.Now) {
		return f.readBackwards(in)
	}
	return f.readLines(in)
}

// readLines reads a log from its first line to its last.
func (f *logFile) readLines(in io.Reader) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 64<<10), 2*maxLine)
	lines.Split(scanLine)
	for lines.Scan() {
		line := lines.Bytes()
		f.splitter.split(line)
		// A piece of a long line has no line break, and does not advance the line number.
		if line[len(line)-1] == '\n' {
			f.cursor.line++
		}
		if err := f.checkMachineLimit(); err != nil {
			return err
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("unreadable from line %d: %w", f.cursor.line, err)
	}
	return nil
}

// readBackwards reads a log whose newest line comes first, from its last line up.
func (f *logFile) readBackwards(in io.Reader) error {
	text, err := io.ReadAll(io.LimitReader(in, maxReversed))
	if len(text) == maxReversed {
		f.noteLimit("it runs backwards, so only its newest %s were read", words.Bytes(maxReversed))
	}
	first, _, _ := bytes.Cut(text, []byte("\n"))
	f.calendar.readHeader(first, f.reader.Now)
	f.cursor.line = bytes.Count(text, []byte("\n")) + 1
	for f.cursor.line > 0 && f.checkMachineLimit() == nil {
		start := bytes.LastIndexByte(text, '\n')
		f.splitter.split(text[start+1:])
		text = text[:max(0, start)]
		f.cursor.line--
	}
	return cmp.Or(err, f.checkMachineLimit())
}

func (f *logFile) checkMachineLimit() error {
	if len(f.reader.machines)+len(f.machines) > maxMachines {
		return fmt.Errorf("more than %d machines by line %d: split the log by node", maxMachines, f.cursor.line)
	}
	return nil
}

// scanLine is a bufio.SplitFunc that keeps the line break, and cuts an endless line between two entries.
func scanLine(data []byte, atEOF bool) (int, []byte, error) {
	if newline := bytes.IndexByte(data, '\n'); newline >= 0 {
		return newline + 1, data[:newline+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	if len(data) < maxLine {
		return 0, nil, nil
	}
	// The line is too long. Cut it where an entry begins in its last sixteenth, or else where that sixteenth begins.
	end := len(data) - maxLine/16
	if h, ok := findHeader(data[end:]); ok {
		end += readPrefix(data[end : end+h.start]).start
	}
	return end, data[:end], nil
}
