package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/nodelog"
)

// The functions of this file read the end of a node's log if the span is zero, and else that span of the past.

// NodeLog reads a node's log through the API server, and adds what it shows to the diagnosis.
func (s *Session) NodeLog(ctx context.Context, node string, span watch.Span) (log nodelog.Excerpt, err error) {
	if span.To.IsZero() {
		log, err = s.conn.Log(ctx, node)
	} else {
		const byOperator = true
		log, err = s.conn.PastLog(ctx, node, span, byOperator)
	}
	s.observeLog(log.Facts, span)
	return log, err
}

// LogCommand returns the command that reads the node's log without its kubelet.
func (s *Session) LogCommand(node string, span watch.Span) ([]string, error) {
	return s.RemoteCommand(node, s.Latest().FetchCommand(node, span))
}

var errDemoNodes = errors.New("the demo's nodes are not machines")

// RemoteCommand returns the command that runs a line of shell on the node, by the logCommand of the settings.
func (s *Session) RemoteCommand(node, line string) ([]string, error) {
	if s.options.Demo {
		return nil, errDemoNodes
	}
	command := s.options.Settings.LogCommand(s.Name)
	if command == nil {
		command = nodelog.SSH
	}
	return command.Fill(shell.Target(s.Latest().View(), node, line))
}

// RunLogCommand runs the command from LogCommand, and adds what the log shows to the diagnosis.
func (s *Session) RunLogCommand(
	ctx context.Context, node string, span watch.Span, command []string, stdin io.Reader, stderr io.Writer,
) (nodelog.Excerpt, error) {
	text, runErr := nodelog.RunRemote(ctx, command, stdin, stderr)
	part := nodelog.Part{Name: node, Text: text}
	if runErr != nil {
		part.Limit = "it may be incomplete, since " + runErr.Error()
	}
	log, err := nodelog.ExcerptOf(node, []nodelog.Part{part}, cmp.Or(span.To, s.conn.Now()))
	if errors.Is(err, nodelog.ErrNoLines) {
		return log, cmp.Or(runErr, fmt.Errorf("%s printed no line of the node's programs; "+
			"its user needs sudo without a password, or the group systemd-journal", command[0]))
	}
	s.observeLog(log.Facts, span)
	return log, err
}

// observeLog adds the facts of a log to the history. The log may be nil.
func (s *Session) observeLog(log *watch.Log, span watch.Span) {
	switch {
	case log == nil:
	case span.To.IsZero():
		s.tell(context.Background(), watch.Observation{Log: log})
	default:
		s.tell(context.Background(), watch.Observation{Recollection: recollectionOf(log.Node, span, log, nil)})
		s.recall()
	}
}
