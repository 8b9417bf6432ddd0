// Package facts is the cluster as rules see it. The packages below it answer
// the questions that more than one rule asks, each on one subject.
package facts

import (
	"reflect"
	"time"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// Window is how far back rules look for things that have happened.
const Window = 15 * time.Minute

// Recent is how long before an outage something may have begun, and still be taken for its cause.
const Recent = time.Hour

// How long an expected state may last before it is a finding.
const (
	JoinPatience    = 5 * time.Minute
	LeavePatience   = 15 * time.Minute
	RestartPatience = 20 * time.Second
)

// A View is a snapshot, with room for what rules work out from it. It is not safe for concurrent use.
type View struct {
	*watch.Snapshot
	// Tables holds those DaemonSets whose pods are known.
	Tables []*placement.Table

	once, perLayout map[reflect.Type]any
}

// Next returns the view of a later snapshot. The receiver may be nil.
func (v *View) Next(s *watch.Snapshot) *View {
	next := &View{Snapshot: s}
	if v != nil && v.Layout == s.Layout {
		next.perLayout = v.perLayout
	}
	return next
}

// Age is the time since t.
func (v *View) Age(t time.Time) time.Duration { return v.Now.Sub(t) }

// Ago is Age in words. A dump may lack any time, or have it wrong by centuries.
func (v *View) Ago(t time.Time) string {
	return words.Either(v.Now.Year()-t.Year() > 50, "an unknown time", words.Duration(v.Age(t)))
}

// Table returns that DaemonSet's placement, or nil.
func (v *View) Table(ref watch.Ref) *placement.Table {
	for _, t := range v.Tables {
		if t.Ref() == ref {
			return t
		}
	}
	return nil
}

// Once works something out once for each view. T must be a type of the caller's own, since it is the key.
func Once[T any](v *View, work func(*View) T) T { return remember(&v.once, v, work) }

// PerLayout is Once for what depends only on the nodes' labels, and so outlasts a heartbeat.
func PerLayout[T any](v *View, work func(*View) T) T { return remember(&v.perLayout, v, work) }

func remember[T any](results *map[reflect.Type]any, v *View, work func(*View) T) T {
	if *results == nil {
		*results = map[reflect.Type]any{}
	}
	result, known := (*results)[reflect.TypeFor[T]()].(T)
	if !known {
		result = work(v)
		(*results)[reflect.TypeFor[T]()] = result
	}
	return result
}
