package watch

import (
	"fmt"
	"maps"
	"strings"
	"time"
)

// A Crash is what a container's log says of its last exit.
type Crash struct {
	// Pod is a UID.
	Pod       string `json:"pod"`
	Container string `json:"container"`
	// Restarts is the container's count when its log was read.
	Restarts int32 `json:"restarts,omitzero"`
	// Line best tells why it ended. Unless Sure, it is only the last one.
	Line string `json:"line,omitzero"`
	Sure bool   `json:"sure,omitzero"`
	Err  string `json:"err,omitzero"`
}

// longestBackOff is the kubelet's, with time for a short run.
const longestBackOff = 6 * time.Minute

// Static reports whether the pod mirrors a file on its node, as those of the control plane do.
func (p *Pod) Static() bool { return p.OwnerKind == KindNode }

// KeepsExiting reports whether a container of the pod is in a crash loop.
// Restarts add up over months, so their count alone proves nothing, and a reboot ends containers with Unknown.
func (p *Pod) KeepsExiting(c Container, now time.Time) bool {
	if c.Restarts < 3 || c.Waiting == "CrashLoopBackOff" {
		return c.Restarts >= 3
	}
	// Between two back-offs, a kubelet reports it as running, perhaps even as ready, and then as ended.
	const moment = 10 * time.Second
	switch since := now.Sub(c.ExitedAt); {
	case c.Exit == "", c.Exit == "Unknown":
		return false
	case p.Ready:
		return c.ShortRun && since < longestBackOff && now.Sub(p.ReadySince) < moment
	default: // one exit after a long run, which made it unready, is no loop
		return since < time.Minute && (c.ShortRun || c.ExitedAt.Sub(p.ReadySince) > moment)
	}
}

// Called names the container within a sentence. A table of pods does not.
func (c Container) Called() string {
	if c.Name == "" {
		return "a container"
	}
	return "container " + c.Name
}

// Exits says how one in a crash loop ends, as far as that is known.
func (c Container) Exits() string {
	if c.Exit == "" {
		return fmt.Sprintf("%s keeps exiting (%d restarts)", c.Called(), c.Restarts)
	}
	return fmt.Sprintf("%s exits with %d (%s)", c.Called(), c.ExitCode, c.Exit)
}

// AwaitsImage reports whether its image cannot be had.
func (c Container) AwaitsImage() bool { return strings.Contains(c.Waiting, "Image") }

// Failing returns a container that has exited more than once, if the pod is not ready.
func (p *Pod) Failing() *Container {
	if p.Ready || p.Deleting || p.Rare == nil {
		return nil
	}
	// Of those that go on exiting, findings name the first.
	var worst *Container
	for i, c := range p.Rare.Containers {
		if c.Restarts >= 2 && c.Exit != "" && (worst == nil || c.ExitedAt.Sub(worst.ExitedAt) > longestBackOff) {
			worst = &p.Rare.Containers[i]
		}
	}
	return worst
}

func (h *History) applyCrash(c *Crash) {
	if was := h.next.Crashes[c.Pod]; c.Err != "" && was != nil && was.Line != "" {
		return
	}
	// Snapshots share the map, which seldom changes.
	crashes := map[string]*Crash{}
	maps.Copy(crashes, h.next.Crashes)
	maps.DeleteFunc(crashes, func(uid string, _ *Crash) bool { return h.pods[uid] == nil })
	crashes[c.Pod] = c
	h.next.Crashes = crashes
}

// ControlPlaneNodes names those that are labelled so. They change only with the Layout.
func (s *Snapshot) ControlPlaneNodes() (names []string) {
	for n := range s.Registered() {
		if ControlPlane(n.Node.Labels) {
			names = append(names, n.Name)
		}
	}
	return names
}
