package session

import (
	"context"
	"fmt"
	"time"

	"kubevitals/diagnose"
	"kubevitals/watch"
)

// optionalPatience is how long optional sources may hold up a command, once the others have loaded.
const optionalPatience = 2 * time.Second

// EssentialStreams are the streams without which "no finding" means nothing.
var EssentialStreams = []watch.Stream{watch.Nodes, watch.Pods, watch.DaemonSets}

// cutPatience is how long a stream that had loaded may be cut off while others load. Its next try often works.
const cutPatience = 10 * time.Second

// WaitUntilLoaded waits until no stream is loading, however slowly. It fails if the cluster cannot be read.
func (s *Session) WaitUntilLoaded(ctx context.Context, progress func(string)) error {
	if s.Conn == nil {
		return nil
	}
	patience, told := time.Now().Add(optionalPatience), time.Now()
	for said := ""; ; {
		d := s.Latest()
		var cut bool
		for _, stream := range EssentialStreams {
			switch status := d.Streams[stream]; {
			case status.State == watch.Failed, status.State == watch.Stale && d.Now.Sub(status.Since) > cutPatience:
				return fmt.Errorf("cannot read %s: %s", s.Title, status.Reason)
			case status.State == watch.Stale:
				cut = true
			}
		}
		status, loading := d.InState(watch.Loading)
		if loading {
			patience = time.Now().Add(optionalPatience)
		} else if !cut && (!optionalLoading(d) || time.Now().After(patience)) {
			return nil
		}
		if status.Reason != said {
			said = status.Reason
			progress(said)
		}
		if loading && said == "" && time.Since(told) > 5*time.Second {
			told = time.Now()
			progress(LoadProgress(d.Snapshot, status.Stream))
		}
		select {
		case <-ctx.Done():
			if !loading {
				return nil
			}
			return fmt.Errorf("%s was still loading its %s: %w", s.Title, status.Stream, context.Cause(ctx))
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// LoadProgress says how far a stream has loaded.
func LoadProgress(s *watch.Snapshot, stream watch.Stream) string {
	_, nodes := s.ReadyNodes()
	if count := map[watch.Stream]int{watch.Nodes: nodes, watch.Pods: s.PodCount}[stream]; count > 0 {
		return fmt.Sprintf("loading %s %d", stream, count)
	}
	return "loading " + string(stream)
}

func optionalLoading(d *diagnose.Diagnosis) bool {
	for _, source := range d.Optional {
		if source.Status.State == watch.Loading {
			return true
		}
	}
	return false
}
