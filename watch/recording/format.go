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
	"encoding/binary"
	"hash/crc32"
	"time"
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
	flagMasked  = 8 // with flagKey: every string of the stream was masked before it was written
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
	h = header{
		b[3], time.UnixMilli(int64(binary.BigEndian.Uint64(b[4:]))).UTC(), binary.BigEndian.Uint32(b[12:]),
		binary.BigEndian.Uint32(b[16:]),
	}
	return h, h.size <= maxChunk && h.at.Year() > 2000 && h.at.Year() < 3000
}
