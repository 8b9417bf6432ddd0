package dump

import (
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// How old a live node's last word can be: its Lease, with time for kubectl to run, and its status.
const (
	leaseAge  = 2 * time.Minute
	statusAge = 6 * time.Minute
)

// collecting is how long a collector may take from its first file to its last.
const collecting = 15 * time.Minute

// A clock gathers what the objects say of the time.
//
// Any timestamp says that the dump is no older than that. Only a live node's heartbeat also says that it is not much
// newer. Any one clock may be wrong, so the two are weighed against each other.
type clock struct {
	nodes  map[string]*watch.Node
	leases map[string]time.Time
	// stamps has the latest of each object that the control plane wrote.
	stamps []time.Time
	// leader is the last renewal by the scheduler or the controller manager.
	leader time.Time
	// hearsay is the latest by any node's clock, for when there is nothing better.
	hearsay time.Time
}

func later(a, b time.Time) time.Time { return words.Either(b.After(a), b, a) }

func (c *clock) hear(t time.Time) { c.hearsay = later(c.hearsay, t) }

func (c *clock) read(object source.Object, o watch.Observation) {
	if c.nodes == nil {
		c.nodes, c.leases = map[string]*watch.Node{}, map[string]time.Time{}
	}
	stamp := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil {
			stamp = later(stamp, entry.Time.Time)
		}
	}
	switch lease, _ := object.(*coordinationv1.Lease); {
	case o.Node != nil:
		if was := c.nodes[o.Node.Name]; was == nil || !lastWord(o.Node).Before(lastWord(was)) {
			c.nodes[o.Node.Name] = o.Node
		}
		if o.Node.Readiness() == watch.Unknown {
			stamp = later(stamp, o.Node.Condition("Ready").Since)
		}
	case o.Lease != nil:
		c.leases[o.Lease.Node] = later(c.leases[o.Lease.Node], o.Lease.Renewed)
	case lease != nil && lease.Spec.RenewTime != nil:
		stamp, c.leader = later(stamp, lease.Spec.RenewTime.Time), later(c.leader, lease.Spec.RenewTime.Time)
	case o.Event != nil && o.Event.Object.Kind == watch.KindDaemonSet:
		stamp = later(stamp, o.Event.Last)
	case o.Event != nil:
		c.hear(o.Event.Last)
	case o.Pod != nil:
		c.hear(o.Pod.ReadySince)
		for _, container := range o.Pod.Detail().Containers {
			c.hear(container.ExitedAt)
		}
	}
	if !stamp.IsZero() {
		c.stamps = append(c.stamps, stamp.UTC())
	}
}

// A beat is a live node's last word, and the time by which it would have given another.
type beat struct {
	at, due time.Time
	// sure is false for the status of a sick node, which may have stopped reporting for the same reason.
	sure, lease bool
}

func (c *clock) beats() (all []beat) {
	for _, name := range slices.Sorted(maps.Keys(c.nodes)) {
		n, renewed := c.nodes[name], c.leases[name]
		switch {
		case n.Readiness() == watch.Unknown:
		case renewed.After(n.Heartbeat.Add(-leaseAge)) && !renewed.IsZero():
			at := later(renewed, n.Heartbeat)
			all = append(all, beat{at, at.Add(leaseAge), true, true})
		case !n.Heartbeat.IsZero():
			all = append(all, beat{n.Heartbeat, n.Heartbeat.Add(statusAge), n.Readiness() == watch.Ready, false})
		}
	}
	slices.SortStableFunc(all, func(a, b beat) int { return a.at.Compare(b.at) })
	return all
}

// A dating is a dump's date, and how it was found.
type dating struct {
	at                time.Time
	how               string
	doubtful, undated bool
}

// weigh returns the zero dating if nothing has a time.
func (c *clock) weigh() dating {
	beats := c.beats()
	slices.SortFunc(c.stamps, time.Time.Compare)
	if len(beats) == 0 {
		d := dating{at: slices.MaxFunc(append(c.stamps, c.hearsay), time.Time.Compare), doubtful: true,
			how: "its latest timestamp; no live node confirms that, so it may be later"}
		if !c.leader.IsZero() && d.at.Sub(c.leader) < leaseAge {
			d.how, d.doubtful = "the control plane's Leases", false
		}
		return d
	}
	middle := beats[(len(beats)-1)/2]
	first, _ := slices.BinarySearchFunc(c.stamps, middle.due, time.Time.Compare)
	ahead := slices.Clone(c.stamps[first:])
	var agreeing, leases int
	var sure bool
	for _, b := range beats {
		if b.at.After(middle.due) {
			ahead = append(ahead, b.at)
		} else if !b.due.Before(middle.at) {
			agreeing, leases, sure = agreeing+1, leases+words.Bit(b.lease), sure || b.sure
		}
	}
	slices.SortFunc(ahead, time.Time.Compare)
	if len(ahead) > agreeing {
		at := confirmed(ahead)
		return dating{at: at, doubtful: at.Sub(middle.due) > collecting, how: fmt.Sprintf(
			"%s, which outweigh %s of %s earlier", words.Count(len(ahead), "timestamp"),
			words.Count(agreeing, "heartbeat"), words.Duration(at.Sub(middle.at)))}
	}
	d := dating{at: middle.at, doubtful: !sure || len(ahead) == agreeing && ahead[0].Sub(middle.due) > collecting}
	if first > 0 {
		d.at = later(d.at, c.stamps[first-1])
	}
	switch nodes := words.Count(agreeing, "live node"); {
	case leases > 0:
		d.how = words.Agree(agreeing, "the Lease of ", "the Leases of ") + nodes
	case sure:
		d.how = "the status of " + nodes + ", which may be 5m older than the dump"
	default:
		d.how = "the status of sick nodes alone, so it may be later"
	}
	if len(ahead) > 0 {
		d.how += fmt.Sprintf("; %s up to %s later %s not believed", words.Count(len(ahead), "timestamp"),
			words.Duration(ahead[len(ahead)-1].Sub(d.at)), words.Agree(len(ahead), "is", "are"))
	}
	return d
}

// confirmed returns the latest of the sorted times that another is close to, or else the earliest.
func confirmed(times []time.Time) time.Time {
	i := len(times) - 1
	for i > 0 && times[i].Sub(times[i-1]) > collecting {
		i--
	}
	return times[i]
}

func (p *picture) date(logs []*watch.Log, now time.Time) dating {
	for o := range p.paste.Objects(time.Time{}) {
		if o.Form == watch.Described && (o.Stream == watch.Nodes || o.Stream == watch.Leases) {
			p.clock.read(o.Object, observe(source.Named(o.Stream), o.Object))
		}
	}
	p.clock.stamps = append(p.clock.stamps, p.paste.Stamps()...)
	if d := p.clock.weigh(); !d.at.IsZero() {
		return d
	}
	// A log does not say its time zone, so it dates only what has no date of its own.
	d := dating{how: "the end of its log"}
	for _, l := range logs {
		d.at = later(d.at, l.To)
	}
	if d.at.IsZero() {
		return dating{at: now.UTC().Truncate(24 * time.Hour), undated: true}
	}
	return d
}
