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

func (a *app) recordCommand() *cobra.Command {
	var duration time.Duration
	var size, address string
	cmd := &cobra.Command{
		Use: "record FILE", Short: "Record a cluster, to look at later with --from", Args: argCount(1, 1),
		Long: "Record until interrupted, through disconnections. As the recording grows it continues in FILE.1, FILE.2\n" +
			"and so on, and its oldest files are deleted. --from FILE opens them all. Nothing is ever overwritten.\n" +
			"Given a folder, such as nights/, it continues the recording in it, which suits a service that restarts.",
		Example: "  kubevitals record night.kvr --for 12h\n  kubevitals record prod.kvr --max-size 500Mi --metrics " +
			"127.0.0.1:9747",
		RunE: func(_ *cobra.Command, args []string) error {
			limit, err := resource.ParseQuantity(strings.TrimSuffix(size, "B"))
			if err != nil || limit.Value() < minRecordingSize {
				return fmt.Errorf("--max-size %s is not a size of at least 1Mi; try 500Mi or 2Gi", size)
			}
			if a.From != "" {
				return errors.New("only a cluster can be recorded; leave out --from")
			}
			return a.record(args[0], limit.Value(), duration, address)
		},
	}
	addForFlag(cmd, &duration, 0, "stop after this long (default never)")
	cmd.Flags().StringVar(&size, "max-size", "1Gi", "the most that all its files may take")
	cmd.Flags().StringVar(&address, "metrics", "", "serve /metrics and /healthz at this address")
	return cmd
}

// minRecordingSize is the least value of --max-size.
const minRecordingSize = 1 << 20

// record records until it is interrupted or, if duration is not 0, for that long.
func (a *app) record(path string, maxSize int64, duration time.Duration, metricsAddress string) (err error) {
	keepMemoryLow()
	ctx, stop := a.interruptible()
	defer stop()
	a.ReadOnly = true
	a.Alert = true
	hub, err := session.NewHub(a.Options)
	if err != nil {
		return err
	}
	// The address is taken first, so that a mistake in it leaves no empty recording behind.
	var listener net.Listener
	if metricsAddress != "" {
		listener, err = new(net.ListenConfig).Listen(ctx, "tcp", metricsAddress)
		if err != nil {
			err = fmt.Errorf("cannot serve metrics: %w; give a free address such as 127.0.0.1:9747", err)
			return errors.Join(err, hub.Close())
		}
		defer listener.Close()
	}
	hub.Recorder, err = openRecorder(path, maxSize)
	if err != nil {
		return errors.Join(fmt.Errorf("cannot record: %w", err), hub.Close())
	}
	defer func() {
		err = errors.Join(err, hub.Close())
		wasEmpty := hub.Recorder.RemoveIfEmpty()
		if wasEmpty && err == nil {
			err = errors.New("nothing was recorded, since the cluster was never reached")
		}
	}()
	s, err := hub.OpenInFront(hub.FirstContext)
	if err != nil {
		return err
	}
	if listener != nil {
		server := &http.Server{Handler: metricsHandler(s), ReadHeaderTimeout: 10 * time.Second}
		go func() { _ = server.Serve(listener) }() // It ends when the listener is closed.
		a.progress("serving metrics at " + listener.Addr().String())
	}
	a.progress(fmt.Sprintf("recording %s to %s", s.Title, path))
	const forever = math.MaxInt64
	a.logWhileRecording(ctx, s, cmp.Or(duration, forever))
	if err := s.WriteErr(); err != nil {
		return fmt.Errorf("the recording stopped: %w; what was written before is intact", err)
	}
	return nil
}

// openRecorder continues the recording in a folder, or creates a new file.
func openRecorder(path string, maxSize int64) (*recording.Recorder, error) {
	info, err := os.Stat(path)
	isFolder := err == nil && info.IsDir()
	endsWithSlash := path != "" && os.IsPathSeparator(path[len(path)-1])
	if isFolder || endsWithSlash {
		return recording.Continue(path, maxSize)
	}
	return recording.Create(path, maxSize)
}

// logWhileRecording prints each cause as it begins or worsens, and the recorder's own troubles, for whoever reads the
// service's log. It returns when the recording should end.
func (a *app) logWhileRecording(ctx context.Context, s *session.Session, duration time.Duration) {
	logConnection := a.troubleLogger("connected again")
	logPager := a.troubleLogger("alerts are sent again") // The pager runs the user's notifyCommand.
	logDisk := a.troubleLogger("recording again")
	var ranks map[string]int
	watchUntil(ctx, s, duration, func(d *diagnose.Diagnosis) bool {
		stale, _ := d.InState(watch.Stale)
		failed, _ := d.InState(watch.Failed)
		logConnection(cmp.Or(stale.Reason, failed.Reason))
		logPager(errorText(s.PagerErr()))
		logDisk(errorText(s.WriteErr()))
		ranks = a.logWorseCauses(d, ranks)
		// Stop if the disk fails, unless alerts are being sent: those must go on, about the disk and the cluster.
		return s.WriteErr() != nil && !s.HasPager()
	})
}

// logWorseCauses prints the root causes whose severity ranks higher than before, and returns the present ranks by
// finding ID. Info has rank 0, so it is never printed.
func (a *app) logWorseCauses(d *diagnose.Diagnosis, before map[string]int) map[string]int {
	ranks := map[string]int{}
	for _, f := range d.Findings {
		if f.Cause != "" {
			continue
		}
		ranks[f.ID] = f.Severity.Rank()
		if ranks[f.ID] > before[f.ID] {
			a.progress(fmt.Sprintf("%s %s %s: %s",
				d.Now.Format(time.RFC3339), report.SeverityLabel(f.Severity), f.Object, f.Summary))
		}
	}
	return ranks
}

// troubleLogger returns a function that prints a trouble whenever it changes, and prints recovered when it becomes
// empty.
func (a *app) troubleLogger(recovered string) func(trouble string) {
	var last string
	return func(trouble string) {
		if trouble != last {
			last = trouble
			a.progress(cmp.Or(trouble, recovered))
		}
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
