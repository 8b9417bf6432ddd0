// Package process handles this process's signals and panics, and detaches the programs that it starts.
package process

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// Interrupts lists the signals that ask us to stop. Under nohup a hangup is ignored, and catching it would undo that.
var Interrupts = sync.OnceValue(func() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
})
