// Package ui is the dashboard: its event loop, its keys and its layout.
//
// One goroutine, tview's, owns all state and handles keys. It is called the event goroutine. Whatever may take time
// happens elsewhere, and posts its result back. So a builder turns the latest diagnosis into a frame and its rows, and
// rows become text only when they are on screen. Text is drawn cell by cell, and is never parsed for tags.
//
// What is shown comes from the packages below this one: panes share the screen, and pages stack on top of them.
// The dashboard type joins a few parts, each with its own state and its own file. The table in keys.go binds each key
// to an action on those parts, and also drives the footer, the help and the manual.
package ui

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/rivo/tview"

	"kubevitals/diagnose/facts"
	"kubevitals/ui/alert"
	"kubevitals/ui/frame"
	"kubevitals/ui/page"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/widget"
	"kubevitals/watch"
	"kubevitals/watch/process"
)

// Options say what the dashboard opens on.
type Options struct {
	session.Options
	Namespace string
	// Columns are the keys of the columns of nodes to show first.
	Columns []string
	// Object, if set, has its page opened at once.
	Object watch.Ref
}

// A dashboard is the whole screen, and tview's only widget.
type dashboard struct {
	*tview.Box
	// view is what the user has asked to see. frame is what is on screen, which may still be of an earlier view.
	view  frame.View
	frame *frame.Frame

	loop      *eventLoop
	terminal  *terminal
	builder   *builder
	contexts  contexts
	panes     paneGrid
	pages     pageStack
	prompt    prompt
	notice    notice
	marks     marks
	travel    timeTravel
	attention attention
	writes    writes
	lastKey   term.Key
}

// Run shows the dashboard until the user quits or the terminal goes.
func Run(o Options) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	d, err := newDashboard(ctx, o)
	if err != nil {
		return err
	}
	// Signals are caught before the terminal is taken, so that none can leave it raw.
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	err = d.terminal.open()
	if err == nil {
		go process.Guard(func() { d.stopOnSignal(signals, cancel) })()
		err = d.run()
	}
	cancel()
	d.writes.waitAndReport()
	return errors.Join(err, d.contexts.hub.Close())
}

// newDashboard opens the first context. It does not touch the terminal.
func newDashboard(ctx context.Context, o Options) (*dashboard, error) {
	loop := newEventLoop(ctx)
	d := &dashboard{
		Box: tview.NewBox(), loop: loop, terminal: &terminal{loop: loop}, builder: newBuilder(),
		view: frame.View{Namespace: o.Namespace, Window: facts.Window, Glyphs: term.Unicode},
	}
	d.view.Columns = strings.Join(o.Columns, " ")
	d.travel = timeTravel{view: &d.view, notice: &d.notice}
	if o.Demo {
		d.view.Window = windows[0] // the shortest timeline
	}
	o.KeepHistory = true
	o.Alert = true
	o.IsWatched = true
	o.LendTerminal = func(run func()) {
		d.terminal.lend(func() string { return d.view.Session.Title + " asks you to log in" }, run)
	}
	hub, err := session.NewHub(o.Options)
	if err != nil {
		return nil, err
	}
	d.contexts = contexts{hub: hub, program: ctx}
	if err := d.switchContext(hub.FirstContext); err != nil {
		return nil, errors.Join(err, hub.Close())
	}
	openObject(d, o.Object)
	return d, nil
}

// stopOnSignal ends the program. While another program has the terminal, ctrl-c is meant for that program.
func (d *dashboard) stopOnSignal(signals <-chan os.Signal, cancel context.CancelFunc) {
	for sig := range signals {
		if sig == os.Interrupt && d.terminal.isLent() {
			continue
		}
		cancel()
		d.loop.app.QueueUpdate(d.loop.app.Stop)
	}
}

// run handles events until the dashboard is stopped. The terminal must be open.
func (d *dashboard) run() error {
	d.view.Glyphs = d.terminal.screen.Glyphs()
	d.frame = frame.New(d.view, d.frame.Diagnosis)
	hub := d.contexts.hub
	onAlert := func(e alert.Event) {
		if !hub.Settings.BellOff() {
			d.attention.ring(d.terminal, e)
		}
	}
	go process.Guard(func() { d.loop.deliver(hub.Alerts, onAlert) })()
	d.requestFrame()
	go process.Guard(func() { d.builder.run(d.loop, hub.Changed, d.show) })()
	const fullscreen = true
	return d.loop.app.SetInputCapture(d.handleKey).SetRoot(d, fullscreen).EnableMouse(true).EnablePaste(true).Run()
}

// requestFrame asks the builder for a frame of the present view.
func (d *dashboard) requestFrame() { d.builder.request(d.view) }

// show puts a new frame, and the rows of each pane, on screen.
func (d *dashboard) show(f *frame.Frame, paneRows []widget.Rows) {
	if f.Session != d.view.Session { // Nothing of one cluster may show under another's name.
		return
	}
	d.frame = f
	d.terminal.setTitle(frame.TerminalTitle(f))
	d.panes.setRows(paneRows)
	isIdle := time.Since(d.lastKey.At) > idleAfter && d.pages.isEmpty() && !d.view.Zoomed && d.marks.isEmpty()
	d.attention.update(f, &d.panes, isIdle)
	if p := d.pages.top(); p != nil && !p.Static {
		p.NeedsRebuild = true // The page is built again before it is next drawn.
	}
	if d.travel.advance(f) {
		d.requestFrame()
	}
}

// switchContext shows another cluster, and forgets what was open or marked in the last. It never waits for the cluster.
func (d *dashboard) switchContext(name string) error {
	s, err := d.contexts.enter(name)
	if err != nil {
		return err
	}
	if d.view.Session != nil { // Only the first context takes the namespace from the command line.
		d.view.Namespace = ""
	}
	d.view.Session = s
	d.view.At = time.Time{}
	d.view.Playing = false
	d.view.Search = ""
	d.view.Zoomed = false
	d.pages.popAll()
	d.panes = newPaneGrid()
	d.marks.clear()
	d.notice.clear()
	d.writes.forgetExclusive()
	lookBack(d)
	f := frame.New(d.view, s.Latest())
	d.show(f, rowsOfPanes(f))
	return nil
}

// openPage puts a page on top. A picker opens with its search.
func (d *dashboard) openPage(p *page.Page) {
	d.pages.push(p)
	if p.IsPicker {
		askSearch(d)
	}
}

// replacePages closes every page, and then opens p.
func (d *dashboard) replacePages(p *page.Page) {
	d.pages.popAll()
	d.openPage(p)
}

// activeList is the list that keys act on: the top page, or else the pane with the focus.
func (d *dashboard) activeList() *widget.List {
	p := d.pages.top()
	if p == nil {
		return d.panes.focused()
	}
	_, _, width, _ := d.GetRect()
	d.pages.layOutTop(d.frame, width)
	return &p.List
}

// activeSearch is the search of the top page, or else the search of the panes.
func (d *dashboard) activeSearch() string {
	if p := d.pages.top(); p != nil {
		return p.Search
	}
	return d.view.Search
}
