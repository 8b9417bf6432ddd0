package past

import (
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

const (
	// maxJudgedObjects bounds the work of a script: the objects that it lists, times the runs of the rules.
	maxJudgedObjects = 200_000
	// minJudgements is how often the rules may run at any size.
	minJudgements = 40
)

// A script is the observations of a scene, while they are being gathered.
type script struct {
	// start is when the cast is listed, which is before anything happens.
	start time.Time
	// These hold pointers, since an observation is large, and a zone's outage has one for each of its pods.
	opening, changes []*watch.Observation
	// moments are those at which the rules should run.
	moments []time.Time
}

// newScript begins a script in which only these streams have data, so that no rule judges what is not remembered.
func newScript(s *watch.Snapshot, start time.Time, streams ...watch.Stream) *script {
	server := s.Server
	server.Remembered = true
	server.Still = false
	server.Dump = nil
	server.Lead = nil
	server.Grace = s.Grace
	sc := &script{start: start}
	sc.list(watch.Observation{Server: &server})
	for _, stream := range watch.Streams() {
		status := watch.Status{Stream: stream, State: watch.Missing, Reason: "they are not remembered"}
		if slices.Contains(streams, stream) {
			status = watch.Status{Stream: stream, State: watch.Live}
		}
		sc.list(watch.Observation{Status: &status})
	}
	return sc
}

// list adds an observation to the opening.
func (sc *script) list(o watch.Observation) {
	o.At = sc.start
	o.Op = watch.Listed
	sc.opening = append(sc.opening, &o)
}

// add adds a change. One from before the start comes right after the opening.
func (sc *script) add(at time.Time, o watch.Observation) {
	o.At = facts.Latest(at, sc.start)
	sc.changes = append(sc.changes, &o)
}

// judge has the rules run once all changes up to each moment are in.
func (sc *script) judge(moments ...time.Time) { sc.moments = append(sc.moments, moments...) }

// play yields the opening, a judgement of it, and then the changes and the other judgements in order.
func (sc *script) play(yield func(watch.Observation) bool) {
	all := append(sc.opening, &watch.Observation{At: sc.start, Judged: watch.Varied})
	timed := sc.changes
	for _, moment := range sc.thinnedMoments() {
		timed = append(timed, &watch.Observation{At: moment, Judged: watch.Varied})
	}
	slices.SortStableFunc(timed, func(a, b *watch.Observation) int { return a.At.Compare(b.At) })
	for _, o := range append(all, timed...) {
		if !yield(*o) {
			return
		}
	}
}

// thinnedMoments returns the moments in order. Of a large script's many moments it keeps those that a long pause
// follows, since the state then lasted.
func (sc *script) thinnedMoments() []time.Time {
	slices.SortFunc(sc.moments, time.Time.Compare)
	moments := slices.CompactFunc(sc.moments, time.Time.Equal)
	limit := max(minJudgements, maxJudgedObjects/len(sc.opening))
	for pause := time.Second; len(moments) > limit; pause *= 2 {
		var kept []time.Time
		for _, run := range splitAtPauses(moments, func(a, b time.Time) bool { return b.Sub(a) > pause }) {
			kept = append(kept, run[0], run[len(run)-1])
		}
		moments = slices.CompactFunc(kept, time.Time.Equal)
	}
	return moments
}

// healthyNode returns the Node as it may have been at a time when all was well with it. It has only what seldom
// changes, so that no rule finds today's state in the past.
func healthyNode(n *watch.NodeRecord, at time.Time) *watch.Node {
	node := &watch.Node{Name: n.Name, UID: n.Name}
	if known := n.LastKnown(); known != nil {
		node.Created = known.Created
		node.Labels = known.Labels
		node.Identity = known.Identity
		node.Kubelet = known.Kubelet
		node.Runtime = known.Runtime
		node.OS = known.OS
		node.Allocatable = known.Allocatable
		node.MaxPods = known.MaxPods
	} else if n.Life != nil {
		node.Identity.Address = n.Life.Address
	}
	node.Created = facts.Earliest(node.Created, at.Add(-facts.Recent))
	node.Conditions = []watch.Condition{{Type: "Ready", Status: "True", Since: node.Created}}
	return node
}

// existedAt reports whether the node was part of the cluster at that time, as far as is known.
func existedAt(n *watch.NodeRecord, at time.Time) bool {
	if n.IsRegistered() && n.Node.Created.Before(at) {
		return true
	}
	return n.Life != nil && n.Life.Contains(at)
}
