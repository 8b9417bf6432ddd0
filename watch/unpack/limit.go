package unpack

import (
	"errors"
	"fmt"
	"io"
)

const (
	maxFiles   = 200_000
	maxLayers  = 8
	maxSpooled = 1 << 30
	// An input may unpack to grace, and maxRatio times its size. Bundles and logs come to 10 or 30 times.
	grace    = 128 << 20
	maxRatio = 100
	// small is the size up to which an input is measured before it is read.
	small = 4 << 20

	unpackIt = "unpack it yourself, and give the files that matter"
)

// ErrLimit is in every error about an input that is too large, or too deep.
var ErrLimit = errors.New("over the limit")

// Over makes such an error.
func Over(what, limit, next string) error {
	return fmt.Errorf("%s is %w of %s; %s", what, ErrLimit, limit, next)
}

// A meter compares what has been read of an input with what has come out of it.
type meter struct {
	in, size int64
	// Decompressed and members are two measures of the same bytes, since an archive may be compressed outside or in.
	decompressed, members int64
}

// packed counts what is read of f. A zip needs it to seek, if it can.
func (m *meter) packed(f File) File {
	if m.size = f.Size; f.Size > 0 {
		f.Content = io.NewSectionReader(packedFile{f.Content.(io.ReaderAt), m}, 0, f.Size)
	} else {
		f.Content = io.TeeReader(f.Content, m)
	}
	return f
}

func (m *meter) Write(p []byte) (int, error) {
	m.in += int64(len(p))
	return len(p), nil
}

type packedFile struct {
	io.ReaderAt
	m *meter
}

func (f packedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(p, offset)
	f.m.in = min(f.m.in+int64(n), f.m.size) // a zip's members may share their bytes
	return n, err
}

func (m *meter) unpacked(name string, r io.Reader) io.Reader {
	return &metered{r, name, m, &m.decompressed}
}

func (m *meter) member(name string, r io.Reader) io.Reader { return &metered{r, name, m, &m.members} }

type metered struct {
	io.Reader
	name string
	m    *meter
	out  *int64
}

func (r *metered) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if *r.out += int64(n); *r.out > grace+maxRatio*r.m.in {
		return 0, Over("the unpacked size of "+r.name,
			fmt.Sprintf("%d MiB and %d times the packed size", grace>>20, maxRatio), unpackIt)
	}
	return n, err
}
