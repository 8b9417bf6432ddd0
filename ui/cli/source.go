package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"kubevitals/diagnose"
	"kubevitals/internal/words"
	"kubevitals/ui/internal/session"
	"kubevitals/watch"
)

// interruptible is done at the first signal. A second one ends the process.
func interruptible() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// withSession runs use on the selected source, once it has loaded.
func (a *app) withSession(use func(context.Context, *session.Session) error) error {
	ctx, stop := interruptible()
	defer stop()
	if isTerminal(a.Stdin) {
		a.Terminal = func(run func()) { run() }
	}
	hub, err := session.NewHub(a.Options)
	if err != nil {
		return err
	}
	defer hub.Close()
	s, err := hub.Front(hub.First)
	if err != nil {
		return err
	}
	if s.Kubeconfig != "" {
		a.progress("using this machine's " + s.Kubeconfig)
	}
	if err := s.Loaded(ctx, a.progress); err != nil {
		return err
	}
	return use(ctx, s)
}

// wait watches for that long, or until done says that it has seen enough.
func wait(ctx context.Context, s *session.Session, duration time.Duration, done func(*diagnose.Diagnosis) bool) {
	for deadline := time.Now().Add(duration); s.Conn != nil && time.Now().Before(deadline) && !done(s.Latest()); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(100*time.Millisecond, time.Until(deadline))):
		}
	}
}

func never(*diagnose.Diagnosis) bool { return false }

// forFlag adds --for, which cannot be negative.
func forFlag(cmd *cobra.Command, value *time.Duration, fallback time.Duration, usage string) {
	cmd.Flags().DurationVar(value, "for", fallback, usage)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *value < 0 {
			return errors.New("--for cannot be negative; try --for 15s")
		}
		return nil
	}
}

// find checks that the object exists, and fills in a namespace that leaves no doubt.
func find(d *diagnose.Diagnosis, object watch.Ref) (watch.Ref, error) {
	stream, names := watch.Nodes, []string(nil)
	var matches []watch.Ref
	if object.Kind == watch.KindNode {
		for n := range d.Registered() {
			names = append(names, n.Name)
			if n.Name == object.Name {
				return object, nil
			}
		}
	} else {
		stream = watch.DaemonSets
		for _, ds := range d.DaemonSets {
			if ds.Name == object.Name && (object.Namespace == "" || ds.Namespace == object.Namespace) {
				matches = append(matches, ds.Ref())
			}
			names = append(names, ds.Ref().String())
			if object.Namespace == "" {
				names = append(names, ds.Name)
			}
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return object, fmt.Errorf("%d namespaces have a DaemonSet %s; name one, as in -n %s", len(matches), object.Name, matches[0].Namespace)
	case !d.Has(stream):
		return object, fmt.Errorf("cannot see %s: %s", stream, d.Streams[stream].Why())
	}
	return object, fmt.Errorf("%s has no %s %s%s", d.Server.Context, object.Kind, object, words.Suggest(object.String(), names))
}
