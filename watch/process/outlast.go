package process

import (
	"context"
	"time"
)

// WithGrace returns a context that ends a given time after ctx does, for work that should finish while we stop.
func WithGrace(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return patient, func() {
		stop()
		cancel()
	}
}
