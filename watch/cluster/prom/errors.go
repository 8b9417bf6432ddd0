package prom

import (
	"errors"

	"kubevitals/watch"
)

// An unavailable says why a source cannot be used, where trying again would not help.
type unavailable struct {
	state watch.State
	why   string
}

func (u unavailable) Error() string { return u.why }

func absent(why string) error { return unavailable{watch.Unserved, why} }

func forbidden(why string) error { return unavailable{watch.Forbidden, why} }

// StateAfter returns the state of a source that gave the error: Unserved if there is none, Forbidden, or else Failed.
func StateAfter(err error) watch.State {
	if u, ok := errors.AsType[unavailable](err); ok {
		return u.state
	}
	return watch.Failed
}
