package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"kubevitals/diagnose"
	"kubevitals/ui/report"
	"kubevitals/watch/words"
)

// release is set by the linker in a release.
var release string

// version is the release, or else the module's version, or else "devel".
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return "devel"
}

// skipSettings replaces the root's PersistentPreRunE, so that a mistake in the settings does not stop a command
// that needs none.
func skipSettings(*cobra.Command, []string) error { return nil }

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  kubevitals version", Args: argCount(0, 0),
		PersistentPreRunE: skipSettings,
		Run:               func(*cobra.Command, []string) { fmt.Fprintln(a.stdout, "kubevitals", version()) },
	}
}

func (a *app) rulesCommand() *cobra.Command {
	format := "text"
	var names []string
	for _, r := range diagnose.Rules() {
		names = append(names, r.Name)
	}
	cmd := &cobra.Command{
		Use: "rules [RULE]", Short: "What each rule means, and what to do", Args: argCount(0, 1), ValidArgs: names,
		PersistentPreRunE: skipSettings,
		Example:           "  kubevitals rules\n  kubevitals rules selector-conflict",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return report.WriteRules(a.stdout, diagnose.Rules(), format)
			}
			i := slices.Index(names, args[0])
			if i < 0 {
				return fmt.Errorf("no rule %q%s; kubevitals rules lists them", args[0], words.Suggest(args[0], names))
			}
			return report.WriteRules(a.stdout, diagnose.Rules()[i:i+1], format)
		},
	}
	addChoiceFlag(cmd, &format, "output", "o", "the format", report.Formats()...)
	return cmd
}

// manCommand writes the man pages, for the release build.
func (a *app) manCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man DIRECTORY", Short: "Write the man pages", Example: "  kubevitals man /usr/local/share/man/man1",
		Hidden: true, Args: argCount(1, 1), PersistentPreRunE: skipSettings,
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(),
				&doc.GenManHeader{Section: "1", Source: "kubevitals " + version(), Manual: "kubevitals"}, args[0])
		},
	}
}
