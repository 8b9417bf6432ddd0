// Package settings reads the user's settings file, and finds the directories in which kubevitals keeps things.
//
// The file has entries that match contexts by a pattern, and entries that mute findings. [Load] refuses a file with any
// mistake in it, and names the line.
package settings

import (
	"slices"

	"kubevitals/diagnose/finding"
	"kubevitals/watch/cluster/prom"
	"kubevitals/watch/nodelog"
)

// Settings is the content of the file. The zero value is the default.
type Settings struct {
	Version  int       `yaml:"version"`
	Contexts []context `yaml:"contexts"`
	Mute     []mute    `yaml:"mute"`
	Bell     *bool     `yaml:"bell"`
	// Columns are the keys of the columns of nodes to show first.
	Columns []string `yaml:"columns"`
}

// A context is an entry for the kubeconfig contexts that Match matches. The names of this type and of mute show in the
// errors that users read.
type context struct {
	Match         pattern `yaml:"match"`
	ReadOnly      bool    `yaml:"readonly"`
	Production    bool    `yaml:"production"`
	LogCommand    command `yaml:"logCommand"`
	ShellCommand  command `yaml:"shellCommand"`
	NotifyCommand program `yaml:"notifyCommand"`
	DebugImage    string  `yaml:"debugImage"`

	Prometheus *prom.Setting `yaml:"prometheus"`
}

// A mute is an entry that hides the findings which match all its patterns.
type mute struct {
	Rule    pattern `yaml:"rule"`
	Object  pattern `yaml:"object"`
	Context pattern `yaml:"context"`
}

// Safeguards says whether any entry marks a context as read-only, or as production. A context may have several names.
func (s *Settings) Safeguards(names ...string) (readOnly, production bool) {
	for _, c := range s.Contexts {
		if slices.ContainsFunc(names, c.Match.matches) {
			readOnly = readOnly || c.ReadOnly
			production = production || c.Production
		}
	}
	return readOnly, production
}

// LogCommand returns the first logCommand among the entries that match the context, or nil.
func (s *Settings) LogCommand(context string) nodelog.RemoteCommand {
	for _, c := range s.Contexts {
		if c.LogCommand != nil && c.Match.matches(context) {
			return nodelog.RemoteCommand(c.LogCommand)
		}
	}
	return nil
}

// ShellCommand returns the first shellCommand among the entries that match the context. Without one, a logCommand that
// is ssh gives a shell too. The result may be nil.
func (s *Settings) ShellCommand(context string) nodelog.RemoteCommand {
	for _, c := range s.Contexts {
		if c.ShellCommand != nil && c.Match.matches(context) {
			return nodelog.RemoteCommand(c.ShellCommand)
		}
	}
	return s.LogCommand(context).ForLogin()
}

// DebugImage returns the first debugImage among the entries that match the context, or "".
func (s *Settings) DebugImage(context string) string {
	for _, c := range s.Contexts {
		if c.DebugImage != "" && c.Match.matches(context) {
			return c.DebugImage
		}
	}
	return ""
}

// Prometheus returns the first prometheus among the entries that match the context, or else the zero setting.
func (s *Settings) Prometheus(context string) prom.Setting {
	for _, c := range s.Contexts {
		if c.Prometheus != nil && c.Match.matches(context) {
			return *c.Prometheus
		}
	}
	return prom.Setting{}
}

// NotifyCommand returns the first notifyCommand among the entries that match the context, or nil.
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
