package ui

import (
	"context"

	"github.com/rivo/tview"

	"kubevitals/ui/alert"
	"kubevitals/watch/process"
)

// An eventLoop lets other goroutines run functions on the event goroutine, which is tview's. Only that goroutine may
// touch the dashboard's state.
type eventLoop struct {
	app *tview.Application
	// ctx is done when the program ends.
	ctx   context.Context
	posts chan func()
}

func newEventLoop(ctx context.Context) *eventLoop {
	return &eventLoop{app: tview.NewApplication(), ctx: ctx, posts: make(chan func())}
}

// deliver hands posts and alerts to tview until the program ends. tview's queue blocks for ever once tview has stopped,
// so only this goroutine, which nobody waits for, may use the queue.
func (l *eventLoop) deliver(alerts <-chan alert.Event, onAlert func(alert.Event)) {
	for {
		select {
		case <-l.ctx.Done():
			return
		case f := <-l.posts:
			l.app.QueueUpdateDraw(f)
		case event := <-alerts:
			l.app.QueueUpdate(func() { onAlert(event) })
		}
	}
}

// post runs f on the event goroutine, and then redraws. It must not be called from the event goroutine.
func (l *eventLoop) post(f func()) {
	select {
	case l.posts <- f:
	case <-l.ctx.Done():
	}
}

// async runs work on a new goroutine. Then it runs the function that work returns on the event goroutine, unless ctx is
// done by that time.
func (l *eventLoop) async(ctx context.Context, work func(context.Context) (useResult func())) {
	go process.Guard(func() {
		useResult := work(ctx)
		l.post(func() {
			if ctx.Err() == nil {
				useResult()
			}
		})
	})()
}
