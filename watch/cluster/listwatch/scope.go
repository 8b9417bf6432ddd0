package listwatch

import (
	"context"
	"slices"

	"kubevitals/watch"
)

// A Scope limits the first load to what one answer needs. A nil Scope has everything load at once.
type Scope struct {
	// Streams load at once. It must not hold the pods.
	Streams []watch.Stream
	// PodsOf names the DaemonSets whose pods are listed, as a preview. An empty namespace or name stands for any. It is
	// nil if no pods are needed.
	PodsOf *watch.Ref
	// Nodes names nodes whose pods are listed too. So are those of the control plane, whose flags give the grace period.
	Nodes []string
	// Rest is closed when all else is to load too.
	Rest <-chan struct{}
}

// ScopePods is what the last [watch.Preview] of a scope is of. No more pods come after it, until the rest is to load.
var ScopePods = watch.Ref{Kind: watch.KindPod}

// HasPods reports whether any pods are within the scope.
func (s *Scope) HasPods() bool { return s.PodsOf != nil || len(s.Nodes) > 0 }

// hasPodsOf reports whether the pods of that DaemonSet are within the scope.
func (s *Scope) hasPodsOf(daemonSet watch.Ref) bool {
	if s == nil || s.PodsOf == nil {
		return false
	}
	inNamespace := s.PodsOf.Namespace == "" || s.PodsOf.Namespace == daemonSet.Namespace
	return inNamespace && (s.PodsOf.Name == "" || s.PodsOf.Name == daemonSet.Name)
}

// choosesPodsBy reports whether that stream's list says which pods are within the scope.
func (s *Scope) choosesPodsBy(stream watch.Stream) bool {
	return (stream == watch.DaemonSets && s.PodsOf != nil) || (stream == watch.Nodes && len(s.Nodes) > 0)
}

// AwaitRest waits until all is to load, or ctx is done.
func (s *Scope) AwaitRest(ctx context.Context) {
	if s == nil {
		return
	}
	select {
	case <-ctx.Done():
	case <-s.Rest:
	}
}

// holdsBack reports whether a stream makes no request at all until the rest is to load.
func (s *Scope) holdsBack(stream watch.Stream) bool {
	switch {
	case s == nil:
		return false
	case stream == watch.Pods:
		return !s.HasPods()
	}
	return !slices.Contains(s.Streams, stream)
}
