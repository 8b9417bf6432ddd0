package watch

import (
	"cmp"
	"slices"
	"time"
)

// This file holds what a metrics server remembers of the time before we came. It is kept apart from what we saw, so no
// rule judges the present by it.

// MaxLookBack is how far before our start we ever look.
const MaxLookBack = 7 * 24 * time.Hour

// maxPastAnswers bounds the answers that are kept. A week takes about 30.
const maxPastAnswers = 100

// A Span is a stretch of time.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Length is how long the span lasts.
func (s Span) Length() time.Duration { return s.To.Sub(s.From) }

// Contains reports whether the moment is within the span, or at one of its ends.
func (s Span) Contains(t time.Time) bool { return !t.Before(s.From) && !t.After(s.To) }

// Overlaps reports whether the spans share a moment.
func (s Span) Overlaps(other Span) bool { return !s.From.After(other.To) && !other.From.After(s.To) }

// Widened returns the span with a margin at each end.
func (s Span) Widened(margin time.Duration) Span { return Span{s.From.Add(-margin), s.To.Add(margin)} }

// Union returns the least span that holds both.
func (s Span) Union(other Span) Span { return Span{earlier(s.From, other.From), later(s.To, other.To)} }

// A Topic is one part of what a metrics server remembers.
type Topic string

// The topics, in the order in which they are asked for.
const (
	PastOutages Topic = "outages" // with the cordons, and the nodes' comings and goings, that may excuse them
	PastStrains Topic = "strains"
	PastLags    Topic = "lags"
	PastChurn   Topic = "churn"
)

// A Past is a metrics server's answer on one topic, for one span.
type Past struct {
	Topic Topic `json:"topic"`
	Span
	// Resolution is the step of the query, or the interval of the server's scrapes if that is longer.
	Resolution time.Duration `json:"resolution"`
	// Scraped lists the parts of the span for which the server has any figures on the topic.
	Scraped []Span `json:"scraped,omitzero"`

	Spells []Spell     `json:"spells,omitzero"`
	Lives  []Life      `json:"lives,omitzero"`
	Pods   []PodsBatch `json:"pods,omitzero"`
}

// A Spell is a stretch of time for which a node was in some state.
type Spell struct {
	Node  string    `json:"node"`
	State NodeState `json:"state"`
	Span
	Resolution time.Duration `json:"resolution"`
	// Gap is the length of a gap in the scrapes in which the spell began or ended, if it did.
	Gap time.Duration `json:"gap,omitzero"`
	// Lag is set for the state Lagging, and is the greatest age that the node's heartbeat reached.
	Lag time.Duration `json:"lag,omitzero"`
}

// A NodeState is what a node was in for a spell. Besides these, it may be the type of a pressure condition.
type NodeState string

// The states of a spell.
const (
	WasNotReady NodeState = NodeState(NotReady)
	WasUnknown  NodeState = NodeState(Unknown)
	WasClosed   NodeState = "Closed"   // cordoned, or tainted for removal
	WasStopped  NodeState = "Stopped"  // the cloud said that its machine was off
	WasCreated  NodeState = "Created"  // a moment, of which a name that is used again has several
	WasStrained NodeState = "Strained" // its tasks waited for the disk or for memory
	HadKill     NodeState = "OOMKill"  // the kernel killed a process, perhaps only at its container's own limit
	WasLagging  NodeState = "Lagging"
)

// IsDown reports whether the state is one of those in which a node is not Ready.
func (s NodeState) IsDown() bool { return s == WasNotReady || s == WasUnknown }

// A Life is the time from a node's creation until a metrics server last heard of it.
type Life struct {
	Node string `json:"node"`
	Span
	Address string `json:"address,omitzero"`
}

// A PodsBatch counts the pods that a DaemonSet created in one span.
type PodsBatch struct {
	DaemonSet Ref `json:"daemonSet"`
	Span
	Created int `json:"created"`
}

// applyPast keeps an answer, and gives each node's record its part of it.
func (h *History) applyPast(p *Past) {
	isKnown := func(old *Past) bool { return old.Topic == p.Topic && old.From.Equal(p.From) && old.To.Equal(p.To) }
	if slices.ContainsFunc(h.next.Past, isKnown) { // A recording restates its answers after a gap.
		return
	}
	h.next.Past = appendBounded(h.next.Past, p, maxPastAnswers)
	h.next.PastVersion++
	for _, life := range p.Lives {
		n := h.node(life.Node)
		if n.Life != nil {
			life.Span = life.Union(n.Life.Span)
			life.Address = cmp.Or(life.Address, n.Life.Address)
		}
		n.Life = &life
	}
	byNode := map[string][]Spell{}
	for _, spell := range p.Spells {
		byNode[spell.Node] = append(byNode[spell.Node], spell)
	}
	for name, spells := range byNode {
		n := h.node(name)
		n.Spells = joinSpells(slices.Concat(n.Spells, spells))
	}
}

// joinSpells sorts spells by their start, and makes one of those of a state that touch, as at the border between two
// answers. Each lag keeps its own figure.
func joinSpells(spells []Spell) []Spell {
	slices.SortStableFunc(spells, func(a, b Spell) int { return a.From.Compare(b.From) })
	var joined []Spell
	latest := map[NodeState]int{}
	for _, spell := range spells {
		i, exists := latest[spell.State]
		if exists && spell.State != WasLagging && joined[i].Overlaps(spell.Span) {
			joined[i].Span = joined[i].Union(spell.Span)
			joined[i].Resolution = max(joined[i].Resolution, spell.Resolution)
			joined[i].Gap = max(joined[i].Gap, spell.Gap)
			continue
		}
		latest[spell.State] = len(joined)
		joined = append(joined, spell)
	}
	return joined
}

// Scraped lists the spans for which a metrics server has figures on the topic.
func (s *Snapshot) Scraped(topic Topic) []Span {
	var spans []Span
	for _, p := range s.Past {
		if p.Topic == topic {
			spans = append(spans, p.Scraped...)
		}
	}
	return spans
}

// WasScraped reports whether a metrics server has figures on the topic for any part of the span.
func (s *Snapshot) WasScraped(topic Topic, span Span) bool {
	return slices.ContainsFunc(s.Past, func(p *Past) bool {
		return p.Topic == topic && slices.ContainsFunc(p.Scraped, span.Overlaps)
	})
}
