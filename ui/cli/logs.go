package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/dump"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/unpack"
	"kubevitals/watch/words"
)

func (a *app) logsCommand() *cobra.Command {
	var flags reportFlags
	var node string
	var ssh bool
	var since, until momentFlag
	cmd := &cobra.Command{
		Use: "logs FILE... | - | --node NAME", Short: "Find what went wrong in nodes' logs",
		Long: "Read a node's journal, or the log of its kubelet, runtime or kernel, however it was saved or pasted,\n" +
			"and report what it shows. Files, folders and archives need no cluster.",
		Example: `  kubevitals logs kubelet.log.gz bug-report.txt
  ssh node-17 journalctl -u kubelet | kubevitals logs -
  kubevitals logs /var/log/journal
  kubevitals logs --node node-17 --ssh
  kubevitals logs --node node-17 --since 03:00 --until 03:20`,
		RunE: func(cmd *cobra.Command, files []string) error {
			hasNode := node != ""
			hasFiles := len(files) > 0
			switch {
			case hasNode == hasFiles:
				return fmt.Errorf("give files, - for standard input, or --node; see %s --help", cmd.CommandPath())
			case hasNode:
				if since == "" && until == "" { // A span of the past is joined with all that the cluster remembers.
					a.Need = needOfLog(node)
				}
				return a.withCluster(func(ctx context.Context, s *session.Session) error {
					span, err := spanOfLog(since, until, s.Latest().Now)
					if err != nil {
						return err
					}
					return a.reportNodeLog(ctx, s, nodeLogRequest{node, span, ssh}, flags)
				})
			case ssh || since != "" || until != "":
				return errors.New("--ssh, --since and --until need --node")
			case len(files) == 1 && mayHoldAnything(files[0]):
				return a.reportAnyFile(files[0], flags)
			}
			return a.reportLogFiles(files, flags)
		},
	}
	cmd.Flags().StringVar(&node, "node", "", "read this node's log through the API server")
	_ = cmd.RegisterFlagCompletionFunc("node", a.completeNames(watch.Nodes, watch.Ref.String)) // The flag exists.
	cmd.Flags().BoolVar(&ssh, "ssh", false, "read it with ssh, or the logCommand of the settings, for a dead kubelet")
	cmd.Flags().Var(&since, "since", "read the node's journal from this time: 03:12 or 2026-01-02 03:12 in UTC, or 2h ago")
	cmd.Flags().Var(&until, "until", "read it up to this time; alone, it reads the 15m before")
	flags.addTo(cmd)
	return cmd
}

// mayHoldAnything reports whether the name is standard input, or a file that is small enough to have been pasted.
func mayHoldAnything(name string) bool { return name == "-" || isFileUnder(name, dump.HandPasted) }

// isFileUnder reports whether the name is that of a regular file of less than that size.
func isFileUnder(name string, size int64) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular() && info.Size() < size
}

// reportAnyFile reads a file as the other commands read it.
func (a *app) reportAnyFile(name string, flags reportFlags) error {
	if err := a.openTape(name); err != nil {
		return err
	}
	return a.reportOnTape(flags)
}

// reportLogFiles reports on the files that can be read, and then fails if any could not.
func (a *app) reportLogFiles(files []string, flags reportFlags) error {
	reader := nodelog.Reader{Now: time.Now()}
	var errs []error
	for _, name := range files {
		errs = append(errs, a.readLogFile(&reader, name))
	}
	readErr := errors.Join(errs...)
	logs := reader.Logs()
	if len(files) == 1 && errors.Is(readErr, nodelog.ErrNoLines) && isFileUnder(files[0], math.MaxInt64) {
		return a.reportAnyFile(files[0], flags) // It may be another program's log.
	}
	if len(logs) == 0 {
		return readErr
	}
	var noNode *watch.Node
	return a.writeReport(logReport(a.logServer(files...), noNode, logs), flags, readErr)
}

// logServer stands in for the cluster in a report on files.
func (a *app) logServer(files ...string) watch.Server {
	server := watch.Server{Context: words.List(files, 3)}
	if a.Grace > 0 {
		server.Grace = watch.Grace{Period: a.Grace, Source: "--grace"}
	}
	return server
}

// readLogFile adds a file, a folder or an archive to the reader. Its error says what to try next.
func (a *app) readLogFile(reader *nodelog.Reader, name string) error {
	damage, err := dump.Logs(reader, name, a.Stdin)
	if name == "-" {
		name = "stdin"
	}
	for _, note := range damage {
		a.progress("unread: " + note)
	}
	switch {
	case errors.Is(err, nodelog.ErrNoLines):
		return fmt.Errorf("%s: %w; get one with: journalctl -u kubelet --no-pager\n"+
			"for what kubectl prints, use: kubevitals check --from FILE", name, err)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w; check the path, or for a node's log use --node", err)
	case errors.Is(err, unpack.ErrLimit): // This error already says what is too large, and what to do.
		return err
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// logReport diagnoses logs, and any exams, as of their own last line. node, if set, is the Node that goes with them.
func logReport(server watch.Server, node *watch.Node, logs []*watch.Log, exams ...*watch.Exam) *report.Report {
	from, to := timeSpan(logs)
	if len(logs) == 0 && len(exams) > 0 {
		from = exams[0].At
		to = from
	}
	server.Still = true // The rules must not expect a live watch.
	history := watch.NewHistory()
	history.Apply(watch.Observation{At: from, Server: &server}.Safe())
	if node != nil {
		history.Apply(watch.Observation{At: to, Op: watch.Listed, Node: node})
	}
	for _, log := range logs {
		history.Apply(watch.Observation{At: to, Log: log}.Safe())
	}
	for _, exam := range exams {
		history.Apply(watch.Observation{At: to, Exam: exam}.Safe())
		to = facts.Latest(to, exam.At)
	}
	d := new(diagnose.Engine).Diagnose(history.Snapshot(to))
	const muted = 0
	r := report.New(d, d.Findings, muted)
	for _, exam := range exams {
		r.Notes = append(r.Notes, d.ExamNotes(exam.Node)...)
	}
	if len(exams) == 0 {
		r.Notes = append(r.Notes, logNotes(logs)...)
	}
	return r
}

// timeSpan returns the times of the first and the last line of all the logs. If no line has a time, both are now.
func timeSpan(logs []*watch.Log) (from, to time.Time) {
	for _, log := range logs {
		isEarlier := from.IsZero() || log.From.Before(from)
		if isEarlier && !log.From.IsZero() {
			from = log.From
		}
		if log.To.After(to) {
			to = log.To
		}
	}
	if to.IsZero() {
		now := time.Now()
		return now, now
	}
	return from, to
}

// enoughLogNotes is the number of notes from which no more are added about a kubelet's verbosity.
const enoughLogNotes = 5

// logNotes says what the logs could not show.
func logNotes(logs []*watch.Log) []string {
	var notes []string
	for _, log := range logs {
		notes = append(notes, log.Limits...)
		tooQuiet := log.Requests == 0 && slices.Contains(log.Programs, "kubelet")
		if tooQuiet && len(notes) < enoughLogNotes {
			notes = append(notes,
				fmt.Sprintf("the log of %s (%s) shows no API requests, so a stalled heartbeat could not show; "+
					"--v=6 or more logs them", log.Node, words.Count(log.Lines, "line")))
		}
	}
	return notes
}
