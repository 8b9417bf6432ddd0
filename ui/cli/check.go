package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/internal/words"
	"kubevitals/ui/internal/session"
	"kubevitals/ui/report"
	"kubevitals/watch"
)

// verdict holds the flags of commands that report findings.
type verdict struct{ format, failOn string }

func (v *verdict) addFlags(cmd *cobra.Command) {
	*v = verdict{"text", string(diagnose.Warning)}
	choice(cmd, &v.format, "output", "o", "the format", report.Formats()...)
	choice(cmd, &v.failOn, "fail-on", "", "the least severity that makes the exit status 1", string(diagnose.Info), string(diagnose.Warning), string(diagnose.Critical))
}

func (v *verdict) found(r *report.Report) bool {
	return slices.ContainsFunc(r.Findings, func(f *diagnose.Finding) bool { return f.Severity.Rank() >= diagnose.Severity(v.failOn).Rank() })
}

func (a *app) check() *cobra.Command {
	var v verdict
	var duration time.Duration
	var all bool
	cmd := &cobra.Command{
		Use: "check", Short: "Watch for a while, and report all that was wrong", Args: takes(0, 0),
		Long: "Watch for a while, and report everything that held at any time.\n" +
			"The exit status is 0 if nothing reached --fail-on, 1 if something did, and 2 if it could not tell.",
		Example: `  kubevitals check
  kubevitals check --for 0s -o json          # the present state, for a script
  kubevitals check --from night.kvr -o markdown > report.md
  kubevitals check --all-contexts`,
		RunE: func(*cobra.Command, []string) error {
			if all {
				return a.checkAll(v, duration)
			}
			return a.withSession(func(ctx context.Context, s *session.Session) error {
				if ns, d := *a.Flags.Namespace, s.Latest(); ns != "" && d.Has(watch.Namespaces) && d.Namespaces[ns] == nil && !d.Server.Still {
					return fmt.Errorf("%s has no namespace %q%s", s.Name, ns, words.Suggest(ns, slices.Sorted(maps.Keys(d.Namespaces))))
				}
				if s.Conn != nil && duration > 0 {
					a.progress(fmt.Sprintf("watching %s for %s", s.Name, words.Duration(duration)))
				}
				r, doubt := a.judge(ctx, s, v, duration)
				if err := cmp.Or(r.Write(a.stdout, v.format), doubt); err != nil || !v.found(r) {
					return err
				}
				return exitFound
			})
		},
	}
	v.addFlags(cmd)
	forFlag(cmd, &duration, 15*time.Second, "how long to watch once everything is loaded")
	cmd.Flags().BoolVar(&all, "all-contexts", false, "check every context of the kubeconfig")
	return cmd
}

// judge returns the report, and the reason if it is no basis for an exit status.
func (a *app) judge(ctx context.Context, s *session.Session, v verdict, duration time.Duration) (*report.Report, error) {
	interrupted := false
	wait(ctx, s, duration, func(d *diagnose.Diagnosis) bool {
		interrupted = interrupted || slices.ContainsFunc(session.Essential, func(stream watch.Stream) bool { return d.Streams[stream].State == watch.Stale })
		return false
	})
	var lost error
	if s.Conn != nil && duration > 0 && ctx.Err() == nil {
		lost = s.Conn.Ping(ctx) // a server that froze in the last seconds is not yet known as stale
	}
	d := s.Replay()
	findings, muted := s.Visible(d.All(), *a.Flags.Namespace)
	r := report.New(d, findings, muted)
	if tape := s.Flushed(); tape != nil {
		r.Notes = append(r.Notes, tape.Notes()...)
	}
	for _, stream := range session.Essential {
		if status := d.Streams[stream]; status.State == watch.Stale && s.Conn != nil || !d.Has(stream) && !v.found(r) {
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
	case s.Conn == nil && len(s.Flushed().Notes()) > 0:
		return r, errors.New("could not tell: nothing is wrong in what is left, but part of the input is damaged")
	}
	return r, nil
}

// fleetWidth is how many clusters are held in memory at once.
const fleetWidth = 8

// checkAll never prompts, and runs login plugins one at a time.
func (a *app) checkAll(v verdict, duration time.Duration) error {
	ctx, stop := interruptible()
	defer stop()
	hub, err := session.NewHub(a.Options)
	if err != nil {
		return err
	}
	defer hub.Close()
	if len(hub.Contexts) == 0 {
		return errors.New("the kubeconfig has no contexts")
	}
	a.progress(fmt.Sprintf("watching %s for %s", words.Count(len(hub.Contexts), "context"), words.Duration(duration)))
	reports, slots := make([]*report.Report, len(hub.Contexts)), make(chan struct{}, fleetWidth)
	var running sync.WaitGroup
	for i, name := range hub.Contexts {
		running.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			reports[i] = a.checkOne(ctx, hub, name, v, duration)
		})
	}
	running.Wait()

	var status error
	for _, r := range reports {
		if v.found(r) {
			status = exitFound
		} else if r.Error != "" && status == nil {
			status = exitCannotTell
		}
		if v.format != "json" {
			err = cmp.Or(err, r.Write(a.stdout, v.format))
			fmt.Fprintln(a.stdout)
		}
	}
	if v.format == "json" {
		err = report.JSON(a.stdout, map[string]any{"schema": 1, "contexts": reports})
	}
	return cmp.Or(err, status)
}

func (a *app) checkOne(ctx context.Context, hub *session.Hub, name string, v verdict, duration time.Duration) *report.Report {
	r := report.New(&diagnose.Diagnosis{Snapshot: &watch.Snapshot{Now: time.Now().UTC()}}, nil, 0)
	r.Blind = r.Blind[:0]
	s, err := hub.Open(name)
	if err == nil {
		defer hub.Drop(s)
		loading, cancel := context.WithTimeout(ctx, 2*time.Minute)
		defer cancel()
		if err = s.Loaded(loading, a.progress); err == nil {
			r, err = a.judge(ctx, s, v, duration)
		}
	}
	r.Context = name
	if err != nil {
		r.Error = strings.TrimPrefix(err.Error(), "could not tell: ")
	}
	return r
}
