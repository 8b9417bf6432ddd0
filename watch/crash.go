package watch

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"kubevitals/watch/words"
)

// A Crash is what a container's log says of its last exit.
type Crash struct {
	// Pod is the pod's UID.
	Pod       string `json:"pod"`
	Container string `json:"container"`
	// Restarts is the container's restart count when its log was read.
	Restarts int32 `json:"restarts,omitzero"`
	// Line is the line that best tells why the container ended. Unless Sure is set, it is merely the last line.
	Line string `json:"line,omitzero"`
	Sure bool   `json:"sure,omitzero"`
	// Err is why the log could not be read.
	Err string `json:"err,omitzero"`
}

// longestBackOff is the kubelet's longest wait between restarts, plus time for a short run.
const longestBackOff = 6 * time.Minute

// minLoopRestarts is the fewest restarts that can count as a crash loop.
const minLoopRestarts = 3

// Static reports whether the pod mirrors a file on its node, as those of the control plane do.
func (p *Pod) Static() bool { return p.OwnerKind == KindNode }

// InCrashLoop reports whether a container of the pod is in a crash loop.
// Restarts add up over months, so their count alone proves nothing, and a reboot ends containers with Unknown.
func (p *Pod) InCrashLoop(c Container, now time.Time) bool {
	if c.isOnlyKnownToBackOff() {
		return true
	}
	if c.Restarts < minLoopRestarts {
		return false
	}
	if c.Waiting == "CrashLoopBackOff" {
		return true
	}
	if c.Exit == "" || c.Exit == "Unknown" { // Exit is the reason for its last exit.
		return false
	}
	// Between two back-offs, a kubelet reports the container as running, perhaps even as ready, and then as ended.
	const briefly = 10 * time.Second
	sinceExit := now.Sub(c.ExitedAt)
	// ShortRun means that its last run ended within a minute. ReadyChanged is when p.Ready last changed, either way.
	if p.Ready {
		return c.ShortRun && sinceExit < longestBackOff && now.Sub(p.ReadyChanged) < briefly
	}
	// One exit after a long run, which itself made the pod unready, is no loop.
	unreadyBeforeExit := c.ExitedAt.Sub(p.ReadyChanged) > briefly
	return sinceExit < time.Minute && (c.ShortRun || unreadyBeforeExit)
}

// isOnlyKnownToBackOff reports whether all that we have of the container is its back-off, as from an event. A kubelet
// also reports the exit that began one.
func (c Container) isOnlyKnownToBackOff() bool { return c == Container{Waiting: "CrashLoopBackOff"} }

// Mention names the container within a sentence. The name is unknown if the pod was read from a pasted table.
func (c Container) Mention() string {
	if c.Name == "" {
		return "a container"
	}
	return "container " + c.Name
}

// DescribeExit describes how a container in a crash loop ends, as far as that is known.
func (c Container) DescribeExit() string {
	if c.isOnlyKnownToBackOff() {
		return "a container keeps exiting"
	}
	if c.Exit == "" {
		return fmt.Sprintf("%s keeps exiting (%d restarts)", c.Mention(), c.Restarts)
	}
	return fmt.Sprintf("%s exits with %d (%s)", c.Mention(), c.ExitCode, c.Exit)
}

// WaitsOnError reports whether the container waits because something has failed, and not because it is starting.
func (c Container) WaitsOnError() bool {
	return words.ContainsAny(c.Waiting, "BackOff", "Err", "Invalid")
}

// AwaitsImage reports whether the container waits because its image cannot be pulled.
func (c Container) AwaitsImage() bool { return strings.Contains(c.Waiting, "Image") }

// FailingContainer returns a container that has exited more than once, if the pod is not ready.
func (p *Pod) FailingContainer() *Container {
	if p.Ready || p.Deleting || p.Details == nil {
		return nil
	}
	// Findings name the first container that goes on exiting, so a later one wins only if the first has long stopped.
	var worst *Container
	for i, c := range p.Details.Containers {
		if c.Restarts < 2 || c.Exit == "" {
			continue
		}
		if worst == nil || c.ExitedAt.Sub(worst.ExitedAt) > longestBackOff {
			worst = &p.Details.Containers[i]
		}
	}
	return worst
}

// applyCrash keeps what a container's log said, by its pod's UID, and forgets the crashes of pods that are gone.
func (h *History) applyCrash(c *Crash) {
	if previous := h.next.Crashes[c.Pod]; c.Err != "" && previous != nil && previous.Line != "" {
		return // a failed reading does not replace a line that we have
	}
	// Snapshots share the map, which seldom changes.
	crashes := map[string]*Crash{}
	maps.Copy(crashes, h.next.Crashes)
	maps.DeleteFunc(crashes, func(uid string, _ *Crash) bool { return h.pods[uid] == nil })
	crashes[c.Pod] = c
	h.next.Crashes = crashes
}
