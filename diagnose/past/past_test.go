package past_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

func TestAnOutageIsRememberedFromEventsWithItsImpact(t *testing.T) {
	c := newCluster(6)
	c.silence(1, 40, 37)
	c.pod(1, "postgres", 600)
	c.pod(2, "postgres", 600)
	p := c.expect(t, "11:20:00-11:23:00 node-silent n1: silent: Unknown for 3m")
	root := p.Incidents[0].Root()
	if got := root.Remembered.String(); got != "remembered by the cluster, to within 1s" || len(root.Fixes) > 0 {
		t.Errorf("it is %s, with the fixes %v", got, root.Fixes)
	}
	if losses := root.LossesOverTime; len(losses) != 1 || losses[0].Worst.Pods != 1 || losses[0].Worst.Ready != 1 {
		t.Errorf("the losses are %+v", losses)
	}
	if len(p.Questions) != 1 || p.Questions[0].Node != "n1" || !p.Questions[0].Contains(ago(42)) {
		t.Errorf("the questions are %+v", p.Questions)
	}
}

func TestAZoneThatFlappedThreeTimesKeepsItsFirstAndLastOutage(t *testing.T) {
	c := newCluster(9)
	for _, node := range []int{0, 3, 6} {
		c.event(node, "node-controller", "NodeNotReady", 50, 45, 40)
		c.event(node, "kubelet", "NodeReady", 49, 44, 39)
		c.backFromSilence(node, 39)
	}
	const summary = " mass-silence cluster: 3 of 9 nodes went silent together; this is all of zone a"
	p := c.expect(t, "11:20:00-11:21:00"+summary, "11:10:00-11:11:00"+summary)
	if evidence := fmt.Sprint(p.Incidents[0].Root().Evidence); !strings.Contains(evidence, "came 3 times") {
		t.Errorf("nothing tells of the third outage: %s", evidence)
	}
}

func TestAnEndThatTheEventsHaveLostIsNotMadeUp(t *testing.T) {
	c := newCluster(6)
	c.event(1, "node-controller", "NodeNotReady", 55, 20)
	c.backFromSilence(1, 18)
	c.expect(t,
		"11:40:00-11:42:00 node-silent n1: silent: Unknown for 2m",
		"11:05:00-? node-silent n1: silent: Unknown for an unknown time")
}

func TestNodesThatTurnedReadyTogetherAreOneIncident(t *testing.T) {
	c := newCluster(42)
	for i := range 14 {
		c.backFromSilence(3*i, 120+float64(i)/10)
	}
	c.expect(t, "?-10:00:00 mass-silence cluster: 14 of 42 nodes went silent together; this is all of zone a")
}

func TestAReturnAloneIsAnIncidentOnlyIfTheNodeKeptItsPods(t *testing.T) {
	c := newCluster(6)
	c.backFromSilence(1, 300)
	c.pod(1, "postgres", 200)
	c.expect(t)
	c.pod(1, "redis", 600)
	c.expect(t, "?-07:00:00 node-silent n1: silent: Unknown for an unknown time")
}

func TestPressureThatHasEndedIsRemembered(t *testing.T) {
	c := newCluster(6)
	c.setCondition(2, watch.Condition{Type: "DiskPressure", Status: "False", Since: ago(30)})
	c.event(2, "kubelet", "NodeHasDiskPressure", 45)
	p := c.recall()
	if got := outline(p); len(got) != 1 || !strings.HasPrefix(got[0], "11:15:00-11:30:00 node-pressure n2") {
		t.Errorf("got %q", got)
	}
}

func TestTroubleThatGoesOnIsLeftToTheLiveRules(t *testing.T) {
	c := newCluster(6)
	c.event(1, "node-controller", "NodeNotReady", 30)
	c.event(1, "kubelet", "SystemOOM", 31)
	c.setCondition(1, watch.Condition{Type: "Ready", Status: "Unknown", Since: ago(30)})
	c.scraped(nil, spell("n1", watch.WasUnknown, 30, 0))
	c.expect(t)
}

var stoppedKubelet = []string{
	"130 kubelet[7]: I0102 09:50:00.000000 7 kubelet.go:1] all is well",
	"123 systemd[1]: Stopping kubelet.service - kubelet...",
	"123 systemd[1]: Stopped kubelet.service - kubelet.",
	"120.1 systemd[1]: Started kubelet.service - kubelet.",
}

func TestTheJournalGivesTheCauseAndTheStartThatTheClusterHasForgotten(t *testing.T) {
	c := newCluster(6)
	c.backFromSilence(1, 120)
	c.pod(1, "postgres", 600)
	asked := c.recall().Questions[0]
	c.journal(t, 1, asked.Span, stoppedKubelet...)
	p := c.expect(t, "09:57:00-10:00:00 process-exits n1: its kubelet was stopped for 3m")
	if got := p.Incidents[0].Root().Remembered.String(); got != "remembered by the cluster, the journal, to within 20s" {
		t.Errorf("it is %s", got)
	}
}

func TestAnErrorThatANodeAlwaysLogsIsNoIncident(t *testing.T) {
	c := newCluster(6)
	c.silence(1, 40, 37)
	var lines []string
	for minutes := 50.0; minutes > 36; minutes -= 0.25 {
		lines = append(lines, fmt.Sprint(minutes, " kubelet[7]: E0102 11:00:00.000000 7 odd.go:1] the widget is askew"))
	}
	c.journal(t, 1, span(50, 36), lines...)
	if got := outline(c.recall()); len(got) != 1 || !strings.Contains(got[0], "11:23:00") {
		t.Errorf("got %q", got)
	}
}

func TestAKillForTheNodesMemoryIsAnIncidentAndOneAtALimitIsNot(t *testing.T) {
	for unlimited, want := range map[bool][]string{
		true: {"09:00:00-09:00:00 node-starved n1: it ran out of memory: " +
			"the kernel killed pod db/cache-1, which has no memory limit"},
		false: nil,
	} {
		c := newCluster(6)
		c.pod(1, "cache", 600).Details = &watch.PodDetail{Containers: []watch.Container{
			{Name: "main", Restarts: 1, Exit: "OOMKilled", ExitedAt: ago(180), NoMemoryLimit: unlimited},
		}}
		c.expect(t, want...)
	}
}

func TestANodeThatFailedAndWasDeletedIsRememberedByAMetricsServer(t *testing.T) {
	c := newCluster(6)
	gone := []watch.Life{{Node: "old", Span: span(month, 290)}}
	c.scraped(gone, spell("old", watch.WasUnknown, 300, 290))
	c.expect(t, "07:00:00-07:10:00 node-silent old: silent: Unknown for 10m; then its Node was deleted")
}

func TestTwoWitnessesOfOneOutageGiveOneIncidentWithTheBetterTimes(t *testing.T) {
	c := newCluster(6)
	c.silence(1, 40, 37)
	c.scraped(nil, spell("n1", watch.WasUnknown, 39.5, 36.5), spell("n1", watch.WasNotReady, 36.5, 36))
	c.expect(t, "11:20:00-11:23:00 node-silent n1: silent: Unknown for 3m")
}

func TestADaemonSetsFailureOutlivesItsRollback(t *testing.T) {
	for lasted, want := range map[float64][]string{
		8:   {"11:20:00-11:29:00 daemon-pod-crashing db/agent: crashing on 2 nodes: a container keeps exiting"},
		0.2: nil,
	} {
		c := newCluster(6)
		c.listed = append(c.listed, watch.Observation{DaemonSet: &watch.DaemonSet{Namespace: "db", Name: "agent"}})
		for node := range 6 {
			if node >= 2 {
				c.pod(node, "agent", 600).OwnerKind = watch.KindDaemonSet
				continue
			}
			c.pod(node, "agent", 40-lasted*9/8).OwnerKind = watch.KindDaemonSet
			c.listed = append(c.listed, watch.Observation{Event: &watch.Event{
				UID: fmt.Sprint("bad", node), Warning: true, Reason: "BackOff", Host: fmt.Sprint("n", node),
				Object:  watch.Ref{Kind: watch.KindPod, Namespace: "db", Name: fmt.Sprint("agent-bad", node)},
				Message: "Back-off restarting failed container main", Count: 9, First: ago(40), Last: ago(40 - lasted),
			}})
		}
		c.expect(t, want...)
	}
}

// A day of upgrades and scaling leaves many traces of downtime, and none of them is an incident, whichever witnesses
// there are.
func TestAHealthyDayHasNoIncident(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		c := newCluster(12 + random.IntN(20))
		var spells []watch.Spell
		var gone []watch.Life
		at := 10 + random.Float64()*600
		for batch := range slices.Chunk(c.nodes, 1+random.IntN(4)) {
			down := 2 + random.Float64()*8
			for _, n := range batch {
				spells = append(spells, upgrade(c, slices.Index(c.nodes, n), at+random.Float64()/2, down, seed%2 == 0)...)
			}
			at += down + 3 + random.Float64()*20
		}
		for i := range random.IntN(10) {
			name := fmt.Sprint("scaled", i)
			left := 5 + random.Float64()*600
			joined := left + 20 + random.Float64()*600
			gone = append(gone, watch.Life{Node: name, Span: span(joined, left)})
			spells = append(spells, spell(name, watch.WasNotReady, joined+0.5, joined-2),
				spell(name, watch.WasClosed, left+3, left), spell(name, watch.WasUnknown, left+2, left))
		}
		c.expect(t)
		c.scraped(gone, spells...)
		c.expect(t)
	}
}

// upgrade drains a node, and reboots it or only restarts its kubelet. It is back at that time, after so many minutes.
func upgrade(c *cluster, node int, back, down float64, reboots bool) []watch.Spell {
	name := c.nodes[node].Name
	event := func(by, reason string, minutes float64) {
		if minutes < 60 { // Older events have expired.
			c.event(node, by, reason, minutes)
		}
	}
	event("kubelet", "NodeNotSchedulable", back+down+2)
	event("kubelet", "Starting", back+0.2)
	event("kubelet", "NodeNotReady", back+0.15)
	event("kubelet", "NodeReady", back)
	event("kubelet", "NodeSchedulable", back-1)
	c.pod(node, "web", back-2)
	spells := []watch.Spell{
		spell(name, watch.WasClosed, back+down+2, back-1), spell(name, watch.WasNotReady, back+0.5, back-0.5),
	}
	if !reboots {
		c.setCondition(node, watch.Condition{Type: "Ready", Status: "True", Since: ago(back)})
		return spells
	}
	event("node-controller", "NodeNotReady", back+down)
	event("kubelet", "Rebooted", back+0.2)
	c.backFromSilence(node, back)
	return append(spells, spell(name, watch.WasUnknown, back+down, back))
}

// Whatever a metrics server remembers, each unplanned outage is in an incident that covers it, and IDs are unique.
func TestEveryOutageIsInAnIncident(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 2))
		c := newCluster(9)
		var spells []watch.Spell
		for _, n := range c.nodes {
			for at := 300 - float64(random.IntN(60)); at > 40; at -= float64(3 + random.IntN(200)) {
				length := float64(2 + random.IntN(25))
				spells = append(spells, spell(n.Name, watch.WasUnknown, at, at-length))
				at -= length
			}
		}
		c.scraped(nil, spells...)
		p := c.recall()
		ids := map[string]bool{}
		for _, incident := range p.Incidents {
			for _, f := range incident {
				if ids[f.ID] || f.Active() || f.Until.Before(f.Since) {
					t.Fatalf("seed %d: %s is told twice, or lasts from %v to %v", seed, f.ID, f.Since, f.Until)
				}
				ids[f.ID] = true
			}
		}
		for _, s := range spells {
			isCovered := false
			for _, incident := range p.Incidents {
				covers := incident.Span().Widened(time.Minute)
				if slices.Contains(incident.Outages(), s.Node) && covers.Contains(s.From) && covers.Contains(s.To) {
					isCovered = true
				}
			}
			if !isCovered {
				t.Fatalf("seed %d: no incident covers %+v:\n%s", seed, s, strings.Join(outline(p), "\n"))
			}
		}
	}
}

// These are the events of a real node whose disk starved, which then ran out of memory, and whose kubelet was stopped.
func TestThreeOutagesOfOneNodeKeepTheirOwnTimesAndCauses(t *testing.T) {
	c := newCluster(3)
	c.event(1, "node-controller", "NodeNotReady", 40, 32, 24)
	c.event(1, "kubelet", "NodeNotReady", 37, 29.5)
	c.event(1, "kubelet", "NodeReady", 50, 36.9, 29)
	c.event(1, "kubelet", "SystemOOM", 29.5)
	c.event(1, "kubelet", "Starting", 23)
	c.event(1, "kubelet", "SystemOOM", 23) // A kubelet that starts tells of every earlier kill again.
	c.backFromSilence(1, 23)
	const first = "11:20:00-11:23:00 node-silent n1: silent: Unknown for 3m"
	const last = "11:36:00-11:37:00 node-silent n1: silent: Unknown for 60s"
	const killed = " node-starved n1: it ran out of memory, and the kernel killed a process"
	c.expect(t, last, "11:30:30-11:30:30"+killed, first)

	// A pod that came after the first outage has the time of the second.
	cache := c.pod(1, "cache", 33)
	c.listed = append(c.listed, watch.Observation{Event: &watch.Event{
		UID: "pod", Object: cache.Ref(), Host: "n1", Reason: "NodeNotReady", Warning: true, Count: 1,
		First: ago(32), Last: ago(32),
	}})
	c.expect(t, last, "11:28:00-11:31:00"+killed+"; pod db/cache-1 landed 4m before", first)
}

func TestALargeOutageKeepsItsKillsAndItsImpact(t *testing.T) {
	const nodes = 360
	c := newCluster(nodes)
	for node := range nodes {
		c.pod(node, "cache", 600)
		if node%3 == 0 {
			c.silence(node, 40, 37)
		}
	}
	c.pod(1, "cache-again", 600).OwnerName = "cache"
	c.pod(2, "cache-since", 10).OwnerName = "cache" // This one was not yet there to serve.
	c.pod(3, "leak", 600).Details = &watch.PodDetail{Containers: []watch.Container{
		{Name: "main", Restarts: 1, Exit: "OOMKilled", ExitedAt: ago(39), NoMemoryLimit: true},
	}}
	all := slices.Concat(c.recall().Incidents...)
	if !slices.ContainsFunc(all, func(f *finding.Finding) bool { return strings.Contains(f.Summary, "db/leak-3") }) {
		t.Error("no finding names the pod that was killed")
	}
	i := slices.IndexFunc(all, func(f *finding.Finding) bool { return f.Object.Name == "n0" })
	if losses := all[i].LossesOverTime; len(losses) != 1 || losses[0].Worst.Ready != nodes*2/3+1 {
		t.Errorf("the losses on n0 are %+v", losses)
	}
}
