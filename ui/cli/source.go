package cli

import (
	"context"
	"errors"
	"os/signal"
	"time"

	"kubevitals/diagnose"
	"kubevitals/ui/session"
	"kubevitals/watch/process"
)

// interruptible is done at the first signal. A second one ends the process.
func (a *app) interruptible() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(a.ctx, process.Interrupts()...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// withSession runs use on the selected source, once it has loaded.
func (a *app) withSession(use func(context.Context, *session.Session) error) error {
	ctx, stop := a.interruptible()
	defer stop()
	if isTerminal(a.Stdin) {
		a.LendTerminal = func(run func()) { run() }
	}
	hub, err := session.NewHub(a.Options)
	if err != nil {
		return err
	}
	defer hub.Close()
	s, err := hub.OpenInFront(hub.FirstContext)
	if err != nil {
		return err
	}
	if s.Kubeconfig != "" {
		a.progress("using this machine's " + s.Kubeconfig)
	}
	if err := s.WaitUntilLoaded(ctx, a.progress); err != nil {
		return err
	}
	if s.Fixer != nil {
		for _, leftover := range s.Fixer.Leftovers(s.Latest()) {
			a.progress(leftover + " " + string(s.Latest().Server.Kubectl))
		}
	}
	return use(ctx, s)
}

// wait watches for that long, or until done says that it has seen enough.
func wait(ctx context.Context, s *session.Session, duration time.Duration, done func(*diagnose.Diagnosis) bool) {
	for deadline := time.Now().Add(duration); s.IsLive() && time.Now().Before(deadline) && !done(s.Latest()); {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(100*time.Millisecond, time.Until(deadline))):
		}
	}
}

func never(*diagnose.Diagnosis) bool { return false }

func (a *app) withCluster(use func(context.Context, *session.Session) error) error {
	if a.From != "" {
		return errors.New("this needs a live cluster: a recording or a dump cannot be changed or asked; leave out --from")
	}
	return a.withSession(use)
}
