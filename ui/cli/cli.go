// Package cli is the commands and their flags.
//
// Results go to standard output, progress and errors to standard error. The
// exit status is 0 for all well or done, 1 for findings or a fix that was
// refused or not verified, and 2 for "could not tell".
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"

	"kubevitals/ui"
	"kubevitals/ui/session"
	"kubevitals/ui/settings"
	"kubevitals/watch/words"
)

// An exit is a status whose reason has already been printed.
type exit int

func (e exit) Error() string { return "exit status " + strconv.Itoa(int(e)) }

const (
	exitFound      exit = 1
	exitCannotTell exit = 2
)

// An app is one run of the program.
type app struct {
	session.Options
	ctx            context.Context
	stdout, stderr io.Writer
	// quiet leaves out progress.
	quiet bool
}

var setUp = sync.OnceFunc(func() {
	klog.SetLogger(logr.Discard()) // client-go would write over the screen
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40) // on a master, memory is dearer than a little processor time
	}
})

// Run runs the program, given its arguments with its own name first, and returns the exit status.
// The end of ctx is like an interrupt to a command.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	setUp()
	a := &app{
		ctx: ctx, stdout: stdout, stderr: stderr,
		Options: session.Options{Flags: genericclioptions.NewConfigFlags(false), Stdin: stdin},
	}
	root := a.root(args[0])
	root.SetArgs(args[1:])
	err := root.Execute()
	if status, ok := errors.AsType[exit](err); ok {
		return int(status)
	}
	if err == nil {
		return 0
	}
	a.quiet = false
	for text := range strings.Lines(err.Error()) {
		a.progress("kubevitals: " + text)
	}
	return int(exitCannotTell)
}

func (a *app) progress(text string) {
	text = strings.TrimSpace(words.Clean(text))
	if text != "" && !a.quiet {
		fmt.Fprintln(a.stderr, text)
	}
}

func (a *app) root(program string) *cobra.Command {
	var noHistory bool
	root := &cobra.Command{
		Use:   "kubevitals [node/NAME | daemonset/NAME | FILE]",
		Short: "Say what is wrong with nodes and DaemonSets, why, and fix it",
		Long: "A live dashboard of node readiness, heartbeat lag, DaemonSet churn and selector mismatches.\n" +
			"It says what is wrong and why, with evidence, and previews each fix before one key applies it.",
		Example: `  kubevitals                          # the dashboard, on the current context
  kubevitals --demo                   # the same with no cluster
  kubevitals --context prod --readonly
  kubevitals must-gather.tar.gz       # or a recording, a log, or pasted output of kubectl`,
		Args: cobra.MaximumNArgs(1), SilenceUsage: true, SilenceErrors: true, Version: version(),
		ValidArgsFunction: a.completeObjects,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			switch {
			case a.Demo && a.From != "":
				return errors.New("--demo and --from are two sources; give one")
			case a.Grace < 0:
				return errors.New("--grace must be positive, as in --grace 40s")
			}
			a.Settings, err = settings.Load()
			return err
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && a.From == "" && !a.Demo && namesFile(args[0]) {
				return a.openFile(cmd, args[0])
			}
			return a.dashboard(cmd, args, noHistory)
		},
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.Flags().BoolVar(&noHistory, "no-history", false, "keep no history on disk")
	flags := root.PersistentFlags()
	flags.BoolVar(&a.Demo, "demo", false, "use a cluster in memory, with simulated incidents")
	flags.StringVar(&a.From, "from", "",
		"read a recording, kubectl's output or a support bundle: a file, a folder, an archive, or - for standard input")
	flags.BoolVar(&a.ReadOnly, "readonly", false, "refuse every write to the cluster")
	flags.DurationVar(&a.Grace, "grace", 0, "the node grace period, if the cluster does not show it")
	a.addKubectlFlags(root)
	root.SetFlagErrorFunc(suggestFlag)
	root.AddCommand(a.check(), a.nodes(), a.daemonSets(), a.why(), a.canDrain(), a.fix(), a.undo(), a.logs(), a.record(),
		a.rules(), a.version(), a.manual())
	a.addCompletions(root)

	if strings.HasPrefix(filepath.Base(program), "kubectl-vitals") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl vitals"}
		for _, cmd := range append(root.Commands(), root) {
			cmd.Example = strings.ReplaceAll(cmd.Example, "kubevitals", "kubectl vitals")
		}
	}
	return root
}

func (a *app) dashboard(cmd *cobra.Command, args []string, noHistory bool) (err error) {
	o := ui.Options{Options: a.Options, Namespace: *a.Flags.Namespace}
	if len(args) == 1 {
		if !strings.Contains(args[0], "/") {
			var names []string
			for _, c := range cmd.Commands() {
				names = append(names, c.Name())
			}
			return fmt.Errorf("no command %q%s, and no such file; see %s --help", args[0], words.Suggest(args[0], names),
				cmd.CommandPath())
		}
		if o.Object, err = a.object(args[0]); err != nil {
			return err
		}
	}
	if !isTerminal(a.stdout) || a.From != "-" && !isTerminal(a.Stdin) {
		return errors.New("the dashboard needs a terminal; over ssh pass -t, and in scripts use kubevitals check")
	}
	if !noHistory {
		o.HistoryDir = settings.StateDir("history")
	}
	return ui.Run(o)
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
