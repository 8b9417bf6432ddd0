package settings

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"kubevitals/diagnose"
	"kubevitals/ui/roster"
	"kubevitals/watch/userfile"
	"kubevitals/watch/words"
)

const (
	// latestVersion is the newest format of the file that this program reads.
	latestVersion = 1
	// pathVariable names a settings file in place of the usual one.
	pathVariable = "KUBEVITALS_SETTINGS"
)

// filePath is where the file is looked for. It is empty if the user has no home.
func filePath() string {
	return cmp.Or(os.Getenv(pathVariable), xdgPath("XDG_CONFIG_HOME", ".config", "settings.yaml"))
}

// Summary says where the settings are, and what they are for.
func Summary() string {
	return "The settings are in ~/.config/kubevitals/settings.yaml, or the file in " + pathVariable + ". " +
		"They mark contexts as production or read-only, mute findings, say how to reach nodes, and choose columns, " +
		"as in columns: [type, spot, label:team]. " +
		"New trouble rings the terminal's bell, and a notifyCommand there can tell a chat or a pager."
}

// MessagesDir is the directory for the user's own files of known messages. It is empty if the user has no home.
func MessagesDir() string { return xdgPath("XDG_CONFIG_HOME", ".config", "messages") }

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
	text, err := userfile.ReadYAML(path)
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if absent && os.Getenv(pathVariable) == "" {
		return &Settings{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w", err)
	}
	s, err := decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; correct the file", path, err)
	}
	return s, nil
}

func decode(text userfile.YAML) (*Settings, error) {
	s := &Settings{}
	if err := text.Decode(s, latestVersion); err != nil {
		return nil, err
	}
	return s, s.validate(text)
}

// validate checks that each entry has its pattern, and that each mute matches a rule.
// The text gives errors their lines.
func (s *Settings) validate(text userfile.YAML) error {
	for i, c := range s.Contexts {
		if c.Match.re == nil {
			return fmt.Errorf("line %d: this context entry has no match", text.Line("contexts", i, "match"))
		}
		if c.Prometheus == nil {
			continue
		}
		if err := c.Prometheus.Check(); err != nil {
			return fmt.Errorf("line %d: prometheus: %w", text.Line("contexts", i, "prometheus"), err)
		}
	}
	for i, key := range s.Columns {
		if err := roster.CheckNodeColumn(key); err != nil {
			return fmt.Errorf("line %d: %w", text.Line("columns", i, ""), err)
		}
	}
	var rules []string
	for _, r := range diagnose.Rules() {
		rules = append(rules, r.Name)
	}
	for i, m := range s.Mute {
		if m.Rule.re == nil {
			return fmt.Errorf("line %d: this mute entry has no rule", text.Line("mute", i, "rule"))
		}
		if !slices.ContainsFunc(rules, m.Rule.matches) {
			return fmt.Errorf("line %d: no rule matches %q%s", m.Rule.line, m.Rule.text, words.Suggest(m.Rule.text, rules))
		}
	}
	return nil
}
