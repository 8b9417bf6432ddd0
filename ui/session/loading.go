package session

import (
	"context"
	"fmt"
	"time"

	"kubevitals/diagnose"
	"kubevitals/watch"
)

// EssentialStreams are the streams without which "no finding" means nothing.
var EssentialStreams = []watch.Stream{watch.Nodes, watch.Pods, watch.DaemonSets}

// MissingEssential returns the first essential stream of which the snapshot has no data.
func MissingEssential(s *watch.Snapshot) (stream watch.Stream, missing bool) {
	for _, stream := range EssentialStreams {
		if !s.HasData(stream) {
			return stream, true
		}
	}
	return "", false
}

const (
	// optionalPatience is how long optional sources may hold up a command, once the other streams have loaded.
	optionalPatience = 2 * time.Second
	// stalePatience is how long a stream that had loaded may be cut off while others load. Its next try often works.
	stalePatience = 10 * time.Second
	// progressInterval is the time between two reports of how far a slow stream has loaded.
	progressInterval = 5 * time.Second
	loadPollInterval = 2 * time.Millisecond
)

// WaitUntilLoaded waits until no stream is loading, or the options' Need is met, however long that takes. It fails if
// the cluster cannot be read. Meanwhile it tells progress what it is waiting for.
func (s *Session) WaitUntilLoaded(ctx context.Context, progress func(string)) error {
	if !s.IsLive() {
		return nil
	}
	optionalDeadline := time.Now().Add(optionalPatience)
	lastProgress := time.Now()
	lastReason := ""
	for {
		d := s.Latest()
		stale, err := s.checkEssentialStreams(d)
		if err != nil {
			return err
		}
		if s.firstLoad.suffices(d) {
			return nil
		}
		status, loading := d.InState(watch.Loading)
		if loading {
			optionalDeadline = time.Now().Add(optionalPatience)
		}
		awaitsOptional := optionalLoading(d) && !time.Now().After(optionalDeadline)
		if !loading && !stale && !awaitsOptional {
			return nil
		}
		if status.Reason != lastReason {
			lastReason = status.Reason
			progress(status.Reason)
		}
		if loading && status.Reason == "" && time.Since(lastProgress) > progressInterval {
			lastProgress = time.Now()
			progress(LoadProgress(d.Snapshot, status.Stream))
		}
		select {
		case <-ctx.Done():
			if !loading {
				return nil
			}
			return fmt.Errorf("%s was still loading its %s: %w", s.Title, status.Stream, context.Cause(ctx))
		case <-time.After(loadPollInterval):
		}
	}
}

// checkEssentialStreams fails if an essential stream has failed, or has been stale for too long.
// Otherwise it reports whether any is stale.
func (s *Session) checkEssentialStreams(d *diagnose.Diagnosis) (anyStale bool, err error) {
	for _, stream := range EssentialStreams {
		status := d.Streams[stream]
		stale := status.State == watch.Stale
		staleTooLong := stale && d.Now.Sub(status.Since) > stalePatience
		if status.State == watch.Failed || staleTooLong {
			return false, fmt.Errorf("cannot read %s: %s", s.Title, status.Reason)
		}
		anyStale = anyStale || stale
	}
	return anyStale, nil
}

// LoadProgress says how far a stream has loaded.
func LoadProgress(s *watch.Snapshot, stream watch.Stream) string {
	count := 0
	switch stream {
	case watch.Nodes:
		count = s.NodeCount()
	case watch.Pods:
		count = s.PodCount
	}
	if count == 0 {
		return "loading " + string(stream)
	}
	return fmt.Sprintf("loading %s %d", stream, count)
}

func optionalLoading(d *diagnose.Diagnosis) bool {
	for _, source := range d.Optional {
		if source.Status.State == watch.Loading {
			return true
		}
	}
	return false
}
