package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kubevitals/watch/words"
)

// addKubectlFlags adds them all, and keeps the rare ones out of the help.
func (a *app) addKubectlFlags(root *cobra.Command) {
	kubectl := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	a.Flags.AddFlags(kubectl)
	common := map[string]string{
		"kubeconfig": "the kubeconfig file", "context": "the kubeconfig context", "as": "the user to impersonate",
		"namespace": "only this namespace's DaemonSets and pods (default all)",
	}
	kubectl.VisitAll(func(f *pflag.Flag) { f.Hidden, f.Usage = common[f.Name] == "", cmp.Or(common[f.Name], f.Usage) })
	kubectl.BoolP("all-namespaces", "A", true, "the default")
	kubectl.Lookup("all-namespaces").Hidden = true
	root.PersistentFlags().AddFlagSet(kubectl)
	root.SetUsageTemplate(root.UsageTemplate() +
		"kubectl's other connection flags (--server, --token, --user, ...) work too.\n")
}

func suggestFlag(cmd *cobra.Command, err error) error {
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	typed, _ := strings.CutPrefix(err.Error(), "unknown flag: ")
	return fmt.Errorf("%w%s; see %s --help", err, words.Suggest(typed, names), cmd.CommandPath())
}

// choice adds a flag that takes one of a few words.
func choice(cmd *cobra.Command, value *string, name, short, usage string, allowed ...string) {
	cmd.Flags().VarP(&oneOf{value, allowed}, name, short, usage+": "+strings.Join(allowed, ", "))
	// The flag exists.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

type oneOf struct {
	value   *string
	allowed []string
}

func (o *oneOf) String() string { return *o.value }

func (o *oneOf) Type() string { return "word" }

func (o *oneOf) Set(word string) error {
	if !slices.Contains(o.allowed, word) {
		return fmt.Errorf("use %s%s", strings.Join(o.allowed, ", "), words.Suggest(word, o.allowed))
	}
	*o.value = word
	return nil
}

// takes checks the number of arguments, and says what was wanted.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s; see %s --help", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// forFlag adds --for, which cannot be negative.
func forFlag(cmd *cobra.Command, value *time.Duration, fallback time.Duration, usage string) {
	cmd.Flags().DurationVar(value, "for", fallback, usage)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *value < 0 {
			return errors.New("--for cannot be negative; try --for 15s")
		}
		return nil
	}
}
