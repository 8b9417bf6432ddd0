package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"kubevitals/diagnose"
	"kubevitals/watch/words"
)

const (
	// latestVersion is the newest format of the file that this program reads.
	latestVersion = 1
	maxFileSize   = 1 << 20
	// pathVariable names a settings file in place of the usual one.
	pathVariable = "KUBEVITALS_SETTINGS"
)

// filePath is where the file is looked for. It is empty if the user has no home.
func filePath() string {
	return cmp.Or(os.Getenv(pathVariable), xdgPath("XDG_CONFIG_HOME", ".config", "settings.yaml"))
}

// StateDir is the directory with that name for the undo log, the history or the alerts.
// It is empty if the user has no home.
func StateDir(name string) string { return xdgPath("XDG_STATE_HOME", ".local/state", name) }

// xdgPath returns kubevitals/NAME in the directory that the variable names, or else in that default below the home.
func xdgPath(variable, defaultInHome, name string) string {
	dir := os.Getenv(variable)
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		dir = filepath.Join(home, defaultInHome)
	}
	return filepath.Join(dir, "kubevitals", name)
}

// Load reads the settings file, which need not exist unless pathVariable names it.
// Any mistake in the file is an error, since the mistaken line may be the line that marks production.
func Load() (*Settings, error) {
	path := filePath()
	f, err := os.Open(path)
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if absent && os.Getenv(pathVariable) == "" {
		return &Settings{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	defer f.Close()
	s, err := read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %s; correct the file", path, plainYAMLError(err))
	}
	return s, nil
}

var markdownFence = regexp.MustCompile("(?m)^```.*")

func read(file io.Reader) (*Settings, error) {
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("it is over the limit of %s", words.Bytes(maxFileSize))
	}
	if utf8.Valid(data) { // Text that was copied from a web page may have fences and curly quotes.
		data = []byte(words.Straighten(markdownFence.ReplaceAllString(string(data), "")))
	}
	s, err := decode(data)
	if err != nil {
		return nil, err
	}
	return s, s.validate(data)
}

// decode reads exactly one YAML document, with no unknown setting in it.
func decode(data []byte) (*Settings, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	s := &Settings{}
	err := decoder.Decode(s)
	if s.Version > latestVersion { // A later version would explain any unknown setting, so it is checked first.
		return nil, fmt.Errorf("version %d is from a later kubevitals", s.Version)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var second yaml.Node
	err = decoder.Decode(&second)
	if err == nil && second.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("line %d: a second document would be ignored", second.Line)
	}
	return s, nil
}

// validate checks that each entry has its pattern, and that each mute matches a rule. data gives the errors their
// lines.
func (s *Settings) validate(data []byte) error {
	for i, c := range s.Contexts {
		if c.Match.re == nil {
			return fmt.Errorf("line %d: this context entry has no match", entryLine(data, "contexts", i))
		}
	}
	var rules []string
	for _, r := range diagnose.Rules() {
		rules = append(rules, r.Name)
	}
	for i, m := range s.Mute {
		if m.Rule.re == nil {
			return fmt.Errorf("line %d: this mute entry has no rule", entryLine(data, "mute", i))
		}
		if !slices.ContainsFunc(rules, m.Rule.matches) {
			return fmt.Errorf("line %d: no rule matches %q%s", m.Rule.line, m.Rule.text, words.Suggest(m.Rule.text, rules))
		}
	}
	return nil
}

// entryLine returns the line of entry i in the top-level list with that key, or else the line of the list.
func entryLine(data []byte, key string, i int) int {
	var top map[string]yaml.Node
	err := yaml.Unmarshal(data, &top)
	list := top[key]
	if err != nil || i >= len(list.Content) {
		return list.Line
	}
	return list.Content[i].Line
}

var (
	unknownField = regexp.MustCompile(`field (\S+) not found in type \S+`)
	knownKeys    = []string{
		"version", "contexts", "mute", "match", "readonly", "production", "logCommand", "rule", "object", "context",
		"notifyCommand", "bell",
	}
	withoutGoNames = strings.NewReplacer(
		"yaml: unmarshal errors:\n  ", "",
		"yaml: ", "",
		"\n ", ";",
		"[]settings.context", "a list",
		"[]settings.mute", "a list",
		"settings.", "",
	)
)

// plainYAMLError rewords the YAML library's message as one line, without Go's names.
func plainYAMLError(err error) string {
	text := unknownField.ReplaceAllStringFunc(err.Error(), func(match string) string {
		key := unknownField.FindStringSubmatch(match)[1]
		return "unknown setting " + key + words.Suggest(key, knownKeys)
	})
	// The library gives no line for an error on the first line.
	if strings.HasPrefix(text, "yaml: ") && !strings.Contains(text, "line ") {
		text = "line 1: " + text
	}
	return withoutGoNames.Replace(text)
}
