package facts

import (
	"iter"
	"math"
	"slices"
	"time"

	"kubevitals/watch"
)

// MinTogether is how many nodes must fail together before they are taken to have a common cause.
const MinTogether = 3

// A SilentGroup is nodes whose heartbeats stopped together, whether or not they have come back since.
type SilentGroup struct {
	// Stops are in order.
	Stops []HeartbeatStop
	// Place is what they have that the nodes which went on beating have not, if there is such a thing.
	Place Place
	// Total means that next to no node went on beating.
	Total bool
}

// Names lists the nodes, sorted.
func (g SilentGroup) Names() []string {
	names := make([]string, len(g.Stops))
	for i, s := range g.Stops {
		names[i] = s.Node.Name
	}
	slices.Sort(names)
	return names
}

// Located reports whether the group shows where to look.
func (g SilentGroup) Located() bool { return g.Total || len(g.Place.Values) > 0 }

type silentGroups []SilentGroup

// SilentGroups returns the groups that are still down in part, or stopped within the rules' window.
func SilentGroups(v *View) []SilentGroup {
	return Once(v, func(v *View) (all silentGroups) {
		for run := range splitAtPauses(v, heartbeatStops(v)) {
			current := slices.ContainsFunc(run, func(s HeartbeatStop) bool { return s.Back.IsZero() || v.Age(s.Marked) < Window })
			if current && len(run) >= MinTogether && countUnplanned(run) > 0 {
				all = append(all, locateStops(v, run)...)
			}
		}
		return slices.DeleteFunc(all, func(g SilentGroup) bool {
			// Cordoned nodes count if they went down with a whole place. Otherwise they are probably maintenance.
			count := countUnplanned(g.Stops)
			return len(g.Stops) < MinTogether || count == 0 || !g.Located() && count*2 <= len(g.Stops)
		})
	})
}

// splitAtPauses cuts the stops wherever there is a pause. Nodes that fail at one moment sent their
// last heartbeats over a quarter of the grace period, and the controller marks them every 5 s.
func splitAtPauses(v *View, all []HeartbeatStop) iter.Seq[[]HeartbeatStop] {
	pause := max(v.Grace.Period/2, 6*time.Second)
	return func(yield func([]HeartbeatStop) bool) {
		first, among := 0, map[*watch.NodeRecord]bool{}
		for i, s := range all {
			if among[s.Node] || i > first && s.At.Sub(all[i-1].At) > pause {
				if !yield(all[first:i]) {
					return
				}
				first = i
				clear(among)
			}
			among[s.Node] = true
		}
		yield(all[first:])
	}
}

// countUnplanned counts the stops that nothing announced.
func countUnplanned(run []HeartbeatStop) (count int) {
	for _, s := range run {
		if !s.Planned {
			count++
		}
	}
	return count
}

// locateStops contrasts the stopped nodes with the others. It splits off a place that
// is wholly down from nodes that merely stopped at the same time.
func locateStops(v *View, run []HeartbeatStop) (all []SilentGroup) {
	sick, well := stoppedAndSurviving(v, run)
	if len(well)*9 <= len(run) {
		return []SilentGroup{{Stops: run, Total: true}}
	}
	places := Places(v, sick, well)
	if len(places) > 0 && places[0].Nodes == len(sick) {
		return []SilentGroup{{Stops: run, Place: places[0]}}
	}
	share, rest := float64(len(run))/float64(len(run)+len(well)), run
	for _, place := range places {
		left := make([]*watch.Node, len(rest))
		for i, s := range rest {
			left[i] = s.Node.LastKnown()
		}
		down := place.Whole(left, func(nodes int) bool {
			significant := nodes*4 >= len(run)*3 || math.Pow(share, float64(nodes)) < 0.05
			return nodes >= MinTogether && significant
		})
		if down.Nodes == 0 {
			continue
		}
		var in, out []HeartbeatStop
		for i, s := range rest {
			if down.Has(left[i]) {
				in = append(in, s)
			} else {
				out = append(out, s)
			}
		}
		all, rest = append(all, SilentGroup{Stops: in, Place: down}), out
	}
	return append(all, SilentGroup{Stops: rest})
}

// stoppedAndSurviving returns the stopped nodes, and those that are known to have outlived the stop.
// A node that was down already, or whose next heartbeat is not yet due, is in neither.
func stoppedAndSurviving(v *View, run []HeartbeatStop) (sick, well []*watch.Node) {
	stopped := make(map[*watch.NodeRecord]bool, len(run))
	for _, s := range run {
		stopped[s.Node] = true
		if n := s.Node.LastKnown(); n != nil {
			sick = append(sick, n)
		}
	}
	last := run[len(run)-1].At
	wouldBeMarked := v.Age(last) > v.Grace.Period+10*time.Second
	for n := range v.Registered() {
		outlived := n.LastBeat.Sub(last) > v.Grace.Period/4 || wouldBeMarked
		if !stopped[n] && outlived && inServiceAt(n, last) && inServiceAt(n, last.Add(v.Grace.Period)) {
			well = append(well, n.Node)
		}
	}
	return sick, well
}

type sharedStops map[sharedStop]bool

type sharedStop struct {
	node   string
	marked time.Time
}

// WentDownWithPlace reports whether we saw the node leave Ready along with all of its place, which is no fault of its own.
func WentDownWithPlace(v *View, n *watch.NodeRecord, left watch.Transition) bool {
	return Once(v, func(v *View) sharedStops {
		shared := sharedStops{}
		for _, g := range SilentGroups(v) {
			for _, s := range g.Stops {
				shared[sharedStop{s.Node.Name, s.Marked}] = s.Watched && g.Located()
			}
		}
		return shared
	})[sharedStop{n.Name, left.At}]
}
