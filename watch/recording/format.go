// Package recording keeps observations, and gives them back.
//
// A [Recorder] appends them to files or to memory. A [Tape] plays them from any
// moment, whether they come from a recorder or from a kubectl dump.
//
// A file is a line that names the format, then chunks of about a second each.
// A key chunk begins a new zstd stream, which opens with the whole state, so
// playing can start there; the chunks after it continue that stream. Inside are
// lines of text, one for each observation. docs/formats.md has the details.
package recording

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"time"

	"kubevitals/watch"
)

const (
	signature = "kubevitals recording "
	format    = 1

	headerSize = 20
	maxChunk   = 256 << 20
	maxLine    = 4 << 20
	window     = 2 << 20
)

// A chunk's marker is "KVC" and a byte of flags.
const (
	marker      = "KVC"
	flagKey     = 1 // it begins a stream
	flagFinding = 2 // a finding began in it
	flagFresh   = 4 // with flagKey: the state does not follow from what is before it
)

type header struct {
	flags byte
	// at is the time of a key chunk's state, or of another chunk's last observation.
	at        time.Time
	size, sum uint32
}

func appendChunk(out []byte, flags byte, at time.Time, payload []byte) []byte {
	start := len(out)
	out = binary.BigEndian.AppendUint64(append(append(out, marker...), flags), uint64(at.UnixMilli()))
	out = binary.BigEndian.AppendUint32(out, uint32(len(payload)))
	return append(binary.BigEndian.AppendUint32(out, checksum(out[start:], payload)), payload...)
}

func checksum(head, payload []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(head[:headerSize-4]), crc32.IEEETable, payload)
}

func parseHeader(b []byte) (h header, ok bool) {
	if len(b) < headerSize || string(b[:3]) != marker {
		return h, false
	}
	h = header{b[3], time.UnixMilli(int64(binary.BigEndian.Uint64(b[4:]))).UTC(), binary.BigEndian.Uint32(b[12:]), binary.BigEndian.Uint32(b[16:])}
	return h, h.size <= maxChunk && h.at.Year() > 2000 && h.at.Year() < 3000
}

// The first byte of a line says what it holds.
const (
	lineState     = 'S' // part of a key chunk's state: JSON
	lineChange    = 'O' // milliseconds since the line before, then JSON
	lineHeartbeat = 'L' // a Lease's renewal, which is nine lines in ten
)

func appendLine(out []byte, o watch.Observation, state bool, prior time.Time) ([]byte, error) {
	step := o.At.UnixMilli() - prior.UnixMilli()
	if l := o.Lease; l != nil && o.Op == watch.Changed && !l.Renewed.IsZero() && !strings.ContainsAny(l.Node, " \n") {
		// What seldom varies comes first, so that one match covers it.
		stored := "-"
		if !l.Stored.IsZero() {
			stored = strconv.FormatInt(l.Stored.Unix()-o.At.Unix(), 10)
		}
		return fmt.Appendf(out, "%c%s %d %s %d %d\n", lineHeartbeat, l.Node, l.Seconds, stored, o.At.UnixMilli()-l.Renewed.UnixMilli(), step), nil
	}
	text, err := json.Marshal(o)
	if state {
		out = append(out, lineState)
	} else {
		out = strconv.AppendInt(append(out, lineChange), step, 10)
	}
	return append(append(out, text...), '\n'), err
}

var errLine = errors.New("a line is not an observation")

// splitLine returns a line's time, and the rest of it for decodeLine.
func splitLine(line []byte, prior time.Time) (at time.Time, rest []byte, err error) {
	var step []byte
	switch i, j := bytes.IndexByte(line, '{'), bytes.LastIndexByte(line, ' '); {
	case len(line) == 0:
		return at, nil, errLine
	case line[0] == lineState:
		return prior, line[1:], nil
	case line[0] == lineChange && i > 0:
		step, rest = line[1:i], line[i:]
	case line[0] == lineHeartbeat && j > 0:
		step, rest = line[j+1:], line[1:j]
	}
	ms, err := strconv.Atoi(string(step))
	return prior.Add(time.Duration(ms) * time.Millisecond), rest, err
}

func decodeLine(kind byte, rest []byte, at time.Time) (watch.Observation, error) {
	if kind != lineHeartbeat {
		o := watch.Observation{At: at}
		err := json.Unmarshal(rest, &o)
		return o, err
	}
	node, fields, _ := strings.Cut(string(rest), " ")
	seconds, fields, _ := strings.Cut(fields, " ")
	stored, delay, _ := strings.Cut(fields, " ")
	ms, err := strconv.Atoi(delay)
	l := &watch.Lease{Node: node, Renewed: at.Add(-time.Duration(ms) * time.Millisecond)}
	l.Seconds, _ = strconv.Atoi(seconds)
	if stored != "-" {
		s, _ := strconv.ParseInt(stored, 10, 64)
		l.Stored = time.Unix(at.Unix()+s, 0).UTC()
	}
	return watch.Observation{At: at, Lease: l}, err
}
