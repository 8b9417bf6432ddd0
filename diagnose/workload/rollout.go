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

// This file tells which templates a DaemonSet has had, and how the pods of each have fared.

// A Revision is one template, with what its pods show of it.
type Revision struct {
	source.Revision
	// Name is the ControllerRevision's.
	Name string
	// At is when it last became the current one, and By is the manager that made it so, if that is on record.
	At time.Time
	By string
	// Stood is how long it was the current one.
	Stood time.Duration
	// Abandoned means that the next change went back to an earlier template.
	Abandoned bool

	// Pods run it now.
	Pods    int
	Present Tally
	// Past counts the last of its pods that we saw replaced.
	Past Tally
}

// A Tally counts pods that show something of their template. One that is starting, or whose node is down, does not.
type Tally struct{ Working, Failing int }

// A Rollout is a DaemonSet's revisions, the current one first.
type Rollout []Revision

// RolloutOf is empty while the revisions cannot be read.
func RolloutOf(s *watch.Snapshot, d *watch.DaemonSetRecord) (h Rollout) {
	for _, item := range source.Revisions.In(s, d.Namespace) {
		if item.Value.Owner != d.UID {
			continue
		}
		r := Revision{Revision: item.Value, Name: item.Object.Name}
		r.At = slices.MaxFunc([]time.Time{r.Created, r.Renumbered, item.Changed.Truncate(time.Second)}, time.Time.Compare)
		r.By = manager(d, r.At)
		r.countPods(s, d)
		h = append(h, r)
	}
	slices.SortFunc(h, func(a, b Revision) int { return cmp.Compare(b.Number, a.Number) })
	for i := 1; i < len(h); i++ {
		h[i].Stood, h[i].Abandoned = max(0, h[i-1].At.Sub(h[i].At)), h[i-1].Created.Before(h[i].Created)
	}
	return h
}

// manager goes by the time, since a ControllerRevision names only the controller.
func manager(d *watch.DaemonSetRecord, at time.Time) (name string) {
	nearest := 3 * time.Second
	consider := func(writer string, written time.Time) {
		if gap := at.Sub(written).Abs(); gap < nearest || gap == nearest && writer < name {
			name, nearest = writer, gap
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

func (r *Revision) countPods(s *watch.Snapshot, d *watch.DaemonSetRecord) {
	for _, p := range d.Pods {
		if p.Template != r.Hash || p.Deleting {
			continue
		}
		r.Pods++
		if n := s.Node(p.Node); n != nil && n.Readiness() != watch.Unknown {
			r.Present.add(p, s.Now)
		}
	}
	for _, e := range d.Retired {
		if e.Pod.Template == r.Hash {
			r.Past.add(e.Pod, e.At)
		}
	}
}

func (t *Tally) add(p *watch.Pod, now time.Time) {
	t.Working += words.Bit(Works(p, now))
	t.Failing += words.Bit(Fails(p, now))
}

// steadyAfter is how long a container must have run since its last exit for its pod to count as working.
// One without a readiness probe is ready between its crashes.
const steadyAfter = 10 * time.Minute

func exitedLately(c watch.Container, now time.Time) bool {
	return c.Restarts > 0 && c.Exit != "Unknown" && now.Sub(c.ExitedAt) < steadyAfter // Unknown is a reboot's
}

// Works reports whether the pod is ready, and not only between two crashes.
func Works(p *watch.Pod, now time.Time) bool {
	return p.Ready && !slices.ContainsFunc(p.Detail().Containers, func(c watch.Container) bool {
		return exitedLately(c, now)
	})
}

// Fails reports whether the pod crashes, cannot start, or has not been ready for longer than a start takes.
func Fails(p *watch.Pod, now time.Time) bool {
	const start = 5 * time.Minute
	if !p.Ready && !p.ContainersReady && now.Sub(p.Created) > start && now.Sub(p.ReadySince) > start {
		return true
	}
	return slices.ContainsFunc(p.Detail().Containers, func(c watch.Container) bool {
		repeats := exitedLately(c, now) && (!p.Ready || c.Restarts > 1)
		return repeats || c.AwaitsImage() || c.Waiting == "CrashLoopBackOff" || strings.HasSuffix(c.Waiting, "Error")
	})
}

// Healthy reports whether most of its pods are known to work, or to have worked.
func (r Revision) Healthy() bool {
	return r.Present.Working+r.Past.Working > r.Present.Failing+r.Past.Failing
}

// Fails reports whether its pods speak against it.
func (r Revision) Fails() bool { return r.Present.Failing+r.Past.Failing > 0 && !r.Healthy() }

// Record says what is known of how it fared.
func (r Revision) Record() string {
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
	case r.Stood > 0:
		return "no pods; it was current for " + words.Duration(r.Stood)
	}
	return "no pods"
}

// Numbered returns that revision.
func (h Rollout) Numbered(number int64) (Revision, bool) {
	i := slices.IndexFunc(h, func(r Revision) bool { return r.Number == number })
	if i < 0 {
		return Revision{}, false
	}
	return h[i], true
}

// lasted is long enough that someone would have replaced a template that did not work.
const lasted = 24 * time.Hour

// LastGood is the latest earlier revision whose pods were healthy. If we saw none of them, the best
// sign is how long each was left in place: an attempt to mend a bad template is soon replaced too.
func (h Rollout) LastGood() (Revision, bool) {
	earlier := slices.DeleteFunc(slices.Clone(h[min(1, len(h)):]), func(r Revision) bool {
		// A return to an older template can be the mistake, too.
		vindicated := r.Present.Working > 0 && h[0].Fails()
		return r.Fails() || r.Abandoned && !vindicated
	})
	if len(earlier) == 0 {
		return Revision{}, false
	}
	if i := slices.IndexFunc(earlier, Revision.Healthy); i >= 0 {
		return earlier[i], true
	}
	return slices.MaxFunc(earlier, func(a, b Revision) int {
		return cmp.Compare(min(a.Stood, lasted), min(b.Stood, lasted))
	}), true
}
