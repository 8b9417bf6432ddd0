package past

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// A Scene is troubles that belong together: those of one node that came soon after one another, those of nodes that
// failed at once, or the failure of one DaemonSet's pods.
type Scene struct {
	watch.Span
	// Key differs between scenes, and changes whenever a witness adds to one.
	Key string
	// Script yields the observations, in order. One with Judged set asks for the rules to be run.
	Script iter.Seq[watch.Observation]

	troubles []trouble
	// daemonSet is set if the scene is about one.
	daemonSet watch.Ref
	// records holds the scene's nodes as we found them, and recollections all that witnesses have told of each.
	records       map[string]*watch.NodeRecord
	recollections map[string][]*watch.Recollection
}

func (s *Scene) isFaint() bool {
	return !slices.ContainsFunc(s.troubles, func(t trouble) bool { return !t.faint })
}

// togetherPause is the longest pause between the starts of outages that may have one cause.
const togetherPause = time.Minute

// groupTroubles splits troubles into those of each scene. They must be sorted by node, and then by time.
func groupTroubles(troubles []trouble) [][]trouble {
	runs := runsOf(troubles)
	// sceneOf links each run to another of its scene, and one run of each scene to itself.
	sceneOf := make([]int, len(runs))
	root := func(run int) int {
		for sceneOf[run] != run {
			run = sceneOf[run]
		}
		return run
	}
	var outages []outageInRun
	for i, run := range runs {
		sceneOf[i] = i
		for j := range run {
			if run[j].state.IsDown() {
				outages = append(outages, outageInRun{&run[j], i})
			}
		}
	}
	for _, wave := range wavesOf(outages) {
		alignStarts(wave)
		for _, o := range wave {
			sceneOf[root(o.run)] = root(wave[0].run)
		}
	}
	byScene := map[int][]trouble{}
	for i, run := range runs {
		byScene[root(i)] = append(byScene[root(i)], run...)
	}
	var groups [][]trouble
	for _, scene := range slices.Sorted(maps.Keys(byScene)) {
		groups = append(groups, byScene[scene])
	}
	return groups
}

// runsOf splits the troubles into those of one node that are judged together. The rules give a node one cause at a
// time, so a few troubles with a calm between them are judged apart. Many within one window are the flapping of one
// fault.
func runsOf(troubles []trouble) (runs [][]trouble) {
	const calm, mostApart = 3 * time.Minute, 3
	pausesFor := func(pause time.Duration) func(before, t trouble) bool {
		return func(before, t trouble) bool { return t.node != before.node || t.From.Sub(before.To) > pause }
	}
	for _, run := range splitAtPauses(troubles, pausesFor(facts.Window)) {
		outages := facts.Filter(run, func(t trouble) bool { return t.state.IsDown() })
		// A sign or a pressure that spans a pause may be the cause on both sides of it.
		if len(outages) > mostApart || hasNested(run) {
			runs = append(runs, run)
			continue
		}
		parts := splitAtPauses(run, pausesFor(calm))
		for i, before := range parts[:len(parts)-1] {
			parts[i+1][0].calmFrom = before[len(before)-1].To.Add(aftermath)
		}
		runs = append(runs, parts...)
	}
	return runs
}

// hasNested reports whether a trouble ends before the one before it does.
func hasNested(troubles []trouble) bool {
	return !slices.IsSortedFunc(troubles, func(a, b trouble) int { return a.To.Compare(b.To) })
}

type outageInRun struct {
	*trouble
	run int
}

// wavesOf returns the groups of enough outages that began together to have a common cause.
func wavesOf(outages []outageInRun) [][]outageInRun {
	slices.SortStableFunc(outages, func(a, b outageInRun) int { return a.From.Compare(b.From) })
	waves := splitAtPauses(outages, func(before, o outageInRun) bool {
		return o.From.Sub(before.From) > max(togetherPause, o.resolution)
	})
	return facts.Filter(waves, func(wave []outageInRun) bool { return len(wave) >= facts.MinTogether })
}

// alignStarts gives the wave's start to each outage that may have begun then, as far as its record tells. The rules
// take nodes to have failed together only if their starts are seconds apart.
func alignStarts(wave []outageInRun) {
	start := wave[0].From
	for _, o := range wave {
		if o.startUnknown || o.From.Sub(start) <= o.resolution {
			o.From = start
		}
	}
}

// nodeScene gathers all that is known of the nodes that had the troubles.
func (m *Memory) nodeScene(s *watch.Snapshot, troubles []trouble) *Scene {
	scene := &Scene{
		Span: troubles[0].Span, troubles: troubles,
		records: map[string]*watch.NodeRecord{}, recollections: map[string][]*watch.Recollection{},
	}
	var key strings.Builder
	for _, t := range troubles {
		scene.Span = scene.Union(t.Span)
		scene.records[t.node] = m.recordOf(s, t.node)
		fmt.Fprintln(&key, t.node, t.state, t.From.Unix(), t.To.Unix(), t.sources, t.deleted)
	}
	for _, name := range slices.Sorted(maps.Keys(scene.records)) {
		for _, r := range s.Node(name).Recollections {
			if r.Overlaps(scene.Span) {
				scene.recollections[name] = append(scene.recollections[name], r)
				fmt.Fprintln(&key, name, r.Witness, r.From.Unix(), r.To.Unix(), r.Err)
			}
		}
	}
	scene.Key = key.String()
	scene.Script = func(yield func(watch.Observation) bool) { scene.nodeScript(s).play(yield) }
	return scene
}
