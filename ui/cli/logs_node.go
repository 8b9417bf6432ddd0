package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/words"
)

// A nodeLogRequest is what logs --node asks for. Its span is zero for the end of the log.
type nodeLogRequest struct {
	node string
	span watch.Span
	ssh  bool
}

// spanOfLog returns the span that the flags ask for, which is zero if neither is given.
func spanOfLog(since, until momentFlag, now time.Time) (watch.Span, error) {
	if since == "" && until == "" {
		return watch.Span{}, nil
	}
	span := watch.Span{To: now}
	if until != "" {
		span.To, _ = until.resolve(now)
	}
	span.From = span.To.Add(-facts.Window)
	if since != "" {
		span.From, _ = since.resolve(now)
	}
	span.To = facts.Earliest(span.To, now)
	if !span.From.Before(span.To) {
		return span, fmt.Errorf("--since (%s) must be before --until (%s); times are in UTC",
			report.FormatTime(span.From), report.FormatTime(span.To))
	}
	return span, nil
}

// reportNodeLog is logs --node.
func (a *app) reportNodeLog(ctx context.Context, s *session.Session, req nodeLogRequest, flags reportFlags) error {
	d := s.Latest()
	// A machine that never registered has no Node, and ssh may still reach it.
	name, err := findNode(d, req.node)
	if err != nil && d.HasData(watch.Nodes) && !req.ssh {
		return err
	}
	req.node = name
	log, err := a.fetchNodeLog(ctx, s, req)
	if err != nil {
		return fmt.Errorf("cannot read the log of %s: %w", name, err)
	}
	if !req.span.To.IsZero() {
		if r := rememberedOn(s.Replay(), req); r != nil {
			r.Notes = append(r.Notes, log.Facts.Limits...)
			return a.writeReport(r, flags, nil)
		}
	}
	server := d.Server
	server.Grace = d.Grace
	server.ID = "" // The report is about the log, and not about the cluster.
	// If the log shows two externalIDs, only the Node object can say which is the old one.
	changedID := slices.ContainsFunc(log.Facts.Facts, func(f watch.Fact) bool { return f.Kind == watch.NewExternalID })
	var node *watch.Node
	if n := d.Node(name); changedID && n != nil && n.Readiness() != watch.Ready {
		node = n.Node
	}
	return a.writeReport(logReport(server, node, []*watch.Log{log.Facts}), flags, nil)
}

// rememberedOn reports the node's remembered incidents within the span, or returns nil if there are none. Those join
// the log with what the cluster remembers, so they say more than the log alone.
func rememberedOn(d *diagnose.Diagnosis, req nodeLogRequest) *report.Report {
	var findings []*finding.Finding
	for _, incident := range d.Before.Within(watch.MaxLookBack) {
		if slices.Contains(incident.Root().Nodes, req.node) && incident.Span().Overlaps(req.span) {
			findings = append(findings, incident...)
		}
	}
	if findings == nil {
		return nil
	}
	const muted = 0
	r := report.New(d, findings, muted)
	r.From = req.span.From.UTC()
	r.To = req.span.To.UTC()
	return r
}

func (a *app) fetchNodeLog(ctx context.Context, s *session.Session, req nodeLogRequest) (nodelog.Excerpt, error) {
	name := req.node
	if !req.ssh {
		log, err := s.NodeLog(ctx, name, req.span)
		if err != nil {
			err = fmt.Errorf("%w\nadd --ssh to read it on the node, or run: %s", err, s.Latest().LogCommand(name))
		}
		return log, err
	}
	command, err := s.LogCommand(name, req.span)
	if err != nil {
		return nodelog.Excerpt{}, err
	}
	a.progress("running " + words.Command(command...))
	return s.RunLogCommand(ctx, name, req.span, command, a.Stdin, a.stderr)
}
