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
	// Rest is closed when all else is to load too.
	Rest <-chan struct{}
}

// HasPodsOf reports whether the pods of that DaemonSet are within the scope.
func (s *Scope) HasPodsOf(daemonSet watch.Ref) bool {
	if s == nil || s.PodsOf == nil {
		return false
	}
	inNamespace := s.PodsOf.Namespace == "" || s.PodsOf.Namespace == daemonSet.Namespace
	return inNamespace && (s.PodsOf.Name == "" || s.PodsOf.Name == daemonSet.Name)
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
		return s.PodsOf == nil
	}
	return !slices.Contains(s.Streams, stream)
}
