package proposal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"kubevitals/watch/unpack"
	"kubevitals/watch/words"
)

// maxBytes bounds all the manifests together. The largest charts give a few megabytes.
const maxBytes = 64 << 20

// Sources says which manifests to read, as kubectl's flags do.
type Sources struct {
	// Paths are files or folders, or "-" for Stdin.
	Paths     []string
	Recursive bool
	Stdin     io.Reader
	// Namespace is for the objects that name none.
	Namespace string
}

// Read reads the manifests. The error for one that cannot be read begins with its file and line.
func Read(from Sources) (*Proposal, error) {
	r := &reader{Sources: from, proposal: &Proposal{PassedOver: map[string]int{}}}
	for _, path := range from.Paths {
		if err := r.readPath(path); err != nil {
			return nil, err
		}
	}
	if len(r.proposal.Objects)+len(r.proposal.PassedOver) == 0 {
		return nil, fmt.Errorf("%s has no object; -f takes YAML or JSON, and -R reads the folders within a folder",
			words.List(r.names(), 3))
	}
	return r.proposal, nil
}

type reader struct {
	Sources
	proposal *Proposal
	// bytes counts all that has been read, and file names what is being read.
	bytes int
	file  string
}

const stdinName = "standard input"

func (r *reader) names() []string {
	names := slices.Clone(r.Paths)
	if i := slices.Index(names, "-"); i >= 0 {
		names[i] = stdinName
	}
	return names
}

func (r *reader) readPath(root string) error {
	if root == "-" {
		return r.readStream(stdinName, r.Stdin)
	}
	info, err := os.Stat(root)
	if err != nil {
		return fmt.Errorf("%w; -f takes a file, a folder, or - for standard input", err)
	}
	if !info.IsDir() {
		return r.readFile(root)
	}
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", root, err)
		case entry.IsDir() && path != "." && !r.Recursive:
			return fs.SkipDir
		case entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)):
			return nil
		}
		return r.readFile(filepath.Join(root, path))
	})
}

func (r *reader) readFile(path string) error {
	switch strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) {
	case "kustomization":
		return fmt.Errorf("%s is for kustomize; run: kubectl kustomize %s | kubevitals can-apply -f -",
			path, words.Command(filepath.Dir(path)))
	case "Chart":
		return fmt.Errorf("%s is of a chart; run: helm template %s | kubevitals can-apply -f -",
			path, words.Command(filepath.Dir(path)))
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return r.readStream(path, file)
}

// codeFence matches the lines that a chat or a ticket puts around pasted code.
var codeFence = regexp.MustCompile("(?m)^```\\w*$")

// nextJSON matches the start of a JSON object that follows another, as jq prints them. YAML needs a marker there.
var nextJSON = regexp.MustCompile(`(}\s*\n){`)

func (r *reader) readStream(name string, stream io.Reader) error {
	r.file = name
	in, err := unpack.Text(stream)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	text, err := io.ReadAll(io.LimitReader(unpack.Lines(in), int64(maxBytes-r.bytes)+1))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r.bytes += len(text)
	if r.bytes > maxBytes {
		return fmt.Errorf("%s: the manifests are over the limit of %s; give only those that are about to be applied",
			name, words.Bytes(maxBytes))
	}
	text = codeFence.ReplaceAll(text, []byte("---"))
	text = nextJSON.ReplaceAll(text, []byte("$1--- {"))
	documents := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		err := documents.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = r.addDocument(document.Content[0])
		} else {
			err = r.syntaxError(err)
		}
		if err != nil {
			return withHint(err, text)
		}
	}
}

// syntaxPlace finds the line in the YAML library's errors. It leaves the first line out.
var syntaxPlace = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func (r *reader) syntaxError(err error) error {
	line := "1"
	if found := syntaxPlace.FindStringSubmatch(err.Error()); found != nil && found[1] != "" {
		line = found[1]
	}
	return fmt.Errorf("%s:%s: this is not valid YAML: %s", r.file, line, syntaxPlace.ReplaceAllString(err.Error(), ""))
}

// unrendered matches what only a chart's template has.
var unrendered = regexp.MustCompile(`{{-? *(\.Values|\.Release|include |template |if )`)

// withHint adds the next step to the error.
func withHint(err error, text []byte) error {
	if unrendered.Match(text) {
		return fmt.Errorf("%w; it seems to be a chart's template, so give the output of helm template", err)
	}
	return fmt.Errorf("%w; mend that, and try again", err)
}
