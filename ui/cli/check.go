package cli

import (
	"cmp"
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

// verdict holds the flags of commands that report findings.
type verdict struct {
	format, failOn string
	// patient lets the watch go on while a node in trouble has yet to answer.
	patient bool
	scope   scope
}

// settleLimit bounds that wait. A dead machine takes the API server 30 s to give up on.
const settleLimit = 45 * time.Second

func (v *verdict) addFlags(cmd *cobra.Command) {
	*v = verdict{format: "text", failOn: string(finding.Warning)}
	choice(cmd, &v.format, "output", "o", "the format", report.Formats()...)
	choice(cmd, &v.failOn, "fail-on", "", "the least severity that makes the exit status 1", string(finding.Info),
		string(finding.Warning), string(finding.Critical))
}

func (v *verdict) found(r *report.Report) bool {
	return slices.ContainsFunc(r.Findings, func(f *finding.Finding) bool {
		return f.Severity.Rank() >= finding.Severity(v.failOn).Rank()
	})
}

func (a *app) check() *cobra.Command {
	var v verdict
	var duration time.Duration
	var all bool
	cmd := &cobra.Command{
		Use: "check", Short: "Watch for a while, and report all that was wrong", Args: takes(0, 0),
		Long: "Watch for a while, and report everything found at any time.\n" +
			"The exit status is 0 if nothing reached --fail-on, 1 if something did, and 2 if it could not tell.",
		Example: `  kubevitals check
  kubevitals check --for 0s -o json          # the present state, for a script
  kubevitals check --from night.kvr -o markdown > report.md
  kubevitals check --from night.kvr --incident 3 -o markdown
  kubevitals check --all-contexts`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			v.patient = !cmd.Flags().Changed("for")
			if all {
				return a.checkAll(v, duration)
			}
			return a.checkSource(v, duration)
		},
	}
	v.addFlags(cmd)
	forFlag(cmd, &duration, 15*time.Second, "how long to watch once everything is loaded; "+
		"unless this is given, up to 45s more while nodes in trouble are being asked")
	cmd.Flags().BoolVar(&all, "all-contexts", false, "check every context of the kubeconfig")
	cmd.Flags().BoolVarP(&a.quiet, "quiet", "q", false, "print nothing if the exit status is 0, as for cron")
	v.scope.addFlags(cmd)
	return cmd
}

func (a *app) checkSource(v verdict, duration time.Duration) error {
	return a.withSession(func(ctx context.Context, s *session.Session) error {
		ns, d := *a.Flags.Namespace, s.Latest()
		if ns != "" && d.Has(watch.Namespaces) && d.Namespaces[ns] == nil && d.Covers().AllObjects {
			return fmt.Errorf("%s has no namespace %q%s", s.Title, ns,
				words.Suggest(ns, slices.Sorted(maps.Keys(d.Namespaces))))
		}
		if s.IsLive() && duration > 0 {
			a.progress(fmt.Sprintf("watching %s for %s", s.Title, words.Duration(duration)))
		}
		r, doubt := a.judge(ctx, s, v, duration)
		if r == nil || a.quiet && doubt == nil && !v.found(r) {
			return doubt
		}
		if err := cmp.Or(r.Write(a.stdout, v.format), doubt); err != nil || !v.found(r) {
			return err
		}
		return exitFound
	})
}

// judge returns the report, and the reason if it is no basis for an exit status.
// There is no report if the flags ask for a part that it lacks.
func (a *app) judge(
	ctx context.Context, s *session.Session, v verdict, duration time.Duration,
) (*report.Report, error) {
	interrupted := false
	follow := func(d *diagnose.Diagnosis) bool {
		interrupted = interrupted || slices.ContainsFunc(session.EssentialStreams, func(stream watch.Stream) bool {
			return d.Streams[stream].State == watch.Stale
		})
		return false
	}
	wait(ctx, s, duration, follow)
	if v.patient && s.IsLive() && s.Latest().Unsettled() {
		a.progress(fmt.Sprintf("waiting up to %s for nodes in trouble to answer", words.Duration(settleLimit)))
		wait(ctx, s, settleLimit, func(d *diagnose.Diagnosis) bool { return follow(d) || d.Frozen() || !d.Unsettled() })
	}
	var lost error
	if s.IsLive() && duration > 0 && ctx.Err() == nil {
		lost = s.Ping(ctx) // a server that froze in the last seconds is not yet known as stale
	}
	d := s.Replay()
	findings, muted := s.VisibleFindings(d.All(), *a.Flags.Namespace)
	r := report.New(d, findings, muted)
	if tape := s.FlushedTape(); tape != nil {
		r.Notes = append(r.Notes, tape.Notes()...)
	}
	if err := v.scope.limit(r); err != nil {
		return nil, err
	}
	for _, stream := range session.EssentialStreams {
		if status := d.Streams[stream]; status.State == watch.Stale && s.IsLive() || !d.Has(stream) && !v.found(r) {
			return r, fmt.Errorf("could not tell: %s %s", stream, status.Why())
		}
	}
	switch {
	case lost != nil:
		return r, fmt.Errorf("could not tell: %w", lost)
	case v.found(r):
		return r, nil
	case interrupted || ctx.Err() != nil:
		return r, errors.New("could not tell: the watch was interrupted; run it again")
	case !s.IsLive() && len(s.FlushedTape().Notes()) > 0:
		return r, errors.New("could not tell: nothing is wrong in what is left, but part of the input is damaged")
	}
	return r, nil
}
