package nodelog

import (
	"bytes"
	"slices"
	"strings"
	"time"
)

// An entry is one log message. Its bytes are valid only until the next line.
type entry struct {
	// prefix is the time, host, unit and PID that the journal or syslog put before the message.
	prefix
	// file is the source file that klog names. It is nil unless klog wrote the entry.
	file    []byte
	message []byte
	// own is the time that the message itself gives, and at is the time that we take for the entry.
	own stamp
	at  time.Time

	level   level
	program string
}

// windowsWords are in the errors of Windows' container services, or in the paths of its kubelet.
var windowsWords = [][]byte{[]byte("hcsshim::"), []byte("HNS failed"), []byte("npipe://"), []byte(`:\var\lib\kubelet`)}

// isOfWindows reports whether only a program on Windows could have written the entry.
func (e *entry) isOfWindows() bool {
	if bytes.HasSuffix(e.file, []byte("_windows")) {
		return true
	}
	// A Linux master's other programs may quote a Windows node's error.
	return e.program == kubelet && e.level >= failure && slices.ContainsFunc(windowsWords, func(word []byte) bool {
		return bytes.Contains(e.message, word)
	})
}

// A level is how serious the program says that a message is.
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
	// start and end are its bounds in the line.
	start, end       int
	stamp, pid, file []byte
}

// klogLevels holds the letters of info, warning, failure and fatal.
const klogLevels = "IWEF"

// findHeader returns the line's first klog header. It looks for ".go:", which is quick, and reads backwards from there.
func findHeader(line []byte) (header, bool) {
	const (
		extension  = ".go:"
		stampShape = "0000 00:00:00.000000"
	)
	for from := 0; ; {
		found := bytes.Index(line[from:], []byte(extension))
		if found < 0 {
			return header{}, false
		}
		fileEnd := from + found
		from = fileEnd + len(extension)
		// The file name must be followed by a line number and "]".
		end := from
		for end < len(line) && isDigit(line[end]) {
			end++
		}
		if end == from || end == len(line) || line[end] != ']' {
			continue
		}
		// Before it stand the PID, the stamp, and the level's letter.
		rest, file := lastWord(line[:fileEnd])
		rest, pid := lastWord(rest)
		rest = trimBlanks(rest)
		start := len(rest) - len(stampShape) - 1
		if start >= 0 && strings.IndexByte(klogLevels, rest[start]) >= 0 && shaped(rest[start+1:], stampShape) {
			return header{start: start, end: end + 1, stamp: rest[start+1:], pid: pid, file: file}, true
		}
	}
}

// entry returns an entry, still without its message, for a line that has this klog header after the prefix p.
func (h header) entry(line []byte, p prefix) entry {
	p.pid = h.pid
	severity := info + level(strings.IndexByte(klogLevels, line[h.start]))
	return entry{prefix: p, file: h.file, own: klogStamp(h.stamp), level: severity}
}
