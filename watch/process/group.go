package process

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// A Group runs tasks side by side, each under Guard.
type Group struct{ tasks *errgroup.Group }

// NewGroup returns a group that runs so many tasks at once, and a context that ends at the first error, or with Wait.
func NewGroup(ctx context.Context, atOnce int) (Group, context.Context) {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(atOnce)
	return Group{tasks}, ctx
}

// Go starts a task, as soon as there is room for it.
func (g Group) Go(task func() error) {
	g.tasks.Go(func() (err error) {
		Guard(func() { err = task() })()
		return err
	})
}

// Wait waits for all tasks, and returns the first error.
func (g Group) Wait() error { return g.tasks.Wait() }
