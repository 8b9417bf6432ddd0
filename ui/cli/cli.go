// Package cli is the commands and their flags. Run is the whole program, and each command is a method of app.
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
	"github.com/mitchellh/go-wordwrap"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"

	"kubevitals/ui"
	"kubevitals/ui/session"
	"kubevitals/ui/settings"
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

// An exitStatus is an error that only sets the exit status. Its reason has already been printed.
type exitStatus int

func (e exitStatus) Error() string { return "exit status " + strconv.Itoa(int(e)) }

const (
	// exitFindings is also for a fix that was refused or not verified.
	exitFindings   exitStatus = 1
	exitCannotTell exitStatus = 2
)

// An app is one run of the program.
type app struct {
	session.Options
	ctx            context.Context
	stdout, stderr io.Writer
	// quiet leaves out progress.
	quiet bool
}

// helpWidth is that of the long texts of the help.
const helpWidth = 105

// silenceClientGo keeps client-go from writing over the screen.
var silenceClientGo = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// keepMemoryLow is for the commands that go on for hours. On a master, memory is dearer than a little processor time.
func keepMemoryLow() {
	const gcPercent = 30
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
}

// Run runs the program, given its arguments with its own name first, and returns the exit status.
// The end of ctx is like an interrupt to a command.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	silenceClientGo()
	const usePersistentConfig = false // The flags do not cache the kubeconfig.
	a := &app{
		ctx: ctx, stdout: stdout, stderr: stderr,
		Options: session.Options{Flags: genericclioptions.NewConfigFlags(usePersistentConfig), Stdin: stdin},
	}
	root := a.rootCommand(args[0])
	root.SetArgs(args[1:])
	err := root.Execute()
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err == nil {
		return 0
	}
	a.quiet = false // An error is printed even with --quiet.
	for text := range strings.Lines(err.Error()) {
		a.progress("kubevitals: " + text)
	}
	return int(exitCannotTell)
}

// progress writes a line to standard error, unless the text is empty or --quiet was given.
func (a *app) progress(text string) {
	text = strings.TrimSpace(words.Clean(text))
	if text != "" && !a.quiet {
		fmt.Fprintln(a.stderr, text)
	}
}

// rootCommand is the dashboard, with the flags and the commands below it. program is the name that we were run by.
func (a *app) rootCommand(program string) *cobra.Command {
	var dashboard dashboardFlags
	root := &cobra.Command{
		Use:   "kubevitals [node/NAME | daemonset/NAME | FILE]",
		Short: "Say what is wrong with nodes and DaemonSets, why, and fix it",
		Long: "A live dashboard of node readiness, heartbeat lag, DaemonSet churn and selector mismatches.\n" +
			"It says what is wrong and why, with evidence, and previews each fix before one key applies it.\n\n" +
			wordwrap.WrapString(settings.Summary(), helpWidth),
		Example: `  kubevitals                          # the dashboard, on the current context
  kubevitals --demo                   # the same with no cluster
  kubevitals --context prod --readonly
  kubevitals must-gather.tar.gz       # or a recording, a log, or pasted output of kubectl`,
		Args: cobra.MaximumNArgs(1), SilenceUsage: true, SilenceErrors: true, Version: version(),
		ValidArgsFunction: a.completeObjects,
		PersistentPreRunE: a.checkFlagsAndLoadSettings,
		RunE: func(cmd *cobra.Command, args []string) error {
			hasSource := a.From != "" || a.Demo
			if len(args) == 1 && !hasSource && namesFile(args[0]) {
				return a.openFile(cmd, args[0], dashboard)
			}
			return a.runDashboard(cmd, args, dashboard)
		},
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.Flags().BoolVar(&dashboard.noHistory, "no-history", false, "keep no history on disk")
	dashboard.addTo(root)
	flags := root.PersistentFlags()
	flags.BoolVar(&a.Demo, "demo", false, "use a cluster in memory, with simulated incidents")
	flags.StringVar(&a.From, "from", "",
		"read a recording, kubectl's output or a support bundle: a file, a folder, an archive, or - for standard input")
	flags.BoolVar(&a.ReadOnly, "readonly", false, "refuse every write to the cluster")
	flags.DurationVar(&a.Grace, "grace", 0, "the node grace period, if the cluster does not show it")
	a.addKubectlFlags(root)
	root.SetFlagErrorFunc(suggestFlag)
	root.AddCommand(
		a.checkCommand(), a.nodesCommand(), a.daemonSetsCommand(), a.whyCommand(), a.canDrainCommand(),
		a.canApplyCommand(), a.fixCommand(), a.undoCommand(), a.logsCommand(), a.examineCommand(), a.shellCommand(),
		a.recordCommand(), a.mcpCommand(), a.rulesCommand(), a.versionCommand(), a.manCommand(),
	)
	a.addCompletions(root)

	if strings.HasPrefix(filepath.Base(program), "kubectl-vitals") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl vitals"}
		for _, cmd := range append(root.Commands(), root) {
			cmd.Example = strings.ReplaceAll(cmd.Example, "kubevitals", "kubectl vitals")
		}
	}
	return root
}

func (a *app) checkFlagsAndLoadSettings(*cobra.Command, []string) error {
	if a.Demo && a.From != "" {
		return errors.New("--demo and --from are two sources; give one")
	}
	if a.Grace < 0 {
		return errors.New("--grace must be positive, as in --grace 40s")
	}
	var err error
	a.Settings, err = settings.Load()
	if err != nil {
		return err
	}
	messages, err := catalog.Load(settings.MessagesDir())
	if err != nil {
		return err
	}
	catalog.Use(messages)
	return nil
}

// unknownCommand is the error for an argument that is no command, no file and no object.
func unknownCommand(root *cobra.Command, arg string) error {
	var names []string
	for _, cmd := range root.Commands() {
		names = append(names, cmd.Name())
	}
	return fmt.Errorf("no command %q%s, and no such file; see %s --help",
		arg, words.Suggest(arg, names), root.CommandPath())
}

// dashboardFlags holds the flags that only the dashboard has.
type dashboardFlags struct {
	columnFlags
	noHistory bool
}

// runDashboard runs the dashboard. args may name an object whose page is opened at once.
func (a *app) runDashboard(cmd *cobra.Command, args []string, flags dashboardFlags) error {
	keepMemoryLow()
	columns, err := flags.chosen(a.Settings)
	if err != nil {
		return err
	}
	o := ui.Options{Options: a.Options, Namespace: *a.Flags.Namespace, Columns: columns}
	if len(args) == 1 {
		if !strings.Contains(args[0], "/") {
			return unknownCommand(cmd, args[0])
		}
		object, err := a.parseObject(args[0])
		if err != nil {
			return err
		}
		o.Object = object
	}
	if !a.hasTerminal() {
		return errors.New("the dashboard needs a terminal; over ssh pass -t, and in scripts use kubevitals check")
	}
	if !flags.noHistory {
		o.HistoryDir = settings.StateDir("history")
	}
	return ui.Run(o)
}

// hasTerminal reports whether the dashboard can run. If standard input is the source, keys come from /dev/tty.
func (a *app) hasTerminal() bool {
	hasKeyboard := a.From == "-" || isTerminal(a.Stdin)
	return isTerminal(a.stdout) && hasKeyboard
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
