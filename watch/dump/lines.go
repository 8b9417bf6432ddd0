package dump

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"kubevitals/watch/words"
)

// A cursor moves through a text line by line, undoing what terminals, editors and mail have done to each.
// A very long line comes in pieces.
type cursor struct {
	// line is the present one, with its line break, and at how much of it has been used.
	line   []byte
	at     int
	number int
	// continued is set if it is not the first piece of its line.
	continued bool
	// read counts the bytes so far.
	read int64
	err  error

	in   *bufio.Reader
	rest []byte
	// again makes next stay on the present line, once.
	again bool
}

func newCursor(r io.Reader) *cursor { return &cursor{in: bufio.NewReaderSize(r, 64<<10)} }

var noise = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ", "\ufeff", "", "\u200b", "")

func (c *cursor) next() bool {
	if c.at = 0; c.again {
		c.again = false
		return true
	}
	c.continued = len(c.line) > 0 && c.line[len(c.line)-1] != '\n'
	for len(c.rest) == 0 {
		if c.err != nil {
			c.line = nil
			return false
		}
		c.fill()
	}
	end := bytes.IndexByte(c.rest, '\n') + 1
	if end == 0 {
		end = len(c.rest)
	}
	if c.line, c.rest = c.rest[:end], c.rest[end:]; !c.continued {
		c.number++
		c.line = unquoted(c.line)
	}
	return true
}

func (c *cursor) fill() {
	if c.rest, c.err = c.in.ReadSlice('\n'); errors.Is(c.err, bufio.ErrBufferFull) {
		c.err = nil
	}
	c.read += int64(len(c.rest))
	for _, b := range c.rest {
		if b == '\r' || b == 0x1b || b > 0x7f {
			c.rest = []byte(words.StripEscapes(noise.Replace(string(c.rest))))
			return
		}
	}
}

// unquoted takes off the marks of a quoted mail, and undoes an editor's tabs: kubectl indents by two spaces.
func unquoted(line []byte) []byte {
	for len(line) > 1 && line[0] == '>' {
		line = bytes.TrimPrefix(line[1:], []byte(" "))
	}
	if rest := bytes.TrimLeft(line, "\t"); len(rest) < len(line) {
		return append(bytes.Repeat([]byte("  "), len(line)-len(rest)), rest...)
	}
	return line
}

// indentation returns the line's, and what follows without the line break.
func indentation(line []byte) (int, []byte) {
	text := bytes.TrimLeft(line, " ")
	return len(line) - len(text), bytes.TrimRight(text, " \t\n")
}

// A span is the numbers of some lines, of which the last is included.
type span struct{ first, last int }

// without blanks those lines, which are in order, and keeps the numbers of the others.
func without(text []byte, taken []span) io.Reader {
	if len(taken) == 0 {
		return bytes.NewReader(text)
	}
	var rest bytes.Buffer
	for c := newCursor(bytes.NewReader(text)); c.next(); {
		for len(taken) > 0 && taken[0].last < c.number {
			taken = taken[1:]
		}
		if len(taken) == 0 || c.number < taken[0].first {
			rest.Write(c.line)
		} else if !c.continued {
			rest.WriteByte('\n')
		}
	}
	return &rest
}
