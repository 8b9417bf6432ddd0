package dump

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"kubevitals/watch/unpack"
)

// bomb is a small archive with a member of 200 MB.
func bomb() string {
	var out bytes.Buffer
	z, _ := zstd.NewWriter(&out)
	archive := tar.NewWriter(z)
	piece := bytes.Repeat([]byte("a\n"), 500_000)
	_ = archive.WriteHeader(&tar.Header{Name: "nodes.yaml", Size: 200 * int64(len(piece))})
	for range 200 {
		_, _ = archive.Write(piece)
	}
	_ = errors.Join(archive.Close(), z.Close())
	return out.String()
}

// hostile holds each input with the words of the limit that it is over.
func hostile() map[string][2]string {
	const node = "kind: Node\nmetadata:\n  name: a\n"
	indented := node + "spec:\n"
	laughs := node + "a0: &a0 {}\n"
	layered := nodeA
	for i := range 300 {
		indented += strings.Repeat(" ", i+1) + "a:\n"
	}
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	for range 9 {
		layered = zipped(layered)
	}
	return map[string][2]string{
		"an anchor used often": {
			node + "x: &a " + strings.Repeat("x", 500_000) + "\nspec: [" + strings.Repeat("*a,", 10_000) + "]\n", "8 MiB",
		},
		"merges that double":     {laughs, "8 MiB"},
		"an anchor in itself":    {node + "spec: &a [*a]\n", "200 levels"},
		"brackets on many lines": {`{"kind":"Node","spec":` + strings.Repeat("[\n", 8000), "200 levels"},
		"brackets in YAML":       {node + "spec: " + strings.Repeat("[", 100_000), "200 levels"},
		"deep indentation":       {indented, "200 levels"},
		"countless values":       {node + "spec: [" + strings.Repeat("a,", 400_000) + "]\n", "300000 values"},
		"one endless value":      {`{"kind":"Node","spec":"` + strings.Repeat("x", 9<<20), "8 MiB"},
		"a bomb":                 {bomb(), "100 times the packed size"},
		"a bomb inside":          {inZip("inner.tar.zst", bomb()), "100 times the packed size"},
		"endless layers":         {layered, "8 archives and compressions"},
	}
}

func TestWhatIsOverALimitIsRefusedByItsName(t *testing.T) {
	for name, c := range hostile() {
		if _, err := Read("-", strings.NewReader(c[0]), time.Time{}); !errors.Is(err, unpack.ErrLimit) ||
			!strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOneDeepFileDoesNotCostABundle(t *testing.T) {
	got := gist(tarred("deep.yaml", hostile()["deep indentation"][0], "good.json", nodeA))
	if !strings.Contains(got, "node a, deep.yaml: by line 204, the nesting is over the limit") {
		t.Errorf("got %s", got)
	}
}

func TestAFileOverTheLimitIsRefusedUnread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "huge.yaml")
	if err := errors.Join(os.WriteFile(path, []byte(toYAML(list)), 0o600), os.Truncate(path, maxFile+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path, time.Time{}); !errors.Is(err, unpack.ErrLimit) || !strings.Contains(err.Error(), "512 MiB") {
		t.Errorf("got %v", err)
	}
}

func longList(pods int) string {
	items := make([]string, pods)
	for i := range items {
		items[i] = strings.Replace(crashingPod, `"name":"p"`,
			fmt.Sprintf(`"name":"p%d","annotations":{"a":%q}`, i, strings.Repeat("x ", 1000)), 1)
	}
	return `{"apiVersion":"v1","items":[` + strings.Join(items, ",") + `],"kind":"List"}`
}

func TestALongListLosesNoItem(t *testing.T) {
	const pods = 2500 // more than is read as a paste, or decoded as one document
	for form, text := range map[string]string{
		"one line": longList(pods), "json": pretty(longList(pods)), "yaml": toYAML(longList(pods)),
	} {
		if got := gist(text); len(text) < pasteSize || strings.Count(got, "pod ") != pods || strings.Contains(got, "dump:") {
			t.Errorf("%s: %d bytes gave %d pods, and ...%s", form, len(text), strings.Count(got, "pod "), got[len(got)-100:])
		}
	}
}

func BenchmarkRefusal(b *testing.B) {
	for name, c := range hostile() {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = Read("-", strings.NewReader(c[0]), time.Time{})
			}
		})
	}
}
