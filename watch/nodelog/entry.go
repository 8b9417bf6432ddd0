package nodelog

import (
	"bytes"
	"strings"
	"time"

	"kubevitals/watch/words"
)

// An entry is one log message. Its bytes are valid only until the next line.
type entry struct {
	prefix
	// File is the source file that klog names.
	file, message []byte
	// Own is the time that the message itself gives.
	own     stamp
	at      time.Time
	level   level
	program string
}

type level int

const (
	unstated level = iota
	info
	warning
	failure
	fatal
)

// A header is klog's "I0304 10:15:30.400000    2101 file.go:264] ".
type header struct {
	start, end       int
	stamp, pid, file []byte
}

func (r *Reader) line(line []byte) {
	if bytes.IndexByte(line, 0x1b) >= 0 || bytes.IndexByte(line, 0xc2) >= 0 || bytes.IndexByte(line, 0xe2) >= 0 {
		line = []byte(words.Straighten(words.StripEscapes(string(line))))
	}
	line = r.jsonEntries(line)
	// Where the line breaks are intact, what looks like a prefix inside a message is only something that it quotes.
	const enough = 3
	p, message := nextPrefix(line, true)
	prefixed := p.unit != nil && p.start == 0
	if prefixed && (r.intact || r.prefixed >= enough) {
		r.single(message, p)
	} else {
		r.several(line)
	}
	r.prefixed = words.Either(prefixed && line[len(line)-1] < ' ', r.prefixed+1, 0)
}

// Echo begins a verbose kubelet's copy of a reply, which may have been a part of its own log.
const Echo = `logging error output: "`

// single takes the text of one entry. Its program may be passing on a line of klog's.
func (r *Reader) single(text []byte, p prefix) {
	e := entry{prefix: p}
	h, ok := findHeader(text)
	// The journal cuts a long copy into entries, which only their escaped bytes give away.
	if (!ok || h.start > 1) && holds(text, Echo, `\x00\x00`) {
		return
	}
	if ok {
		r.said(&e, text[:h.start])
		e, text = h.entry(text, p), text[h.end:]
	}
	r.said(&e, text)
}

// several cuts a line into entries.
func (r *Reader) several(line []byte) {
	var e entry
	for {
		h, ok := findHeader(line)
		next := prefix{start: len(line)}
		if ok {
			next = readPrefix(line[:h.start])
		}
		r.pieces(&e, line[:next.start])
		if !ok {
			return
		}
		if next.unit == nil && e.file == nil { // as when another program passes klog's lines on
			next = e.prefix
		}
		e, line = h.entry(line, next), line[h.end:]
	}
}

func (r *Reader) said(e *entry, message []byte) {
	if e.message = bytes.TrimSpace(message); len(e.message) > 0 {
		r.entry(e)
	}
}

func (h header) entry(line []byte, p prefix) entry {
	p.pid = h.pid
	return entry{prefix: p, file: h.file, own: klogStamp(h.stamp), level: klogLevel(line[h.start])}
}

// pieces takes the message of e, and any others with a prefix but no header that follow it. It leaves e as the last.
func (r *Reader) pieces(e *entry, text []byte) {
	for {
		next, message := nextPrefix(text, e.file == nil && e.unit == nil)
		r.said(e, text[:next.start])
		if next.unit == nil {
			return
		}
		*e, text = entry{prefix: next}, message
	}
}

func klogLevel(letter byte) level {
	return info + level(strings.IndexByte("IWEF", letter))
}

func findHeader(line []byte) (header, bool) {
	const stamp = "0000 00:00:00.000000"
	for from := 0; ; {
		i := bytes.Index(line[from:], []byte(".go:"))
		if i < 0 {
			return header{}, false
		}
		i += from
		from = i + 4
		end := from
		for end < len(line) && isDigit(line[end]) {
			end++
		}
		if end == from || end == len(line) || line[end] != ']' {
			continue
		}
		rest, file := lastWord(line[:i])
		rest, pid := lastWord(rest)
		rest = trimBlanks(rest)
		start := len(rest) - len(stamp) - 1
		if start >= 0 && strings.IndexByte("IWEF", rest[start]) >= 0 && shaped(rest[start+1:], stamp) {
			return header{start, end + 1, rest[start+1:], pid, file}, true
		}
	}
}
