// Package ui is the dashboard.
//
// One goroutine, tview's, owns all state and handles keys. Whatever may take
// time happens elsewhere and posts its result back: a builder sorts and searches
// the latest diagnosis into a frame of rows, which are turned into text only
// when they are on screen. Text is drawn cell by cell, never parsed for tags.
//
// This package is the event loop, the keys and the layout. What is shown comes
// from the packages below this one: panes share the screen, and pages stack on top of them.
// One table of key bindings drives dispatch, the footer, the help and the manual.
package ui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rivo/tview"

	"kubevitals/diagnose/facts"
	"kubevitals/ui/frame"
	"kubevitals/ui/page"
	"kubevitals/ui/pane"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/process"
	"kubevitals/watch/words"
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
	screen *term.Canvas
	hub    *session.Hub
	ctx    context.Context
	posts  chan func()
	views  chan frame.View // the latest that the builder has yet to see
	writes sync.WaitGroup
	// cutShort holds, as its keys, the results of fixes that ended with the program.
	cutShort sync.Map
	loans    atomic.Int32          // of the terminal to another program, now or a moment ago
	widths   atomic.Pointer[[]int] // of the panes, as last drawn

	frame.View
	frame   *frame.Frame
	panes   []widget.List
	focus   int
	pages   []*page.Page
	prompt  *tview.InputField
	marks   []watch.Ref
	notice  term.Line
	fix     *page.Plan // being applied
	lastKey term.Key
	played  time.Time
	// pageHeight is the lines that a page had when it was last drawn.
	pageHeight int
	attention  attention
	// leave stops work that belongs to the present context.
	visit context.Context
	leave context.CancelFunc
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
		process.BeforeCrash(d.screen.Fini)
		go process.Guard(func() {
			for sig := range signals {
				if sig != os.Interrupt || d.loans.Load() == 0 { // then ctrl-c is for that program
					cancel()
					d.app.QueueUpdate(d.app.Stop)
				}
			}
		})()
		err = d.run()
	}
	cancel()
	d.writes.Wait() // a write in flight still has its line to add to the journal
	for result := range d.cutShort.Range {
		fmt.Println(words.Clean(result.(string)))
	}
	return errors.Join(err, hub.Close())
}

func newDashboard(ctx context.Context, o Options) *dashboard {
	d := &dashboard{
		Box: tview.NewBox(), app: tview.NewApplication(), ctx: ctx, posts: make(chan func()), views: make(chan frame.View, 1),
	}
	d.Namespace, d.Window, d.Glyphs = o.Namespace, facts.Window, term.Unicode
	if o.Demo {
		d.Window = windows[0]
	}
	return d
}

func (d *dashboard) open(o Options) (_ *session.Hub, err error) {
	o.Rewind, o.Alert, o.LendTerminal = true, true, d.lendTerminal
	if d.hub, err = session.NewHub(o.Options); err != nil {
		return nil, err
	}
	if err := d.switchTo(d.hub.FirstContext); err != nil {
		return nil, errors.Join(err, d.hub.Close())
	}
	if o.Object != (watch.Ref{}) {
		d.drill(o.Object)
	}
	return d.hub, nil
}

func (d *dashboard) run() error {
	go process.Guard(func() {
		for {
			select {
			case <-d.ctx.Done():
				return
			case f := <-d.posts:
				d.app.QueueUpdateDraw(f)
			case event := <-d.hub.Alerts:
				d.app.QueueUpdate(func() { d.ring(event) })
			}
		}
	})()
	d.refresh()
	go process.Guard(d.build)()
	return d.app.SetInputCapture(d.key).SetRoot(d, true).EnableMouse(true).EnablePaste(true).Run()
}

// Post runs f on the event goroutine, and redraws. It must not be called from there.
func (d *dashboard) Post(f func()) {
	select {
	case d.posts <- f:
	case <-d.ctx.Done():
	}
}

// Async runs work elsewhere, then what it returns here, unless the context was switched meanwhile.
func (d *dashboard) Async(work func(context.Context) func()) {
	visit := d.visit
	go process.Guard(func() {
		then := work(visit)
		d.Post(func() {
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
	d.views <- d.View
}

// build makes a frame whenever the view or the diagnosis changes.
func (d *dashboard) build() {
	var past traveller
	defer past.close()
	v := <-d.views
	var last *frame.Frame
	for {
		f := last.Next(v, past.diagnosis(v))
		last = f
		content := d.prepared(paneRows(f))
		d.Post(func() { d.show(f, content) })
		var tick <-chan time.Time
		if v.Playing {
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

func paneRows(f *frame.Frame) (all []widget.Rows) {
	for _, p := range pane.All() {
		all = append(all, p.Rows(f))
	}
	return all
}

// prepared does the costly part of drawing ahead, for the widths that the panes last had.
func (d *dashboard) prepared(content []widget.Rows) []widget.Rows {
	if widths := d.widths.Load(); widths != nil {
		for i, width := range *widths {
			content[i] = content[i].Prerender(width)
		}
	}
	return content
}

func (d *dashboard) show(f *frame.Frame, content []widget.Rows) {
	if f.Session != d.Session { // nothing of one cluster may show under another's name
		return
	}
	d.frame = f
	d.attend()
	for i := range d.panes {
		d.panes[i].SetRows(content[i])
	}
	if p := d.Top(); p != nil && !p.Static {
		p.Stale = true
	}
	d.play()
}

// switchTo never waits for the cluster.
func (d *dashboard) switchTo(name string) error {
	s, err := d.hub.OpenInFront(name)
	if err != nil {
		return err
	}
	if d.leave != nil {
		d.leave()
		d.Namespace = ""
	}
	d.visit, d.leave = context.WithCancel(d.ctx)
	d.hub.KeepOnly(s.Name)
	d.Session, d.At, d.Playing, d.Search = s, time.Time{}, false, ""
	d.popAll()
	d.marks, d.notice, d.fix, d.panes, d.focus, d.Zoomed = nil, nil, nil, make([]widget.List, len(pane.All())), 0, false
	f := frame.New(d.View, s.Latest())
	d.show(f, paneRows(f))
	return nil
}

func (d *dashboard) ShowNotice(l term.Line) { d.notice = l }

func (d *dashboard) Say(format string, args ...any) { d.notice = term.Bold.Text(format, args...) }

func (d *dashboard) complain(err error) { d.notice = term.Bad.Text("%v", err) }
