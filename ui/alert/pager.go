package alert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/time/rate"

	"kubevitals/watch/process"
)

// The limits on a command. An outage's first events go at once.
const (
	burst          = 10
	pace           = 6 * time.Second
	commandTimeout = 10 * time.Second
	// lastWait is how long the end of the program waits for changes that are yet to be delivered.
	lastWait = 3 * time.Second
)

// A Pager runs a command for each change of one cluster's alerts, one at a time. It is safe for concurrent use.
type Pager struct {
	context   string
	command   []string
	stateFile string
	limiter   *rate.Limiter
	wake      chan struct{}

	mu sync.Mutex
	// ledger is nil unless it is this pager's turn.
	ledger *ledger
	// These say why the command last failed, and why the state file is not being kept.
	commandErr, stateErr error
}

// NewPager returns one that remembers its deliveries in the state file.
func NewPager(context string, command []string, stateFile string) *Pager {
	return &Pager{
		context: context, command: command, stateFile: stateFile,
		limiter: rate.NewLimiter(rate.Every(pace), burst), wake: make(chan struct{}, 1),
	}
}

// Update takes the next view, and never waits for the command.
func (p *Pager) Update(v View) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ledger != nil {
		p.ledger.see(v)
	}
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Err is what is wrong with the command, or else with the state file.
func (p *Pager) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return cmp.Or(p.commandErr, p.stateErr)
}

// Run delivers until ctx is done, and for a moment more. While another kubevitals on this machine tells
// the same command of the same cluster, it stands by.
func (p *Pager) Run(ctx context.Context) {
	release, err := p.awaitTurn(ctx)
	defer release()
	if ctx.Err() != nil {
		return
	}
	var told []delivery
	if err == nil {
		told, err = readState(p.stateFile)
	}
	p.mu.Lock()
	p.ledger = newLedger(p.context, told)
	p.noteState(err)
	p.mu.Unlock()

	lingering, cancel := process.Outlast(ctx, lastWait)
	defer cancel()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-p.wake:
		}
		p.deliverDue(lingering)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ledger = nil
}

// awaitTurn takes the state file's lock. If it cannot be had at all, paging goes on without it.
func (p *Pager) awaitTurn(ctx context.Context) (release func(), err error) {
	if p.stateFile == "" {
		return func() {}, errors.New("there is no folder for it")
	}
	lock := flock.New(p.stateFile + ".lock")
	if err = os.MkdirAll(filepath.Dir(p.stateFile), 0o700); err == nil {
		_, err = lock.TryLockContext(ctx, time.Second)
	}
	return func() { _ = lock.Close() }, err
}

// deliverDue picks each change only once the command may run, so that the worst at that moment goes first.
func (p *Pager) deliverDue(ctx context.Context) {
	for {
		p.save()
		if _, _, due := p.next(); !due || p.limiter.Wait(ctx) != nil {
			return
		}
		if c, e, due := p.next(); due {
			p.noteRun(c, e, runCommand(ctx, p.command, commandTimeout, e))
		}
	}
}

func (p *Pager) next() (c change, e Event, due bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c, due = p.ledger.next(); due {
		e = p.ledger.event(c)
	}
	return c, e, due
}

func (p *Pager) noteRun(c change, e Event, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.ledger.delivered(c, e)
	} else {
		p.ledger.failed(c, errors.Is(err, errStopped))
	}
	p.commandErr = err
}

// save writes the state file if it is out of date. The disk holds up no view.
func (p *Pager) save() {
	p.mu.Lock()
	data := p.ledger.save()
	p.mu.Unlock()
	if data == nil || p.stateFile == "" {
		return
	}
	err := writeState(p.stateFile, data)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ledger.unsaved = p.ledger.unsaved || err != nil
	p.noteState(err)
}

// noteState keeps the state file's error. The caller holds mu.
func (p *Pager) noteState(err error) {
	p.stateErr = nil
	if err != nil {
		p.stateErr = fmt.Errorf("a restart may repeat alerts, since what was sent is not remembered (%w); "+
			"set XDG_STATE_HOME to a directory that you can write", err)
	}
}
