package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"kubevitals/diagnose"
	"kubevitals/diagnose/rule"
	"kubevitals/ui/report"
	"kubevitals/watch/words"
)

// release is set by the linker in a release.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" && info.Main.Version != "(devel)" {
		return cmp.Or(info.Main.Version, "devel")
	}
	return cmp.Or(release, "devel")
}

// needsNothing keeps a mistake in the settings from getting in the way.
func needsNothing(*cobra.Command, []string) error { return nil }

func (a *app) version() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Example: "  kubevitals version", Args: takes(0, 0),
		PersistentPreRunE: needsNothing,
		Run:               func(*cobra.Command, []string) { fmt.Fprintln(a.stdout, "kubevitals", version()) },
	}
}

func (a *app) rules() *cobra.Command {
	format := "text"
	var names []string
	for _, r := range diagnose.Rules() {
		names = append(names, r.Name)
	}
	cmd := &cobra.Command{
		Use: "rules [RULE]", Short: "What each rule means, and what to do", Args: takes(0, 1), ValidArgs: names,
		PersistentPreRunE: needsNothing,
		Example:           "  kubevitals rules\n  kubevitals rules selector-conflict",
		RunE: func(_ *cobra.Command, args []string) error {
			rules := slices.DeleteFunc(slices.Clone(diagnose.Rules()), func(r *rule.Rule) bool {
				return len(args) == 1 && r.Name != args[0]
			})
			if len(rules) == 0 {
				return fmt.Errorf("no rule %q%s; kubevitals rules lists them", args[0], words.Suggest(args[0], names))
			}
			return report.WriteRules(a.stdout, rules, format)
		},
	}
	choice(cmd, &format, "output", "o", "the format", report.Formats()...)
	return cmd
}

// manual serves the release build.
func (a *app) manual() *cobra.Command {
	return &cobra.Command{
		Use: "man DIRECTORY", Short: "Write the man pages", Example: "  kubevitals man /usr/local/share/man/man1",
		Hidden: true, Args: takes(1, 1), PersistentPreRunE: needsNothing,
		RunE: func(cmd *cobra.Command, args []string) error {
			cmd.Root().DisableAutoGenTag = true
			return doc.GenManTree(cmd.Root(),
				&doc.GenManHeader{Section: "1", Source: "kubevitals " + version(), Manual: "kubevitals"}, args[0])
		},
	}
}
