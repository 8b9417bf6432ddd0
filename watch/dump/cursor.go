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
	// line is the present line, with its line break. column is how many of its bytes have been used, and number is its
	// line number, from 1.
	line   []byte
	column int
	number int
	// continued is set if line is a later piece of a very long line.
	continued bool
	// read counts the bytes so far.
	read int64
	err  error

	in   *bufio.Reader
	rest []byte // what has been read beyond line
	// repeatLine makes next stay on the present line, once.
	repeatLine bool
}

func newCursor(r io.Reader) *cursor { return &cursor{in: bufio.NewReaderSize(r, 64<<10)} }

// noise replaces or removes invisible characters.
var noise = strings.NewReplacer("\u00a0", " ", "\ufeff", "", "\u200b", "")

// next moves to the next line, and returns false at the end of the text.
func (c *cursor) next() bool {
	c.column = 0
	if c.repeatLine {
		c.repeatLine = false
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
	c.line = c.rest[:end]
	c.rest = c.rest[end:]
	if !c.continued {
		c.number++
		c.line = stripQuoting(c.line)
	}
	return true
}

// fill reads up to the next line feed into rest, and cleans that text if it is not plain ASCII.
func (c *cursor) fill() {
	c.rest, c.err = c.in.ReadSlice('\n')
	if errors.Is(c.err, bufio.ErrBufferFull) {
		c.err = nil
	}
	c.read += int64(len(c.rest))
	for _, b := range c.rest {
		if b == 0x1b || b > 0x7f {
			c.rest = []byte(words.StripEscapes(noise.Replace(string(c.rest))))
			return
		}
	}
}

// stripQuoting takes off the marks of a quoted mail, and undoes an editor's tabs: kubectl indents by two spaces.
func stripQuoting(line []byte) []byte {
	for len(line) > 1 && line[0] == '>' {
		line = bytes.TrimPrefix(line[1:], []byte(" "))
	}
	if rest := bytes.TrimLeft(line, "\t"); len(rest) < len(line) {
		return append(bytes.Repeat([]byte("  "), len(line)-len(rest)), rest...)
	}
	return line
}

// indentation returns a line's count of leading spaces, and its text without surrounding white space.
func indentation(line []byte) (int, []byte) {
	text := bytes.TrimLeft(line, " ")
	return len(line) - len(text), bytes.TrimRight(text, " \t\n")
}

// A span is a range of line numbers, including the last.
type span struct{ first, last int }

// blankLines blanks the lines of the spans, which are in order. The other lines keep their numbers.
func blankLines(text []byte, taken []span) []byte {
	if len(taken) == 0 {
		return text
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
	return rest.Bytes()
}
