// Package facts is the cluster as rules see it, and answers the questions that more than one rule asks.
//
// A [View] is one snapshot. Each file has the questions on one subject, such as a node's outage, its probes, its log
// or a DaemonSet's stuck pods. An answer that is costly is worked out once for each view, with [Once].
package facts

import (
	"reflect"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

// Window is how far back rules look for things that have happened.
const Window = 15 * time.Minute

// Recent is how long before an outage something may have begun, and still be taken for its cause.
const Recent = time.Hour

// NearOnset is how far from the start of some trouble a piece of evidence may lie, and still belong to that trouble.
const NearOnset = 5 * time.Minute

// These say how long an expected state may last before it is a finding.
const (
	// JoinPatience is for a new node to become Ready.
	JoinPatience = 5 * time.Minute
	// LeavePatience is for a node that is down after a cordon, or on its way out.
	LeavePatience = 15 * time.Minute
	// RestartPatience is for a kubelet that has just started.
	RestartPatience = 20 * time.Second
)

// LeadTime is how long before a node's trouble its load, or an error in its log, may still be the cause.
const LeadTime = 2 * time.Minute

// A View is a snapshot, with room for what rules work out from it. It is not safe for concurrent use.
type View struct {
	*watch.Snapshot
	// Tables holds the placement of each DaemonSet whose pods are known.
	Tables []*placement.Table

	// once and perLayout hold the results of Once and PerLayout, by their type.
	once, perLayout map[reflect.Type]any
	found           map[objectFault]bool
	shown           map[watch.Ref]effect.Set
}

type objectFault struct {
	object watch.Ref
	fault  finding.Fault
}

// Next returns the view of a later snapshot. The receiver may be nil.
func (v *View) Next(s *watch.Snapshot) *View {
	next := &View{Snapshot: s}
	// PlacementVersion grows whenever something changes that decides where pods may run, such as a node's labels.
	if v != nil && v.PlacementVersion == s.PlacementVersion {
		next.perLayout = v.perLayout
	}
	return next
}

// Age is the time since t.
func (v *View) Age(t time.Time) time.Duration { return v.Now.Sub(t) }

// Ago is Age in words. A dump may lack any time, or have it wrong by centuries.
func (v *View) Ago(t time.Time) string {
	if v.Now.Year()-t.Year() > 50 {
		return "an unknown time"
	}
	return words.Duration(v.Age(t))
}

// When dates something in a sentence: by its age, or in a replay of the past by its time of day.
func (v *View) When(t time.Time) string {
	if v.Covers().Remembered {
		return "at " + t.UTC().Format(time.TimeOnly) + "Z"
	}
	return v.Ago(t) + " ago"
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

// RegisteredNode returns the record of that name if it has a Node object now, and else nil.
func (v *View) RegisteredNode(name string) *watch.NodeRecord {
	if n := v.Node(name); n.IsRegistered() {
		return n
	}
	return nil
}

// Catalog returns the known messages, with any of a user's that the snapshot's recording carries.
func (v *View) Catalog() *catalog.Catalog {
	return catalog.Current().WithRecorded(string(v.Server.Messages))
}

// MarkFound notes that a rule has found the fault on the object. Only the engine calls it.
func (v *View) MarkFound(object watch.Ref, fault finding.Fault) {
	if v.found == nil {
		v.found = map[objectFault]bool{}
	}
	v.found[objectFault{object, fault}] = true
}

// MarkShown notes that a rule has found those effects on the object. Only the engine calls it.
func (v *View) MarkShown(object watch.Ref, effects effect.Set) {
	if v.shown == nil {
		v.shown = map[watch.Ref]effect.Set{}
	}
	v.shown[object] |= effects
}

// Shown returns the effects that the more specific rules have found on the object. Only general rules may ask.
func (v *View) Shown(object watch.Ref) effect.Set { return v.shown[object] }

// HasFinding reports whether a more specific rule has found anything above info on the object. Only general rules may
// ask.
func (v *View) HasFinding(object watch.Ref) bool {
	_, found := v.shown[object]
	return found
}

// FoundAnyProblem reports whether a more specific rule has found anything above info. Only general rules may ask.
func (v *View) FoundAnyProblem() bool { return len(v.shown) > 0 }

// AlreadyFound reports whether a more specific rule has found the fault on the object. Only general rules may ask,
// since those run last.
func (v *View) AlreadyFound(object watch.Ref, fault finding.Fault) bool {
	return v.found[objectFault{object, fault}]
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
