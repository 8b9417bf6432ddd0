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

// interruptible returns a context that is done at the first signal. A second signal ends the process.
func (a *app) interruptible() (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(a.ctx, process.Interrupts()...)
	context.AfterFunc(ctx, stop) // stop gives signals their default effect again
	return ctx, stop
}

// withSession opens the cluster or file that the flags select, waits until it has loaded, and calls use.
func (a *app) withSession(use func(context.Context, *session.Session) error) error {
	ctx, stop := a.interruptible()
	defer stop()
	// A login plugin may prompt on the terminal. With no dashboard to put aside, it can simply run.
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
	// Remind the user of nodes that an earlier fix has left cordoned. Each reminder ends in an undo command, to which
	// we add the flags that select this cluster.
	if s.IsLive() {
		for _, leftover := range s.Fixer.Leftovers(s.Latest()) {
			a.progress(leftover + " " + string(s.Latest().Server.KubectlFlags))
		}
	}
	return use(ctx, s)
}

// pollInterval is how often watchUntil looks at the latest diagnosis.
const pollInterval = 100 * time.Millisecond

// watchUntil lets a live session watch for up to limit, or until done says that it has seen enough.
// For a file, it returns at once.
func watchUntil(ctx context.Context, s *session.Session, limit time.Duration, done func(*diagnose.Diagnosis) bool) {
	deadline := time.Now().Add(limit)
	for s.IsLive() && time.Now().Before(deadline) && !done(s.Latest()) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(pollInterval, time.Until(deadline))):
		}
	}
}

// withCluster is withSession for a command that cannot work on a file.
func (a *app) withCluster(use func(context.Context, *session.Session) error) error {
	if a.From != "" {
		return errors.New("this needs a live cluster: a recording or a dump cannot be changed or asked; leave out --from")
	}
	return a.withSession(use)
}
