// Package settings reads the user's settings file, and finds the directories
// in which kubevitals keeps things.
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
	"kubevitals/diagnose/finding"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/words"
)

const (
	version = 1
	maxSize = 1 << 20
)

// Settings is the content of the file. The zero value is the default.
type Settings struct {
	Version  int       `yaml:"version"`
	Contexts []context `yaml:"contexts"`
	Mute     []mute    `yaml:"mute"`
	Bell     *bool     `yaml:"bell"`
}

type context struct {
	Match         pattern `yaml:"match"`
	ReadOnly      bool    `yaml:"readonly"`
	Production    bool    `yaml:"production"`
	LogCommand    command `yaml:"logCommand"`
	NotifyCommand program `yaml:"notifyCommand"`
}

// A program is one with its arguments, which are passed as they are.
type program []string

func (p *program) UnmarshalYAML(n *yaml.Node) error {
	if n.Decode((*[]string)(p)) != nil || len(*p) == 0 || (*p)[0] == "" {
		return fmt.Errorf("line %d: want a list of a program and its arguments, such as [/usr/local/bin/page, oncall]",
			n.Line)
	}
	return nil
}

type mute struct {
	Rule    pattern `yaml:"rule"`
	Object  pattern `yaml:"object"`
	Context pattern `yaml:"context"`
}

type command nodelog.RemoteCommand

func (c *command) UnmarshalYAML(n *yaml.Node) error {
	var template nodelog.RemoteCommand
	if n.Decode(&template) != nil {
		return fmt.Errorf(`line %d: want a list with each placeholder in quotes, such as [ssh, "core@{node}", "{command}"]`,
			n.Line)
	}
	if err := template.Check(); err != nil {
		return fmt.Errorf("line %d: logCommand: %w", n.Line, err)
	}
	*c = command(template)
	return nil
}

// A pattern is text in which * stands for anything, slashes too. An absent one matches all.
type pattern struct {
	re   *regexp.Regexp
	text string
	line int
}

func (p *pattern) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.ScalarNode || n.Value == "" {
		return fmt.Errorf(`line %d: want a pattern such as "prod-*"`, n.Line)
	}
	*p = pattern{Glob(n.Value), n.Value, n.Line}
	return nil
}

func (p pattern) matches(s string) bool { return p.re == nil || p.re.MatchString(s) }

// Glob compiles a pattern.
func Glob(text string) *regexp.Regexp {
	return regexp.MustCompile("^" +
		strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(text, "?"))) + "$")
}

// Path is where the file is looked for. It is empty without a home.
func Path() string {
	return cmp.Or(os.Getenv("KUBEVITALS_SETTINGS"), under("XDG_CONFIG_HOME", ".config", "settings.yaml"))
}

// StateDir is the directory for the journal or the history. It is empty without a home.
func StateDir(name string) string { return under("XDG_STATE_HOME", ".local/state", name) }

func under(variable, inHome, name string) string {
	dir := os.Getenv(variable)
	if home, err := os.UserHomeDir(); dir == "" && err == nil {
		dir = filepath.Join(home, inHome)
	}
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, "kubevitals", name)
}

// Load reads the file. A mistake is an error, since it may be what marks production.
func Load() (*Settings, error) {
	path := Path()
	f, err := os.Open(path)
	if absent := errors.Is(err, fs.ErrNotExist) ||
		errors.Is(err, syscall.ENOTDIR); absent && os.Getenv("KUBEVITALS_SETTINGS") == "" {
		return &Settings{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if err == nil && len(data) > maxSize {
		err = fmt.Errorf("it is over the limit of %s", words.Bytes(maxSize))
	}
	s := &Settings{}
	if err == nil {
		err = s.parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %s; correct the file", path, plainly(err))
	}
	return s, nil
}

var fence = regexp.MustCompile("(?m)^```.*")

func (s *Settings) parse(data []byte) error {
	if utf8.Valid(data) { // as a web page leaves them
		data = []byte(words.Straighten(fence.ReplaceAllString(string(data), "")))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(s); s.Version > version {
		return fmt.Errorf("version %d is from a later kubevitals", s.Version)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var second yaml.Node
	if decoder.Decode(&second) == nil && second.Content[0].Tag != "!!null" {
		return fmt.Errorf("line %d: a second document would be ignored", second.Line)
	}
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

func entryLine(data []byte, list string, i int) int {
	var top map[string]yaml.Node
	if yaml.Unmarshal(data, &top) != nil || i >= len(top[list].Content) {
		return top[list].Line
	}
	return top[list].Content[i].Line
}

var unknownField = regexp.MustCompile(`field (\S+) not found in type \S+`)

// plainly takes Go's names out of the YAML library's messages.
func plainly(err error) string {
	text := unknownField.ReplaceAllStringFunc(err.Error(), func(m string) string {
		key := unknownField.FindStringSubmatch(m)[1]
		return "unknown setting " + key +
			words.Suggest(key, []string{
				"version", "contexts", "mute", "match", "readonly", "production", "logCommand", "rule", "object", "context",
				"notifyCommand", "bell",
			})
	})
	if strings.HasPrefix(text, "yaml: ") && !strings.Contains(text, "line ") { // the library leaves the first line unnamed
		text = "line 1: " + text
	}
	return strings.NewReplacer("yaml: unmarshal errors:\n  ", "", "yaml: ", "", "\n ", ";", "[]settings.context", "a list",
		"[]settings.mute", "a list", "settings.", "").Replace(text)
}

// Safeguards says how the settings mark a context, which may go by several names.
func (s *Settings) Safeguards(names ...string) (readOnly, production bool) {
	for _, c := range s.Contexts {
		if slices.ContainsFunc(names, c.Match.matches) {
			readOnly, production = readOnly || c.ReadOnly, production || c.Production
		}
	}
	return readOnly, production
}

// LogCommand is that of the first entry for the context that has one, or else ssh.
func (s *Settings) LogCommand(context string) nodelog.RemoteCommand {
	for _, c := range s.Contexts {
		if c.LogCommand != nil && c.Match.matches(context) {
			return nodelog.RemoteCommand(c.LogCommand)
		}
	}
	return nodelog.SSH
}

// NotifyCommand is that of the first entry for the context that has one, or nil.
func (s *Settings) NotifyCommand(context string) []string {
	for _, c := range s.Contexts {
		if c.NotifyCommand != nil && c.Match.matches(context) {
			return c.NotifyCommand
		}
	}
	return nil
}

// BellOff reports whether the bell and the terminal's notification are turned off.
func (s *Settings) BellOff() bool { return s.Bell != nil && !*s.Bell }

// Mutes reports whether the settings mute the finding in that context.
func (s *Settings) Mutes(context string, f *finding.Finding) bool {
	return slices.ContainsFunc(s.Mute, func(m mute) bool {
		return m.Rule.matches(f.Rule) && m.Object.matches(f.Object.String()) && m.Context.matches(context)
	})
}
