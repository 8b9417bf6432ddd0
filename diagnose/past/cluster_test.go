package past_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose"
	"kubevitals/watch"
	"kubevitals/watch/nodelog"
)

// arrival is when the tests' operator comes. Times are given as minutes before that.
var arrival = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func ago(minutes float64) time.Time {
	return arrival.Add(-time.Duration(minutes * float64(time.Minute)))
}

func span(from, to float64) watch.Span { return watch.Span{From: ago(from), To: ago(to)} }

// A cluster is what a first list finds: healthy nodes n0, n1 and so on in three zones, which are a month old.
type cluster struct {
	nodes  []*watch.Node
	listed []watch.Observation
	// told holds what witnesses tell once the cluster has loaded.
	told []watch.Observation
}

const month = 30 * 24 * 60

func newCluster(size int) *cluster {
	c := &cluster{}
	for i := range size {
		n := &watch.Node{
			Name: fmt.Sprint("n", i), UID: fmt.Sprint(i), Created: ago(month),
			Labels: map[string]string{"topology.kubernetes.io/zone": string(rune('a' + i%3))},
		}
		c.nodes = append(c.nodes, n)
		c.backFromSilence(i, month)
	}
	return c
}

// backFromSilence dates all of a node's conditions, as its return from Unknown does.
func (c *cluster) backFromSilence(node int, minutes float64) {
	c.nodes[node].Conditions = []watch.Condition{
		{Type: "MemoryPressure", Status: "False", Since: ago(minutes)},
		{Type: "DiskPressure", Status: "False", Since: ago(minutes)},
		{Type: "Ready", Status: "True", Since: ago(minutes)},
	}
}

func (c *cluster) setCondition(node int, condition watch.Condition) {
	conditions := c.nodes[node].Conditions
	i := slices.IndexFunc(conditions, func(old watch.Condition) bool { return old.Type == condition.Type })
	conditions[i] = condition
}

// event adds one event of a node, which came at all those times.
func (c *cluster) event(node int, by, reason string, minutes ...float64) {
	c.listed = append(c.listed, watch.Observation{Event: &watch.Event{
		UID: fmt.Sprint(len(c.listed)), Object: watch.NodeRef(fmt.Sprint("n", node)), By: by, Reason: reason,
		Warning: reason == "SystemOOM" || reason == "Rebooted",
		Count:   len(minutes), First: ago(minutes[0]), Last: ago(minutes[len(minutes)-1]),
	}})
}

// silence leaves the traces of one outage that the events still have.
func (c *cluster) silence(node int, from, to float64) {
	c.event(node, "node-controller", "NodeNotReady", from)
	c.event(node, "kubelet", "NodeReady", to)
	c.backFromSilence(node, to)
}

func (c *cluster) pod(node int, owner string, created float64) *watch.Pod {
	p := &watch.Pod{
		Namespace: "db", Name: fmt.Sprint(owner, "-", node), UID: fmt.Sprint(owner, node), Created: ago(created),
		OwnerKind: "StatefulSet", OwnerName: owner, Node: fmt.Sprint("n", node), Bound: true, Phase: "Running",
		Ready: true, ContainersReady: true, ReadyChanged: ago(created),
	}
	c.listed = append(c.listed, watch.Observation{Pod: p})
	return p
}

// scraped adds a metrics server's answer on the last day, in which every present node existed.
func (c *cluster) scraped(gone []watch.Life, spells ...watch.Spell) {
	day := span(24*60, 0)
	p := &watch.Past{Topic: watch.PastOutages, Span: day, Resolution: time.Minute, Scraped: []watch.Span{day}, Lives: gone}
	for _, n := range c.nodes {
		p.Lives = append(p.Lives, watch.Life{Node: n.Name, Span: watch.Span{From: n.Created, To: arrival}})
	}
	for _, spell := range spells {
		spell.Resolution = time.Minute
		p.Spells = append(p.Spells, spell)
	}
	c.told = append(c.told, watch.Observation{Past: p})
}

func spell(node string, state watch.NodeState, from, to float64) watch.Spell {
	return watch.Spell{Node: node, State: state, Span: span(from, to)}
}

// journal adds a reading of a span of the node's journal. Each line begins with its age in minutes.
func (c *cluster) journal(t *testing.T, node int, read watch.Span, lines ...string) {
	t.Helper()
	name := fmt.Sprint("n", node)
	var text strings.Builder
	for _, line := range lines {
		var minutes float64
		age, message, _ := strings.Cut(line, " ")
		if _, err := fmt.Sscan(age, &minutes); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintln(&text, ago(minutes).Format("2006-01-02T15:04:05.000000Z"), name, message)
	}
	log, err := nodelog.Facts(name, []nodelog.Part{{Name: "journal", Text: []byte(text.String())}}, read.To)
	if err != nil {
		t.Fatal(err)
	}
	recollection := &watch.Recollection{Node: name, Witness: watch.FromJournal, Span: read, Log: log}
	c.told = append(c.told, watch.Observation{Recollection: recollection})
}

// recall loads the cluster, lets the witnesses tell, and returns the past.
func (c *cluster) recall() *diagnose.Past {
	history := watch.NewHistory()
	apply := func(all ...watch.Observation) {
		for _, o := range all {
			o.At = arrival
			o.Op = watch.Listed
			history.Apply(o)
		}
	}
	apply(watch.Observation{Server: &watch.Server{Minor: 34}})
	for _, n := range c.nodes {
		apply(watch.Observation{Node: n})
	}
	apply(c.listed...)
	for _, stream := range watch.Streams() {
		apply(watch.Observation{Status: &watch.Status{Stream: stream, State: watch.Live}})
	}
	var recaller diagnose.Recaller
	recaller.Recall(history.Snapshot(arrival))
	apply(c.told...)
	return recaller.Recall(history.Snapshot(arrival))
}

// outline gives each incident as "11:00:00-11:02:00 rule object: summary", with ? for an end that is not known.
func outline(p *diagnose.Past) []string {
	var lines []string
	for _, incident := range p.Incidents {
		root := incident.Root()
		start, end := root.Since.Format(time.TimeOnly), root.Until.Format(time.TimeOnly)
		if root.Remembered.StartUnknown {
			start = "?"
		}
		if root.Remembered.EndUnknown {
			end = "?"
		}
		lines = append(lines, fmt.Sprintf("%s-%s %s %s: %s", start, end, root.Rule, root.Object, root.Summary))
	}
	return lines
}

// expect demands exactly these incidents, the latest first, and returns the past.
func (c *cluster) expect(t *testing.T, want ...string) *diagnose.Past {
	t.Helper()
	p := c.recall()
	if got := outline(p); !slices.Equal(got, want) {
		t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return p
}
