package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/dump"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/unpack"
	"kubevitals/watch/words"
)

func (a *app) logs() *cobra.Command {
	var v verdict
	var node string
	var ssh bool
	cmd := &cobra.Command{
		Use: "logs FILE... | - | --node NAME", Short: "Find what went wrong in nodes' logs",
		Long: "Read a node's journal, or the log of its kubelet, runtime or kernel, however it was saved or pasted,\n" +
			"and report what it shows. Files, folders and archives need no cluster.",
		Example: `  kubevitals logs kubelet.log.gz bug-report.txt
  ssh node-17 journalctl -u kubelet | kubevitals logs -
  kubevitals logs /var/log/journal
  kubevitals logs --node node-17 --ssh`,
		RunE: func(cmd *cobra.Command, files []string) error {
			if (node == "") == (len(files) == 0) {
				return fmt.Errorf("give files, - for standard input, or --node; see %s --help", cmd.CommandPath())
			}
			if node != "" {
				return a.withCluster(func(ctx context.Context, s *session.Session) error {
					return a.nodeLog(ctx, s, node, ssh, v)
				})
			}
			if ssh {
				return errors.New("--ssh needs --node")
			}
			reader := nodelog.Reader{Now: time.Now()}
			var errs []error
			for _, name := range files {
				errs = append(errs, a.readLog(&reader, name))
			}
			return a.reportLogs(a.logServer(files...), nil, reader.Logs(), v, errors.Join(errs...))
		},
	}
	cmd.Flags().StringVar(&node, "node", "", "read this node's log through the API server")
	cmd.Flags().BoolVar(&ssh, "ssh", false, "read it with ssh, or the logCommand of the settings, for a dead kubelet")
	v.addFlags(cmd)
	return cmd
}

func (a *app) logServer(files ...string) watch.Server {
	server := watch.Server{Context: words.List(files, 3)}
	if a.Grace > 0 {
		server.Grace = watch.Grace{Period: a.Grace, Source: "--grace"}
	}
	return server
}

func (a *app) readLog(reader *nodelog.Reader, name string) error {
	damage, err := dump.Logs(reader, name, a.Stdin)
	name = words.Either(name == "-", "stdin", name)
	for _, note := range damage {
		a.progress("unread: " + note)
	}
	switch {
	case errors.Is(err, nodelog.ErrNoLines):
		return fmt.Errorf("%s: %w; get one with: journalctl -u kubelet --no-pager\n"+
			"for what kubectl prints, use: kubevitals check --from FILE", name, err)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w; check the path, or for a node's log use --node", err)
	case errors.Is(err, unpack.ErrLimit):
		return err
	case err != nil:
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func (a *app) fetchLog(ctx context.Context, s *session.Session, name string, ssh bool) (nodelog.Excerpt, error) {
	if !ssh {
		log, err := s.NodeLog(ctx, name)
		if err != nil {
			err = fmt.Errorf("%w\nadd --ssh to read it on the node, or run: %s", err, s.Latest().LogCommand(name))
		}
		return log, err
	}
	command, err := s.LogCommand(name)
	if err != nil {
		return nodelog.Excerpt{}, err
	}
	a.progress("running " + words.Command(command...))
	return s.RunLogCommand(ctx, name, command, a.Stdin, a.stderr)
}

func (a *app) nodeLog(ctx context.Context, s *session.Session, name string, ssh bool, v verdict) error {
	d := s.Latest()
	// A machine that never registered has no Node, and ssh may still reach it.
	if _, err := find(d, watch.NodeRef(name)); err != nil && d.Has(watch.Nodes) && !ssh {
		return err
	}
	log, err := a.fetchLog(ctx, s, name, ssh)
	if err != nil {
		return fmt.Errorf("cannot read the log of %s: %w", name, err)
	}
	server := d.Server
	server.Grace, server.ID = d.Grace, ""
	// Only the Node can say which of two externalIDs is the old one.
	var stored *watch.Node
	if n := d.Node(name); n != nil && slices.ContainsFunc(log.Facts.Facts, func(f watch.Fact) bool {
		return f.Kind == watch.NewExternalID
	}) && n.Readiness() != watch.Ready {
		stored = n.Node
	}
	return a.reportLogs(server, stored, []*watch.Log{log.Facts}, v, nil)
}

// reportLogs judges logs by their own time. Unread is what could not be read besides.
func (a *app) reportLogs(server watch.Server, node *watch.Node, logs []*watch.Log, v verdict, unread error) error {
	if len(logs) == 0 {
		return unread
	}
	var from, to time.Time
	var notes []string
	for _, l := range logs {
		if !l.From.IsZero() && (from.IsZero() || l.From.Before(from)) {
			from = l.From
		}
		if l.To.After(to) {
			to = l.To
		}
		notes = append(notes, l.Limits...)
		if l.Requests == 0 && len(notes) < 5 && slices.Contains(l.Programs, "kubelet") {
			notes = append(notes,
				fmt.Sprintf("the log of %s (%s) shows no API requests, so a stalled heartbeat could not show; "+
					"--v=6 or more logs them", l.Node, words.Count(l.Lines, "line")))
		}
	}
	if to.IsZero() { // no line has a time
		from = time.Now()
		to = from
	}
	server.Still = true
	history := watch.NewHistory()
	history.Apply(watch.Observation{At: from, Server: &server})
	if node != nil {
		history.Apply(watch.Observation{At: to, Op: watch.Listed, Node: node})
	}
	for _, l := range logs {
		history.Apply(watch.Observation{At: to, Log: l}.Safe())
	}
	d := new(diagnose.Engine).Diagnose(history.Snapshot(to))
	r := report.New(d, d.Findings, 0)
	r.Blind, r.Notes = r.Blind[:0], append(r.Notes, notes...)
	if err := cmp.Or(r.Write(a.stdout, v.format), unread); err != nil || !v.found(r) {
		return err
	}
	return exitFound
}
