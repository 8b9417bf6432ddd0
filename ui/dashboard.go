// Package ui is the dashboard.
//
// One goroutine, tview's, owns all state and handles keys. Whatever may take
// time happens elsewhere and posts its result back: a builder sorts and searches
// the latest diagnosis into a frame of rows, which are turned into text only
// when they are on screen. Text is drawn cell by cell, never parsed for tags.
//
// Five panes share the screen, a file for each. Pages stack on top of them.
// One table of key bindings drives dispatch, the footer, the help and the manual.
package ui

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rivo/tview"

	"kubevitals/diagnose"
	"kubevitals/internal/crash"
	"kubevitals/ui/internal/session"
	"kubevitals/watch"
)

// Options say what the dashboard opens on.
type Options struct {
	session.Options
	Namespace string
	// Object, if set, is drilled into at once.
	Object watch.Ref
}

// windows are the spans that + and - step through.
var windows = []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, time.Hour, 6 * time.Hour, 24 * time.Hour}

type dashboard struct {
	*tview.Box
	app    *tview.Application
	screen *canvas
	hub    *session.Hub
	ctx    context.Context
	posts  chan func()
	views  chan view // the latest that the builder has yet to see
	writes sync.WaitGroup
	loans  atomic.Int32 // of the terminal to a login plugin, now or a moment ago

	view
	frame   *frame
	panes   [paneCount]list
	focus   int
	zoomed  bool
	pages   []*page
	prompt  *tview.InputField
	marks   []watch.Ref
	notice  line
	fix     *fix // being applied
	lastKey keyPress
	played  time.Time
	// leave stops work that belongs to the present context.
	visit context.Context
	leave context.CancelFunc
}

// A view is all that decides what the panes hold.
type view struct {
	session    *session.Session
	glyphs     glyphs
	namespace  string
	search     string
	window     time.Duration
	faultsOnly bool
	room       int // lines for findings
	// at is the moment shown, or zero for the present.
	at      time.Time
	playing bool
}

// Run shows the dashboard until the user quits or the terminal goes.
func Run(o Options) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	d := newDashboard(ctx, o)
	hub, err := d.open(o)
	if err != nil {
		return err
	}
	// Caught before the terminal is taken, so that none can leave it raw.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	if err = d.takeTerminal(); err == nil {
		crash.Before(d.screen.Fini)
		go crash.Guard(func() {
			for sig := range signals {
				if sig != os.Interrupt || d.loans.Load() == 0 { // then ctrl-c is for the plugin
					cancel()
					d.app.QueueUpdate(d.app.Stop)
				}
			}
		})()
		err = d.run()
	}
	cancel()
	d.writes.Wait() // a write in flight still has its line to add to the journal
	return errors.Join(err, hub.Close())
}

func newDashboard(ctx context.Context, o Options) *dashboard {
	d := &dashboard{Box: tview.NewBox(), app: tview.NewApplication(), ctx: ctx, posts: make(chan func()), views: make(chan view, 1)}
	d.namespace, d.window, d.glyphs = o.Namespace, diagnose.Window, unicodeGlyphs
	if o.Demo {
		d.window = windows[0]
	}
	return d
}

func (d *dashboard) open(o Options) (_ *session.Hub, err error) {
	o.Rewind, o.Terminal = true, d.lendTerminal
	if d.hub, err = session.NewHub(o.Options); err != nil {
		return nil, err
	}
	if err := d.switchTo(d.hub.First); err != nil {
		return nil, errors.Join(err, d.hub.Close())
	}
	if o.Object != (watch.Ref{}) {
		d.drill(o.Object)
	}
	return d.hub, nil
}

func (d *dashboard) run() error {
	go crash.Guard(func() {
		for {
			select {
			case <-d.ctx.Done():
				return
			case f := <-d.posts:
				d.app.QueueUpdateDraw(f)
			}
		}
	})()
	d.refresh()
	go crash.Guard(d.build)()
	return d.app.SetInputCapture(d.key).SetRoot(d, true).EnableMouse(true).EnablePaste(true).Run()
}

// post runs f on the event goroutine, and redraws. It must not be called from there.
func (d *dashboard) post(f func()) {
	select {
	case d.posts <- f:
	case <-d.ctx.Done():
	}
}

// async runs work elsewhere, then what it returns here, unless the context was switched meanwhile.
func (d *dashboard) async(work func(context.Context) func()) {
	visit := d.visit
	go crash.Guard(func() {
		then := work(visit)
		d.post(func() {
			if visit.Err() == nil {
				then()
			}
		})
	})()
}

// refresh hands the builder the present view.
func (d *dashboard) refresh() {
	select {
	case <-d.views:
	default:
	}
	d.views <- d.view
}

// build makes a frame whenever the view or the diagnosis changes.
func (d *dashboard) build() {
	var past traveller
	defer past.close()
	v := <-d.views
	var last *frame
	for {
		f := last.next(v, past.diagnosis(v))
		last = f
		d.post(func() { d.show(f) })
		var tick <-chan time.Time
		if v.playing {
			tick = time.After(playTick)
		}
		select {
		case <-d.ctx.Done():
			return
		case v = <-d.views:
		case <-d.hub.Changed:
		case <-tick:
		}
	}
}

func (d *dashboard) show(f *frame) {
	if f.session != d.session { // nothing of one cluster may show under another's name
		return
	}
	d.frame = f
	for i := range d.panes {
		d.panes[i].set(f.rows[i])
	}
	if p := d.top(); p != nil && !p.fixed {
		p.stale = true
	}
	d.play()
}

// switchTo never waits for the cluster.
func (d *dashboard) switchTo(name string) error {
	s, err := d.hub.Front(name)
	if err != nil {
		return err
	}
	if d.leave != nil {
		d.leave()
		d.namespace = ""
	}
	d.visit, d.leave = context.WithCancel(d.ctx)
	d.hub.Keep(s.Name)
	d.session, d.at, d.playing, d.search = s, time.Time{}, false, ""
	d.popAll()
	d.marks, d.notice, d.fix, d.panes, d.focus, d.zoomed = nil, nil, nil, [paneCount]list{}, 0, false
	d.show(newFrame(d.view, s.Latest()))
	return nil
}

func (d *dashboard) say(format string, args ...any) { d.notice = text(bold, format, args...) }

func (d *dashboard) complain(err error) { d.notice = text(bad, "%v", err) }
