// Package unpack visits the files in a folder or an archive, through any compression and any archives inside.
//
// Nothing is written under a name that an archive gives, so none of its paths or links can do harm.
package unpack

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/mholt/archives"
)

// A File is one that is neither compressed nor an archive.
type File struct {
	// Name is its path, through the archives that hold it. Inner is the part within the last of them, or the folder.
	// Inner is empty for a file that was given by itself.
	Name, Inner string
	// Size is 0 unless it lies on disk as it is. Content is then its *os.File.
	Size    int64
	Content io.Reader
}

// A Walker visits the files of any number of inputs.
type Walker struct {
	// Visit's error ends the walk if it is over a limit, or about a file that was given by itself.
	Visit func(File) error
	// Damaged is told of every other error.
	Damaged func(name string, err error)

	files int
}

// Path walks a file or a folder.
func (w *Walker) Path(root string) error {
	info, err := os.Stat(root)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return w.disk(File{Name: root}, root)
	}
	return fs.WalkDir(os.DirFS(root), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			err = w.disk(File{Name: name, Inner: name}, root+"/"+name)
		}
		return w.tolerate(name, err)
	})
}

// Stream walks a pipe.
func (w *Walker) Stream(name string, r io.Reader) error { return w.input(File{Name: name, Content: r}) }

func (w *Walker) disk(f File, at string) error {
	file, err := os.Open(at)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		f.Size = info.Size()
	}
	f.Content = file
	return w.input(f)
}

// input takes bytes as they came to us, against which their unpacked size is measured.
func (w *Walker) input(f File) error {
	head := f.peek()
	if Compression(head) == nil && archive(head) == nil {
		return w.open(f, nil, 0)
	}
	start, err := io.ReadAll(io.LimitReader(f.Content, small+1))
	if err != nil {
		return err
	}
	if len(start) <= small {
		if err := measure(f, start); err != nil {
			return err
		}
		f.Content, f.Size = bytes.NewReader(start), int64(len(start))
	} else if f.Size > 0 {
		f.Content = io.NewSectionReader(f.Content.(io.ReaderAt), 0, f.Size)
	} else {
		f.Content = io.MultiReader(bytes.NewReader(start), f.Content)
	}
	m := &meter{}
	return w.open(m.packed(f), m, 0)
}

// measure unpacks a small input without looking at its files, which is so much quicker that a bomb is refused at once.
func measure(f File, data []byte) error {
	discard := Walker{
		Visit:   func(f File) error { _, err := io.Copy(io.Discard, f.Content); return err },
		Damaged: func(string, error) {},
	}
	m := &meter{}
	f.Content, f.Size = bytes.NewReader(data), int64(len(data))
	if err := discard.open(m.packed(f), m, 0); errors.Is(err, ErrLimit) {
		return err
	}
	return nil // damage is reported when it is read
}

// headSize is how much of a file's start tells its format.
const headSize = 4 << 10

// peek returns the file's first bytes, and leaves them to be read.
func (f *File) peek() []byte {
	if at, seeks := f.Content.(io.ReaderAt); seeks && f.Size > 0 {
		head := make([]byte, headSize)
		n, _ := at.ReadAt(head, 0)
		return head[:n]
	}
	in := bufio.NewReaderSize(f.Content, headSize)
	head, err := in.Peek(headSize)
	if f.Content = in; err != nil && !errors.Is(err, io.EOF) {
		f.Content = io.MultiReader(bytes.NewReader(head), failing{err})
	}
	return head
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

func archive(head []byte) archives.Extraction {
	for _, format := range []archives.Extraction{archives.Tar{}, archives.Zip{}} {
		if Is(format, head) {
			return format
		}
	}
	return nil
}

// open takes off one layer after another.
func (w *Walker) open(f File, m *meter, layers int) error {
	head := f.peek()
	compression, format := Compression(head), archive(head)
	switch {
	case compression == nil && format == nil:
		if w.files++; w.files > maxFiles {
			return Over("the number of files", fmt.Sprint(maxFiles), "give only the folders that matter")
		}
		return w.Visit(f)
	case layers == maxLayers:
		return Over(f.Name, fmt.Sprint(maxLayers, " archives and compressions, one inside another"), unpackIt)
	case format != nil:
		return w.extract(f, format, m, layers)
	}
	content, err := compression.OpenReader(f.Content)
	if err != nil {
		return fmt.Errorf("damaged compressed data: %w", err)
	}
	defer content.Close()
	f.Content, f.Size = m.unpacked(f.Name, content), 0
	f.Inner = strings.TrimSuffix(f.Inner, compression.Extension())
	return w.open(f, m, layers+1)
}

func (w *Walker) extract(f File, format archives.Extraction, m *meter, layers int) error {
	_, zip := format.(archives.Zip)
	if zip && f.Size == 0 { // its index is at its end
		spool, err := os.CreateTemp("", "kubevitals-zip-")
		if err != nil {
			return fmt.Errorf("a zip in a pipe or an archive needs a temporary file: %w", err)
		}
		defer os.Remove(spool.Name())
		defer spool.Close()
		if n, err := io.Copy(spool, io.LimitReader(f.Content, maxSpooled+1)); err != nil {
			return err
		} else if n > maxSpooled {
			return Over(f.Name, "1 GiB for a zip in a pipe or an archive", unpackIt)
		}
		f.Content = spool
	}
	var stop error
	read := 0
	err := format.Extract(context.Background(), f.Content, func(_ context.Context, info archives.FileInfo) error {
		if !info.Mode().IsRegular() {
			return nil
		}
		read++
		inner := path.Clean(strings.ReplaceAll(info.NameInArchive, `\`, "/"))
		member := File{Name: inner, Inner: inner}
		if f.Inner != "" {
			member.Name = f.Name + "/" + inner
		}
		content, err := info.Open()
		if err == nil {
			defer content.Close()
			// A tar's members were counted as it was decompressed, but for the holes of sparse ones.
			member.Content = m.member(member.Name, content)
			err = w.open(member, m, layers+1)
		}
		stop = w.tolerate(member.Name, err)
		return stop
	})
	switch {
	case stop != nil:
		return stop
	case err != nil && !errors.Is(err, ErrLimit):
		w.Damaged(f.Name, fmt.Errorf("the archive is cut off or damaged after %d of its files: %w", read, err))
		return nil
	}
	return err
}

func (w *Walker) tolerate(name string, err error) error {
	if err != nil && !errors.Is(err, ErrLimit) {
		w.Damaged(name, err)
		return nil
	}
	return err
}
