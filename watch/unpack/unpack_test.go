package unpack

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"
)

// text is also the content of testdata/text.bz2, since the standard library cannot write bzip2.
const text = "kind: Node\n"

// compress returns what the writer that open makes writes for content.
func compress[W io.WriteCloser](open func(io.Writer) W, content string) []byte {
	var out bytes.Buffer
	w := open(&out)
	fmt.Fprint(w, content)
	_ = w.Close()
	return out.Bytes()
}

func newXZWriter(w io.Writer) *xz.Writer {
	z, _ := xz.NewWriter(w)
	return z
}

// zipOf returns a zip whose one member is text, already compressed by the method.
func zipOf(method uint16, compressed []byte) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	w, _ := archive.CreateRaw(&zip.FileHeader{
		Name: "a", Method: method, CRC32: crc32.ChecksumIEEE([]byte(text)),
		CompressedSize64: uint64(len(compressed)), UncompressedSize64: uint64(len(text)),
	})
	_, _ = w.Write(compressed)
	_ = archive.Close()
	return out.Bytes()
}

// tarOf returns a tar with the given headers, followed by one file that holds text.
func tarOf(headers ...*tar.Header) []byte {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, h := range append(headers, &tar.Header{Name: "a", Size: int64(len(text))}) {
		_ = archive.WriteHeader(h)
	}
	fmt.Fprint(archive, text)
	_ = archive.Close()
	return out.Bytes()
}

// v7Tar returns a tar whose header has no signature.
func v7Tar() []byte {
	const checksumStart, checksumEnd, signatureStart, headerSize = 148, 156, 257, 512
	archive := tarOf()
	clear(archive[signatureStart:headerSize])
	copy(archive[checksumStart:checksumEnd], "        ")
	sum := 0
	for _, b := range archive[:headerSize] {
		sum += int(b)
	}
	copy(archive[checksumStart:], fmt.Sprintf("%06o\x00", sum))
	return archive
}

// walk returns the content of each file in the input, and each report of damage.
func walk(t *testing.T, input []byte) (contents, damage []string) {
	w := Walker{
		Visit: func(f File) error {
			content, err := io.ReadAll(f.Content)
			contents = append(contents, string(content))
			return err
		},
		Damaged: func(_ string, err error) { damage = append(damage, err.Error()) },
	}
	if err := w.Stream("input", bytes.NewReader(input)); err != nil {
		t.Error(err)
	}
	return contents, damage
}

func TestEveryFormatIsRead(t *testing.T) {
	inBzip2, err := os.ReadFile("testdata/text.bz2")
	if err != nil {
		t.Fatal(err)
	}
	inXZ := compress(newXZWriter, text)
	inZstd := zstd.EncodeTo(nil, []byte(text))
	globalHeader := &tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "a"}}
	for name, input := range map[string][]byte{
		"plain":               []byte(text),
		"gzip of two members": slices.Concat(compress(gzip.NewWriter, text[:4]), compress(gzip.NewWriter, text[4:])),
		"xz":                  inXZ,
		"bzip2":               inBzip2,
		"lz4":                 compress(lz4.NewWriter, text),
		"zstd":                inZstd,
		"tar with a link":     tarOf(&tar.Header{Typeflag: tar.TypeSymlink, Name: "b", Linkname: "a"}),
		"tar from git":        tarOf(globalHeader),
		"V7 tar":              v7Tar(),
		"zip, stored":         zipOf(zip.Store, []byte(text)),
		"zip with bzip2":      zipOf(zipMethodBzip2, inBzip2),
		"zip with zstd":       zipOf(zipMethodZstd, inZstd),
		"zip with xz":         zipOf(zipMethodXZ, inXZ),
	} {
		if contents, damage := walk(t, input); !slices.Equal(contents, []string{text}) || damage != nil {
			t.Errorf("%s: got %q, and the damage %q", name, contents, damage)
		}
	}
}

func TestADamagedZipIsReported(t *testing.T) {
	for name, input := range map[string][]byte{
		"cut off":          zipOf(zip.Store, []byte(text))[:40],
		"a member, not xz": zipOf(zipMethodXZ, []byte("this is not in xz's format")),
	} {
		if _, damage := walk(t, input); len(damage) != 1 {
			t.Errorf("%s: got the damage %q", name, damage)
		}
	}
}
