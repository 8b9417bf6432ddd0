package process

import "sync/atomic"

// This file gives the terminal back before a panic ends the process.
// tview does that only for its own goroutine.

var cleanup atomic.Pointer[func()]

// BeforeCrash sets what runs first when a guarded function panics.
func BeforeCrash(f func()) { cleanup.Store(&f) }

// Guard wraps the body of a goroutine.
func Guard(f func()) func() {
	return func() {
		returned := false
		defer func() {
			if c := cleanup.Load(); c != nil && !returned {
				(*c)()
			}
		}()
		f()
		returned = true
	}
}
