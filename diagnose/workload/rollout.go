package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// A Revision is one pod template that a DaemonSet has had, with the health of the pods made from it.
type Revision struct {
	source.Revision
	// Name is the name of the ControllerRevision.
	Name string
	// At is when the revision last became current. By is the field manager that made it current, if known.
	At time.Time
	By string
	// CurrentFor is how long the revision was current.
	CurrentFor time.Duration
	// Abandoned means that the next change went back to an earlier template.
	Abandoned bool

	// Pods counts the pods that run the revision now, and Present tallies their health.
	Pods    int
	Present Tally
	// Past tallies the revision's most recently replaced pods.
	Past Tally
}

// A Tally counts working and failing pods. A pod that is starting, or whose node is silent, says nothing about its
// template and counts as neither.
type Tally struct{ Working, Failing int }

// A Rollout is a DaemonSet's revisions, the current one first.
type Rollout []Revision

// RolloutOf returns the DaemonSet's revisions. The result is empty while ControllerRevisions cannot be read.
func RolloutOf(s *watch.Snapshot, d *watch.DaemonSetRecord) (h Rollout) {
	for _, item := range source.Revisions.In(s, d.Namespace) {
		if item.Value.Owner != d.UID {
			continue
		}
		r := Revision{Revision: item.Value, Name: item.Object.Name}
		// A rollback makes an old revision current again by renumbering it. item.Changed is when we saw it change.
		r.At = slices.MaxFunc([]time.Time{r.Created, r.Renumbered, item.Changed.Truncate(time.Second)}, time.Time.Compare)
		r.By = manager(d, r.At)
		r.countPods(s, d)
		h = append(h, r)
	}
	slices.SortFunc(h, func(a, b Revision) int { return cmp.Compare(b.Number, a.Number) })
	for i := 1; i < len(h); i++ {
		revision := &h[i]
		next := h[i-1]
		revision.CurrentFor = max(0, next.At.Sub(revision.At))
		revision.Abandoned = next.Created.Before(revision.Created)
	}
	return h
}

// manager names the field manager that wrote to the DaemonSet nearest to the given time, within 3 seconds. Only the
// time can tell who made a revision, since a ControllerRevision names only the controller.
func manager(d *watch.DaemonSetRecord, at time.Time) (name string) {
	nearest := 3 * time.Second
	consider := func(writer string, written time.Time) {
		gap := at.Sub(written).Abs()
		winsTie := gap == nearest && writer < name
		if gap < nearest || winsTie {
			name = writer
			nearest = gap
		}
	}
	for _, e := range d.Edits {
		consider(e.Writer, e.At.Truncate(time.Second))
	}
	for writer, written := range d.Writers {
		consider(writer, written)
	}
	return name
}

// countPods tallies the revision's present pods, but for those on silent nodes, and the pods of it that were replaced.
func (r *Revision) countPods(s *watch.Snapshot, d *watch.DaemonSetRecord) {
	for _, p := range d.Pods {
		if p.TemplateHash != r.Hash || p.Deleting {
			continue
		}
		r.Pods++
		if n := s.Node(p.Node); n != nil && n.Readiness() != watch.Unknown {
			r.Present.add(p, s.Now)
		}
	}
	// Retired holds the last few pods of each template, as they were just before their deletion.
	for _, e := range d.Retired {
		if e.Pod.TemplateHash == r.Hash {
			r.Past.add(e.Pod, e.At)
		}
	}
}

func (t *Tally) add(p *watch.Pod, now time.Time) {
	if PodWorks(p, now) {
		t.Working++
	}
	if PodFails(p, now) {
		t.Failing++
	}
}

// steadyAfter is how long a container must have run since its last exit for its pod to count as working. Readiness is
// not enough: a container without a readiness probe is ready between its crashes.
const steadyAfter = 10 * time.Minute

// exitedLately reports whether the container exited within steadyAfter, other than by a reboot of its node.
func exitedLately(c watch.Container, now time.Time) bool {
	return c.Restarts > 0 && c.Exit != "Unknown" && now.Sub(c.ExitedAt) < steadyAfter // A reboot leaves "Unknown".
}

// FailedLately returns a container of the pod that has failed within the last minutes, even once, or nil.
func FailedLately(p *watch.Pod, now time.Time) *watch.Container {
	for _, c := range p.Detail().Containers {
		if c.ExitCode != 0 && c.Exit != "Unknown" && !p.Deleting && now.Sub(c.ExitedAt) < steadyAfter {
			return &c
		}
	}
	return nil
}

// PodWorks reports whether the pod is ready, and not only between two crashes.
func PodWorks(p *watch.Pod, now time.Time) bool {
	return p.Ready && !slices.ContainsFunc(p.Detail().Containers, func(c watch.Container) bool {
		return exitedLately(c, now)
	})
}

// PodFails reports whether the pod crashes, cannot start, or has not been ready for longer than a start takes.
func PodFails(p *watch.Pod, now time.Time) bool {
	const start = 5 * time.Minute
	if !p.Ready && !p.ContainersReady && now.Sub(p.Created) > start && now.Sub(p.ReadyChanged) > start {
		return true
	}
	return slices.ContainsFunc(p.Detail().Containers, func(c watch.Container) bool {
		repeats := exitedLately(c, now) && (!p.Ready || c.Restarts > 1)
		return repeats || c.AwaitsImage() || c.Waiting == "CrashLoopBackOff" || strings.HasSuffix(c.Waiting, "Error")
	})
}

// Healthy reports whether most of the revision's pods are known to work, or to have worked.
func (r Revision) Healthy() bool {
	return r.Present.Working+r.Past.Working > r.Present.Failing+r.Past.Failing
}

// Fails reports whether the revision has failing pods, and no more working pods than failing pods.
func (r Revision) Fails() bool { return r.Present.Failing+r.Past.Failing > 0 && !r.Healthy() }

// HealthText describes how the revision's pods have fared, as in "6 pods, 2 failing".
func (r Revision) HealthText() string {
	switch {
	case r.Present.Failing > 0:
		return fmt.Sprintf("%s, %d failing", words.Count(r.Pods, "pod"), r.Present.Failing)
	case r.Pods > 0:
		return fmt.Sprintf("%s, %d healthy", words.Count(r.Pods, "pod"), r.Present.Working)
	case r.Fails():
		return "no pods; they failed"
	case r.Abandoned:
		return "no pods; it was rolled back"
	case r.Healthy():
		return "no pods; they were healthy until replaced"
	case r.CurrentFor > 0:
		return "no pods; it was current for " + words.Duration(r.CurrentFor)
	}
	return "no pods"
}

// Numbered returns the revision with the given number, and whether there is one.
func (h Rollout) Numbered(number int64) (Revision, bool) {
	i := slices.IndexFunc(h, func(r Revision) bool { return r.Number == number })
	if i < 0 {
		return Revision{}, false
	}
	return h[i], true
}

// provenAfter is how long a revision must have been current to count as proven: by then someone would have replaced a
// template that did not work.
const provenAfter = 24 * time.Hour

// LastGood returns the latest earlier revision whose pods were healthy. If no healthy pod was seen, it picks the
// revision that was current for longest, since a failed attempt to mend a bad template is soon replaced too.
func (h Rollout) LastGood() (Revision, bool) {
	var earlier []Revision
	for _, r := range h[min(1, len(h)):] {
		// The rollback can be the mistake: an abandoned revision counts if its pods work while the current revision fails.
		wronglyAbandoned := r.Present.Working > 0 && h[0].Fails()
		rightlyAbandoned := r.Abandoned && !wronglyAbandoned
		if !r.Fails() && !rightlyAbandoned {
			earlier = append(earlier, r)
		}
	}
	if len(earlier) == 0 {
		return Revision{}, false
	}
	if i := slices.IndexFunc(earlier, Revision.Healthy); i >= 0 {
		return earlier[i], true
	}
	return slices.MaxFunc(earlier, func(a, b Revision) int {
		return cmp.Compare(min(a.CurrentFor, provenAfter), min(b.CurrentFor, provenAfter))
	}), true
}

// MostRun returns the earlier revision that has the most working pods, if any has one.
func (h Rollout) MostRun() (Revision, bool) {
	var most Revision
	for _, r := range h[min(1, len(h)):] {
		if !r.Fails() && r.Present.Working > most.Present.Working {
			most = r
		}
	}
	return most, most.Present.Working > 0
}
