package session

import (
	"slices"
	"sync"

	"kubevitals/diagnose"
	"kubevitals/watch"
	"kubevitals/watch/cluster/listwatch"
)

// A Need is the part of a cluster that usually settles a command's answer. That part loads first, and the rest only if
// it does not.
type Need struct {
	Streams []watch.Stream
	// PodsOf and Nodes are as in [listwatch.Scope].
	PodsOf *watch.Ref
	Nodes  []string
	// IsMet reports whether the rest could not change the answer. It is asked once that part has loaded.
	IsMet func(*diagnose.Diagnosis) bool
}

// A firstLoad follows a session's Need. It is nil for a session that loads everything.
type firstLoad struct {
	*listwatch.Scope
	isMet    func(*diagnose.Diagnosis) bool
	loadRest func()
}

func newFirstLoad(need *Need) *firstLoad {
	rest := make(chan struct{})
	return &firstLoad{
		Scope: &listwatch.Scope{Streams: need.Streams, PodsOf: need.PodsOf, Nodes: need.Nodes, Rest: rest},
		isMet: need.IsMet, loadRest: sync.OnceFunc(func() { close(rest) }),
	}
}

// suffices reports whether the command can answer now. Once it is clear that it cannot, the rest begins to load.
func (l *firstLoad) suffices(d *diagnose.Diagnosis) bool {
	if l == nil || l.isLoading(d) {
		return false
	}
	isNotLive := func(stream watch.Stream) bool { return d.Streams[stream].State != watch.Live }
	if !slices.ContainsFunc(l.Streams, isNotLive) && !l.restIsLoading() && l.isMet(d) {
		return true
	}
	l.loadRest()
	return false
}

func (l *firstLoad) isLoading(d *diagnose.Diagnosis) bool {
	_, hasListedPods := d.PodsAsOf(listwatch.ScopePods)
	awaitsPods := l.HasPods() && !hasListedPods && d.Loading(watch.Pods)
	return awaitsPods || slices.ContainsFunc(l.Streams, d.Loading)
}

func (l *firstLoad) restIsLoading() bool {
	select {
	case <-l.Rest:
		return true
	default:
		return false
	}
}
