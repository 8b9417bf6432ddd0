package unpack

import (
	"bufio"
	"bytes"
	"io"
)

// Lines returns the text with a line feed at the end of each line, where it may have had CR LF or CR alone.
func Lines(text io.Reader) *bufio.Reader { return bufio.NewReaderSize(&lineEnds{in: text}, 64<<10) }

type lineEnds struct {
	in io.Reader
	// afterReturn is set if the last byte that was read is a carriage return.
	afterReturn bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.in.Read(p)
	if !l.afterReturn && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, b := range p[:n] {
		switch {
		case b == '\r':
			kept = append(kept, '\n')
		case b != '\n' || !l.afterReturn:
			kept = append(kept, b)
		}
		l.afterReturn = b == '\r'
	}
	return len(kept), err
}
