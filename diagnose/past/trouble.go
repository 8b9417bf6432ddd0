package past

import (
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// clusterResolution is how exact the cluster's own times are: it stamps events and conditions to the second.
const clusterResolution = time.Second

// sameMoment is how far apart two of the cluster's stamps for one change may be.
const sameMoment = 15 * time.Second

// A plan says how sure it is that a node was closed or emptied before it went down.
type plan int

const (
	noPlan plan = iota
	// guessedPlan means that it looks so, and that the events which would show it have expired.
	guessedPlan
	knownPlan
)

// A trouble is a stretch of time in which something was wrong with one node.
type trouble struct {
	node string
	watch.Span
	// state is the node's readiness or a pressure condition. It is empty for a sign, which is only a reason to look.
	state watch.NodeState
	// faint marks a sign that healthy nodes often show too.
	faint bool
	// If one end is unknown, the span lasts only a moment, at its other end.
	startUnknown, endUnknown bool
	// ongoing means that it had not ended when we came, so the live rules have it. deleted means that it ended with
	// the Node.
	ongoing, deleted bool
	plan             plan
	// routine is for a node that was only joining, or restarting its kubelet, or whose machine was parked.
	routine bool

	// calmFrom is set on the first trouble of a scene that follows another of the node. What came before is the other's.
	calmFrom time.Time

	sources    []watch.Witness
	resolution time.Duration
	// gap is the length of a gap in a metrics server's scrapes, in which the trouble began or ended.
	gap time.Duration
	// account says, in a sentence, how it is known.
	account string
}

// isExcused reports whether the trouble is what healthy clusters have too. Maintenance excuses a node for as long as
// it does while we watch.
func (t trouble) isExcused() bool {
	return t.routine || (t.plan != noPlan && t.Length() < facts.LeavePatience)
}

func (t trouble) isSign() bool { return t.state == "" }

func (t trouble) hasLength() bool { return !t.startUnknown && !t.endUnknown }

// isSameAs reports whether two witnesses may be telling of the same trouble.
func (t trouble) isSameAs(other trouble) bool {
	sameKind := t.state == other.state || (t.state.IsDown() && other.state.IsDown())
	margin := max(sameMoment, t.resolution+other.resolution)
	return sameKind && t.Widened(margin).Overlaps(other.Span)
}

// completedBy returns the trouble with the ends that it lacks taken from another account of it.
func (t trouble) completedBy(other trouble) trouble {
	if t.startUnknown && other.From.Before(t.To) {
		t.From = other.From
		t.state = other.state
		t.startUnknown = false
		t.resolution = max(t.resolution, other.resolution)
		t.gap = max(t.gap, other.gap)
	}
	if t.endUnknown && other.To.After(t.From) {
		t.To = other.To
		t.endUnknown = false
		t.deleted = other.deleted
		t.resolution = max(t.resolution, other.resolution)
		t.gap = max(t.gap, other.gap)
	}
	t.sources = addSources(t.sources, other.sources...)
	return t
}

// addSources returns the witnesses of both lists, each once.
func addSources(sources []watch.Witness, more ...watch.Witness) []watch.Witness {
	sources = slices.Clip(sources)
	for _, source := range more {
		if !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources
}

// absorbSigns drops the signs that came with another trouble of the node, and joins those that came together. The
// troubles must be in order of their start.
func absorbSigns(troubles []trouble) []trouble {
	var kept []trouble
	lastSign := -1
	for _, t := range troubles {
		if !t.isSign() {
			kept = append(kept, t)
			continue
		}
		near := t.Widened(facts.LeadTime)
		isOutageNear := func(other trouble) bool {
			outweighsExcuse := other.plan == guessedPlan && !t.faint
			return other.state.IsDown() && !other.routine && !outweighsExcuse && near.Overlaps(other.Span)
		}
		if slices.ContainsFunc(troubles, isOutageNear) {
			continue
		}
		if lastSign >= 0 && near.Overlaps(kept[lastSign].Span) {
			kept[lastSign] = joinSigns(kept[lastSign], t)
			continue
		}
		lastSign = len(kept)
		kept = append(kept, t)
	}
	return kept
}

func joinSigns(a, b trouble) trouble {
	a.Span = a.Union(b.Span)
	a.faint = a.faint && b.faint
	a.sources = addSources(a.sources, b.sources...)
	a.resolution = min(a.resolution, b.resolution)
	return a
}
