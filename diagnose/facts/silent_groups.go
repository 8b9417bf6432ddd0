package facts

import (
	"math"
	"slices"
	"time"

	"kubevitals/watch"
)

// This file finds nodes that went silent together, as when a rack loses power. splitAtPauses groups the heartbeat stops
// by time, and locateStops then looks for a place, which is a label that the stopped nodes have and the others lack.

// MinTogether is how many nodes must fail together before they are taken to have a common cause.
const MinTogether = 3

// A SilentGroup is nodes whose heartbeats stopped together, whether or not they have come back since.
type SilentGroup struct {
	// Stops are in order of time.
	Stops []HeartbeatStop
	// Place is what these nodes have and the nodes that went on beating lack, if there is such a thing.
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

// SilentGroups returns the groups that are still down in part, or that stopped within the Window.
func SilentGroups(v *View) []SilentGroup { return Once(v, findSilentGroups) }

type silentGroups []SilentGroup

func findSilentGroups(v *View) silentGroups {
	// Back is zero while the node is still down, and Marked is when it turned Unknown.
	isCurrent := func(s HeartbeatStop) bool { return s.Back.IsZero() || v.Age(s.Marked) < Window }
	var groups silentGroups
	for _, stops := range splitAtPauses(v, heartbeatStops(v)) {
		if len(stops) < MinTogether || countUnplanned(stops) == 0 || !slices.ContainsFunc(stops, isCurrent) {
			continue
		}
		for _, g := range locateStops(v, stops) {
			// Cordoned nodes count if they went down with a whole place. Otherwise they are probably maintenance.
			unplanned := countUnplanned(g.Stops)
			isMaintenance := unplanned == 0 || (!g.Located() && unplanned*2 <= len(g.Stops))
			if len(g.Stops) >= MinTogether && !isMaintenance {
				groups = append(groups, g)
			}
		}
	}
	return groups
}

// splitAtPauses cuts the stops wherever there is a pause, or a node stops again. Nodes that fail at one moment sent
// their last heartbeats over a quarter of the grace period, and the controller marks them every 5 s.
func splitAtPauses(v *View, stops []HeartbeatStop) [][]HeartbeatStop {
	pause := max(v.Grace.Period/2, 6*time.Second)
	var runs [][]HeartbeatStop
	first := 0
	inRun := map[*watch.NodeRecord]bool{}
	for i, s := range stops {
		afterPause := i > first && s.At.Sub(stops[i-1].At) > pause
		if afterPause || inRun[s.Node] {
			runs = append(runs, stops[first:i])
			first = i
			clear(inRun)
		}
		inRun[s.Node] = true
	}
	return append(runs, stops[first:])
}

// countUnplanned counts the stops of nodes that were neither cordoned nor on their way out beforehand.
func countUnplanned(stops []HeartbeatStop) int {
	count := 0
	for _, s := range stops {
		if !s.Planned {
			count++
		}
	}
	return count
}

// locateStops contrasts the stopped nodes with the others.
// It splits off each place that is wholly down from the nodes that merely stopped at the same time.
func locateStops(v *View, stops []HeartbeatStop) []SilentGroup {
	stopped, surviving := stoppedAndSurviving(v, stops)
	// If at most a tenth of the nodes survived, the outage counts as total.
	if len(surviving)*9 <= len(stops) {
		return []SilentGroup{{Stops: stops, Total: true}}
	}
	places := placesOf(v, stopped, surviving)
	if len(places) > 0 && places[0].Nodes == len(stopped) {
		return []SilentGroup{{Stops: stops, Place: places[0]}}
	}
	// A place counts if it has most of the stops, or if all of its nodes would hardly have stopped by chance.
	stoppedShare := float64(len(stops)) / float64(len(stops)+len(surviving))
	isSignificant := func(nodes int) bool {
		const significanceLevel = 0.05
		chanceOfAllStopping := math.Pow(stoppedShare, float64(nodes))
		hasThreeQuarters := nodes*4 >= len(stops)*3
		return nodes >= MinTogether && (hasThreeQuarters || chanceOfAllStopping < significanceLevel)
	}
	var groups []SilentGroup
	rest := stops
	for _, place := range places {
		restNodes := make([]*watch.Node, len(rest))
		for i, s := range rest {
			restNodes[i] = s.Node.LastKnown()
		}
		down := place.whollyAmong(restNodes, isSignificant)
		if down.Nodes == 0 {
			continue
		}
		inside := Filter(rest, func(s HeartbeatStop) bool { return down.Has(s.Node.LastKnown()) })
		groups = append(groups, SilentGroup{Stops: inside, Place: down})
		rest = Filter(rest, func(s HeartbeatStop) bool { return !down.Has(s.Node.LastKnown()) })
	}
	return append(groups, SilentGroup{Stops: rest})
}

// stoppedAndSurviving returns the stopped nodes, and those that are known to have outlived the stop.
// A node that was down already, or whose next heartbeat is not yet due, is in neither list.
func stoppedAndSurviving(v *View, stops []HeartbeatStop) (stopped, surviving []*watch.Node) {
	hasStopped := make(map[*watch.NodeRecord]bool, len(stops))
	for _, s := range stops {
		hasStopped[s.Node] = true
		if n := s.Node.LastKnown(); n != nil {
			stopped = append(stopped, n)
		}
	}
	last := stops[len(stops)-1].At
	// A node outlived the stop if it would have turned Unknown by now, or has sent a heartbeat well after the stop.
	// A replay of the past has no heartbeats, so there a node outlived it unless it is remembered otherwise.
	wouldBeMarked := v.Age(last) > v.Grace.Period+MarkingPatience || v.Covers().Remembered
	for n := range v.Registered() {
		outlived := wouldBeMarked || n.LastBeat.Sub(last) > v.Grace.Period/4
		if !hasStopped[n] && outlived && inServiceAt(n, last) && inServiceAt(n, last.Add(v.Grace.Period)) {
			surviving = append(surviving, n.Node)
		}
	}
	return stopped, surviving
}

// WentDownWithPlace reports whether we saw the node leave Ready along with all of its place, which is no fault of
// its own.
func WentDownWithPlace(v *View, n *watch.NodeRecord, left watch.Transition) bool {
	return Once(v, findStopsOfPlaces)[nodeMarked{n.Name, left.At}]
}

// A nodeMarked is a node with the moment at which it turned Unknown.
type nodeMarked struct {
	node string
	at   time.Time
}

type stopsOfPlaces map[nodeMarked]bool

func findStopsOfPlaces(v *View) stopsOfPlaces {
	stops := stopsOfPlaces{}
	for _, g := range SilentGroups(v) {
		for _, s := range g.Stops {
			stops[nodeMarked{s.Node.Name, s.Marked}] = s.Watched && g.Located()
		}
	}
	return stops
}
