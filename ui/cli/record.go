package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"kubevitals/diagnose"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch"
	"kubevitals/watch/recording"
)

func (a *app) record() *cobra.Command {
	var duration time.Duration
	var size, address string
	cmd := &cobra.Command{
		Use: "record FILE", Short: "Record a cluster, to look at later with --from", Args: takes(1, 1),
		Long: "Record until interrupted, through disconnections. As the recording grows it continues in FILE.1, FILE.2\n" +
			"and so on, and its oldest files are deleted. --from FILE opens them all. Nothing is ever overwritten.\n" +
			"Given a folder, such as nights/, it continues the recording in it, which suits a service that restarts.",
		Example: "  kubevitals record night.kvr --for 12h\n  kubevitals record prod.kvr --max-size 500Mi --metrics " +
			"127.0.0.1:9747",
		RunE: func(_ *cobra.Command, args []string) error {
			limit, err := resource.ParseQuantity(strings.TrimSuffix(size, "B"))
			if err != nil || limit.Value() < 1<<20 {
				return fmt.Errorf("--max-size %s is not a size of at least 1Mi; try 500Mi or 2Gi", size)
			}
			if a.From != "" {
				return errors.New("only a cluster can be recorded; leave out --from")
			}
			return a.recordTo(args[0], limit.Value(), duration, address)
		},
	}
	forFlag(cmd, &duration, 0, "stop after this long (default never)")
	cmd.Flags().StringVar(&size, "max-size", "1Gi", "the most that all its files may take")
	cmd.Flags().StringVar(&address, "metrics", "", "serve /metrics and /healthz at this address")
	return cmd
}

func (a *app) recordTo(path string, limit int64, duration time.Duration, address string) (err error) {
	ctx, stop := a.interruptible()
	defer stop()
	a.ReadOnly, a.Alert = true, true
	hub, err := session.NewHub(a.Options)
	if err != nil {
		return err
	}
	var listener net.Listener
	if address != "" {
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", address); err != nil {
			return errors.Join(fmt.Errorf("cannot serve metrics: %w; give a free address such as 127.0.0.1:9747", err),
				hub.Close())
		}
		defer listener.Close()
	}
	create := recording.Create
	if info, err := os.Stat(path); err == nil && info.IsDir() || path != "" && os.IsPathSeparator(path[len(path)-1]) {
		create = recording.Continue
	}
	if hub.Recorder, err = create(path, limit); err != nil {
		return errors.Join(fmt.Errorf("cannot record: %w", err), hub.Close())
	}
	defer func() {
		err = errors.Join(err, hub.Close())
		if hub.Recorder.Abandon() {
			err = cmp.Or(err, errors.New("nothing was recorded, since the cluster was never reached"))
		}
	}()
	s, err := hub.OpenInFront(hub.FirstContext)
	if err != nil {
		return err
	}
	if listener != nil {
		server := &http.Server{Handler: metrics(s), ReadHeaderTimeout: 10 * time.Second}
		go func() { _ = server.Serve(listener) }()
		a.progress("serving metrics at " + listener.Addr().String())
	}
	a.progress(fmt.Sprintf("recording %s to %s", s.Title, path))
	a.narrate(ctx, s, cmp.Or(duration, math.MaxInt64))
	if err := s.WriteErr(); err != nil {
		return fmt.Errorf("the recording stopped: %w; what was written before is intact", err)
	}
	return nil
}

// narrate tells of each cause as it begins or worsens, and of each lost connection, for whoever reads the service's
// log.
func (a *app) narrate(ctx context.Context, s *session.Session, duration time.Duration) {
	said := map[string]int{}
	connection, pager, disk := a.teller("connected again"), a.teller("alerts are sent again"), a.teller("recording again")
	wait(ctx, s, duration, func(d *diagnose.Diagnosis) bool {
		stale, _ := d.InState(watch.Stale)
		failed, _ := d.InState(watch.Failed)
		connection(cmp.Or(stale.Reason, failed.Reason))
		pager(errorText(s.PagerErr()))
		disk(errorText(s.WriteErr()))
		active := map[string]int{}
		for _, f := range d.Findings {
			if f.Cause != "" {
				continue
			}
			active[f.ID] = f.Severity.Rank() // info is 0
			if active[f.ID] > said[f.ID] {
				a.progress(fmt.Sprintf("%s %s %s: %s", d.Now.Format(time.RFC3339), report.SeverityLabel(f.Severity), f.Object, f.Summary))
			}
		}
		said = active
		// A recorder that also pages must go on, so that it can tell of its disk, and of the cluster.
		return s.WriteErr() != nil && !s.HasPager()
	})
}

// teller returns a function that prints a trouble once, and those words when there is none any more.
func (a *app) teller(over string) func(trouble string) {
	var last string
	return func(trouble string) {
		if trouble != last {
			last = trouble
			a.progress(cmp.Or(trouble, over))
		}
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
