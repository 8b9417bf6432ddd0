package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"

	"kubevitals/ui/roster"
	"kubevitals/ui/settings"
	"kubevitals/watch/words"
)

// addKubectlFlags adds all of kubectl's connection flags, and keeps the rare ones out of the help.
func (a *app) addKubectlFlags(root *cobra.Command) {
	kubectl := pflag.NewFlagSet("kubectl", pflag.ContinueOnError)
	a.Flags.AddFlags(kubectl)
	common := map[string]string{
		"kubeconfig": "the kubeconfig file", "context": "the kubeconfig context", "as": "the user to impersonate",
		"namespace": "only this namespace's DaemonSets and pods (default all)",
	}
	kubectl.VisitAll(func(f *pflag.Flag) {
		if usage, isCommon := common[f.Name]; isCommon {
			f.Usage = usage
		} else {
			f.Hidden = true
		}
	})
	// -A is accepted as kubectl's is, and changes nothing.
	kubectl.BoolP("all-namespaces", "A", true, "the default")
	kubectl.Lookup("all-namespaces").Hidden = true
	root.PersistentFlags().AddFlagSet(kubectl)
	root.SetUsageTemplate(root.UsageTemplate() +
		"kubectl's other connection flags (--server, --token, --user, ...) work too.\n")
}

// suggestFlag adds the likeliest flag to the error for an unknown one.
func suggestFlag(cmd *cobra.Command, err error) error {
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	typed, _ := strings.CutPrefix(err.Error(), "unknown flag: ")
	return fmt.Errorf("%w%s; see %s --help", err, words.Suggest(typed, names), cmd.CommandPath())
}

// addChoiceFlag adds a flag that takes one of a few words.
func addChoiceFlag(cmd *cobra.Command, value *string, name, short, usage string, allowed ...string) {
	cmd.Flags().VarP(&choiceValue{value, allowed}, name, short, usage+": "+strings.Join(allowed, ", "))
	// Registering fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
}

// A choiceValue is the value of a flag that takes one of a few words.
type choiceValue struct {
	value   *string
	allowed []string
}

func (c *choiceValue) String() string { return *c.value }

func (c *choiceValue) Type() string { return "word" }

func (c *choiceValue) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("use %s%s", strings.Join(c.allowed, ", "), words.Suggest(word, c.allowed))
	}
	*c.value = word
	return nil
}

// refuseEmptyFlags fails if one of those flags was given with no value, as when a script's variable is not set.
// Otherwise the command would do what it does without the flag.
func refuseEmptyFlags(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		flag := cmd.Flags().Lookup(name)
		value := flag.Value.String()
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			value = strings.Join(list.GetSlice(), "")
		}
		if flag.Changed && strings.TrimSpace(value) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", name)
		}
	}
	return nil
}

// maxNamedObjects bounds the objects on one command line. It is the most nodes that Kubernetes supports.
const maxNamedObjects = 5000

// argCount checks the number of arguments, and says what was wanted.
func argCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s; see %s --help", cmd.UseLine(), cmd.CommandPath())
		}
		return nil
	}
}

// addForFlag adds --for, which cannot be negative.
func addForFlag(cmd *cobra.Command, value *time.Duration, fallback time.Duration, usage string) {
	cmd.Flags().DurationVar(value, "for", fallback, usage)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *value < 0 {
			return errors.New("--for cannot be negative; try --for 15s")
		}
		return nil
	}
}

func parseSelector(text string) (labels.Selector, error) {
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("-l takes a label selector, as in -l pool=general: %w", err)
	}
	return selector, nil
}

// columnFlags holds the flags that choose columns of nodes.
type columnFlags struct{ labels, columns []string }

func (c *columnFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringSliceVarP(&c.labels, "label-columns", "L", nil, "labels of nodes to show as columns")
	cmd.Flags().StringSliceVar(&c.columns, "columns", nil,
		"columns of nodes to show first, in place of those in the settings, as gpus,cpu-lim,type,spot")
}

// chosen returns the keys of the columns that the flags, or else the settings, choose.
func (c *columnFlags) chosen(s *settings.Settings) ([]string, error) {
	keys := slices.Clone(c.columns)
	if len(keys) == 0 {
		keys = slices.Clone(s.Columns)
	}
	for _, label := range c.labels {
		keys = append(keys, roster.LabelPrefix+label)
	}
	for _, key := range keys {
		if err := roster.CheckNodeColumn(key); err != nil {
			return nil, err
		}
	}
	return keys, nil
}
