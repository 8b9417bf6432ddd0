package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// reportFlags holds the flags of the commands that report findings.
type reportFlags struct {
	format string
	// failOn is the least severity that makes the exit status 1.
	failOn string
}

func defaultReportFlags() reportFlags {
	return reportFlags{format: "text", failOn: string(finding.Warning)}
}

func (f *reportFlags) addTo(cmd *cobra.Command) {
	*f = defaultReportFlags()
	addChoiceFlag(cmd, &f.format, "output", "o", "the format", report.Formats()...)
	addChoiceFlag(cmd, &f.failOn, "fail-on", "", "the least severity that makes the exit status 1",
		string(finding.Info), string(finding.Warning), string(finding.Critical))
}

// fails reports whether any finding reaches --fail-on.
func (f *reportFlags) fails(r *report.Report) bool {
	threshold := finding.Severity(f.failOn).Rank()
	return slices.ContainsFunc(r.Findings, func(g *finding.Finding) bool { return g.Severity.Rank() >= threshold })
}

// writeReport prints a report, and returns its exit status. incomplete is why the report may lack findings, or nil.
func (a *app) writeReport(r *report.Report, flags reportFlags, incomplete error) error {
	if err := r.Write(a.stdout, flags.format); err != nil {
		return err
	}
	if incomplete != nil {
		return incomplete
	}
	if flags.fails(r) {
		return exitFindings
	}
	return nil
}

// checkOptions holds the flags of check.
type checkOptions struct {
	reportFlags
	limits   limitFlags
	watchFor time.Duration
	// waitForNodes lets the watch go on, up to maxWaitForNodes, while a node in trouble has yet to answer.
	waitForNodes bool
}

const (
	// defaultWatch is how long a command watches for findings, unless --for is given.
	defaultWatch = 15 * time.Second
	// maxWaitForNodes allows for the 30 s that the API server takes to give up on a dead machine.
	maxWaitForNodes = 45 * time.Second
)

func (a *app) checkCommand() *cobra.Command {
	var o checkOptions
	var allContexts bool
	cmd := &cobra.Command{
		Use: "check", Short: "Watch for a while, and report all that was wrong", Args: argCount(0, 0),
		Long: "Watch for a while, and report everything found at any time.\n" +
			"The exit status is 0 if nothing reached --fail-on, 1 if something did, and 2 if it could not tell.",
		Example: `  kubevitals check
  kubevitals check --for 0s -o json          # the present state, for a script
  kubevitals check --since 3h                # with what happened before it ran
  kubevitals check --from night.kvr -o markdown > report.md
  kubevitals check --from night.kvr --incident 3 -o markdown
  kubevitals check --all-contexts`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.waitForNodes = !cmd.Flags().Changed("for")
			if allContexts {
				return a.checkAllContexts(o)
			}
			return a.check(o)
		},
	}
	o.addTo(cmd)
	addForFlag(cmd, &o.watchFor, defaultWatch, "how long to watch once everything is loaded; "+
		"unless this is given, up to 45s more while nodes in trouble are being asked")
	cmd.Flags().BoolVar(&allContexts, "all-contexts", false, "check every context of the kubeconfig")
	cmd.Flags().BoolVarP(&a.quiet, "quiet", "q", false, "print nothing if the exit status is 0, as for cron")
	o.limits.addTo(cmd)
	return cmd
}

// check reports on the one cluster or file that the flags select.
func (a *app) check(o checkOptions) error {
	return a.withSession(func(ctx context.Context, s *session.Session) error {
		if err := checkNamespaceExists(s, *a.Flags.Namespace); err != nil {
			return err
		}
		if s.IsLive() && o.watchFor > 0 {
			a.progress(fmt.Sprintf("watching %s for %s", s.Title, words.Duration(o.watchFor)))
		}
		r, incomplete := a.watchAndReport(ctx, s, o)
		if r == nil {
			return incomplete
		}
		if a.quiet && incomplete == nil && !o.fails(r) {
			return nil
		}
		return a.writeReport(r, o.reportFlags, incomplete)
	})
}

// checkNamespaceExists fails only if all namespaces can be seen, and this is not one of them.
func checkNamespaceExists(s *session.Session, namespace string) error {
	d := s.Latest()
	seesAll := d.HasData(watch.Namespaces) && d.Covers().AllObjects
	if namespace == "" || !seesAll || d.Namespaces[namespace] != nil {
		return nil
	}
	suggestion := words.Suggest(namespace, slices.Sorted(maps.Keys(d.Namespaces)))
	return fmt.Errorf("%s has no namespace %q%s", s.Title, namespace, suggestion)
}

// couldNotTell begins the error for a report that is no basis for an exit status.
const couldNotTell = "could not tell: "

// watchAndReport returns the report and, if the report is no basis for an exit status, the reason as incomplete.
// There is no report if the flags ask for an incident or a span that was not seen.
func (a *app) watchAndReport(
	ctx context.Context, s *session.Session, o checkOptions,
) (r *report.Report, incomplete error) {
	lookBack := o.limits.lookBack(s.Latest().Now)
	s.LookBack(lookBack, 0)
	wasStale := a.watchForFindings(ctx, s, o)
	a.awaitPast(ctx, s)
	var pingErr error
	if s.IsLive() && o.watchFor > 0 && ctx.Err() == nil {
		pingErr = s.Ping(ctx) // A server that froze in the last seconds is not yet known to be stale.
	}
	// Replay plays a recording to its end, and diagnoses a live cluster as it is now. All includes ended findings.
	d := s.Replay()
	r = a.reportOn(s, d, o.limits.since != "")
	// The tape is the file that is being checked, or what a live session has recorded. Its notes name damaged parts.
	if tape := s.FlushedTape(); tape != nil {
		r.Notes = append(r.Notes, tape.Notes()...)
	}
	if err := o.limits.apply(r); err != nil {
		return nil, err
	}

	fails := o.fails(r)
	for _, stream := range session.EssentialStreams {
		status := d.Streams[stream]
		staleNow := status.State == watch.Stale && s.IsLive()
		mayHideFindings := !d.HasData(stream) && !fails && !d.Server.HoldsNoObjects()
		if staleNow || mayHideFindings {
			return r, fmt.Errorf(couldNotTell+"%s %s", stream, status.Why())
		}
	}
	switch {
	case pingErr != nil:
		return r, fmt.Errorf(couldNotTell+"%w", pingErr)
	case fails:
		return r, nil
	case wasStale || ctx.Err() != nil:
		return r, errors.New(couldNotTell + "the watch was interrupted; run it again")
	case !s.IsLive() && len(s.FlushedTape().Notes()) > 0:
		return r, errors.New(couldNotTell + "nothing is wrong in what is left, but part of the input is damaged")
	}
	return r, nil
}

// reportOn makes the report of a diagnosis. What is only remembered is a mere note in it, unless withPast is set.
func (a *app) reportOn(s *session.Session, d *diagnose.Diagnosis, withPast bool) *report.Report {
	if !withPast {
		findings, muted := s.VisibleFindings(d.All(), *a.Flags.Namespace)
		r := report.New(d, findings, muted)
		r.MentionPast(d, session.UsualLookBack)
		return r
	}
	findings, muted := s.VisibleFindings(d.AllWithPast(), *a.Flags.Namespace)
	r := report.New(d, findings, muted)
	r.ReachBack(d)
	if s.LookingBack() {
		r.Notes = append(r.Notes, "Prometheus or a node was too slow, so not all of the past was read; "+
			"a later --since asks for less")
	}
	return r
}

// maxWaitForPast is how long a command waits for Prometheus and the nodes' journals.
const maxWaitForPast = time.Minute

// awaitPast waits until the session has asked all witnesses of the past.
func (a *app) awaitPast(ctx context.Context, s *session.Session) {
	if s.LookingBack() {
		a.progress("asking Prometheus and the nodes' journals about the past")
		watchUntil(ctx, s, maxWaitForPast, func(*diagnose.Diagnosis) bool { return !s.LookingBack() })
	}
}

// watchForFindings lets the session watch, and reports whether an essential stream was stale at any time.
func (a *app) watchForFindings(ctx context.Context, s *session.Session, o checkOptions) bool {
	wasStale := false
	noteStaleness := func(d *diagnose.Diagnosis) {
		for _, stream := range session.EssentialStreams {
			if d.Streams[stream].State == watch.Stale {
				wasStale = true
			}
		}
	}
	watchUntil(ctx, s, o.watchFor, func(d *diagnose.Diagnosis) bool {
		noteStaleness(d)
		return false
	})
	if o.waitForNodes && s.IsLive() && s.Latest().AwaitsNodeAnswers() {
		a.progress(fmt.Sprintf("waiting up to %s for nodes in trouble to answer", words.Duration(maxWaitForNodes)))
		watchUntil(ctx, s, maxWaitForNodes, func(d *diagnose.Diagnosis) bool {
			noteStaleness(d)
			return d.CutOff() || !d.AwaitsNodeAnswers()
		})
	}
	return wasStale
}
