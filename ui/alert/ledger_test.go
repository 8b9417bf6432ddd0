package alert

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"kubevitals/ui/report"
	"kubevitals/watch"
)

func TestADeadNodeGoesBeforeAFloodOfDaemonSets(t *testing.T) {
	l := newLedger("prod", nil)
	var stories []report.Story
	for i := range 125 {
		stories = append(stories, report.Story{daemonSet(strconv.Itoa(i), "n2")})
	}
	l.update(View{Now: start, Stories: stories, Muted: never})
	l.update(View{Now: start.Add(time.Second), Stories: append(stories, report.Story{dead("n1")}), Muted: never})
	if c, _ := l.nextDue(); c.alert.ID != "node-silent/n1" {
		t.Errorf("the first to go is %s", c.alert.ID)
	}
	l.update(View{Now: start.Add(time.Minute), Stories: []report.Story{{dead("n1")}}, Muted: never})
	if events := deliverAll(l); len(events) != 1 || events[0].Dropped != 125 {
		t.Errorf("got %+v", events)
	}
}

func TestAnEventThatAlwaysFailsHoldsUpNoOther(t *testing.T) {
	l := newLedger("prod", nil)
	l.update(View{Now: start, Stories: []report.Story{{dead("n1")}, {daemonSet("a", "n2")}}, Muted: never})
	first, _ := l.nextDue()
	l.markFailed(first, false)
	if second, due := l.nextDue(); !due || second.alert.ID != "a" {
		t.Errorf("got %+v", second)
	}
}

func TestABeginningThatMayHaveArrivedGetsItsEnd(t *testing.T) {
	l := newLedger("prod", nil)
	l.update(View{Now: start, Stories: []report.Story{{dead("n1")}}, Muted: never})
	c, _ := l.nextDue()
	l.markFailed(c, true)
	l.update(View{Now: start.Add(time.Minute), Muted: never})
	if events := deliverAll(l); len(events) != 1 || events[0].Kind != End {
		t.Errorf("got %+v", events)
	}
}

// A night is a pager on a simulated clock, and whoever gets its events.
type night struct {
	*testing.T
	seed   uint64
	random *rand.Rand
	now    time.Time
	file   string
	ledger *ledger

	down map[string]bool
	// lostSince is set while the cluster cannot be seen.
	lostSince time.Time
	// open holds the alerts that the receiver has open, and heard the nodes that it has been told are down.
	open  map[string]bool
	heard map[string]bool
}

func (n *night) view() View {
	v := View{Now: n.now, Muted: never, Blind: !n.lostSince.IsZero()}
	nodes := slices.Sorted(maps.Keys(n.down))
	switch {
	case v.Blind:
		v.Stories = ClusterLost(watch.Status{}, n.lostSince, n.now)
	case len(nodes) >= 3:
		v.Stories = []report.Story{zoneOf(nodes...)}
	default:
		for _, node := range nodes {
			v.Stories = append(v.Stories, report.Story{dead(node)})
		}
	}
	return v
}

// pass lets that much time go by, in which the command fails at that rate.
func (n *night) pass(d time.Duration, failureRate float64) {
	for end := n.now.Add(d); n.now.Before(end); n.now = n.now.Add(commandInterval) {
		n.ledger.update(n.view())
		c, due := n.ledger.nextDue()
		switch {
		case !due:
		case n.random.Float64() < failureRate:
			n.ledger.markFailed(c, false)
		default:
			n.receive(c)
		}
	}
}

// receive plays a command that works, and checks that each alert begins once before anything else.
func (n *night) receive(c change) {
	e := n.ledger.event(c)
	if n.open[e.Alert] == (e.Kind == Begin) {
		n.Fatalf("seed %d: %s of %s is out of turn", n.seed, e.Kind, e.Alert)
	}
	n.open[e.Alert] = true
	for subject := range c.alert.Subjects {
		if node, isDown := strings.CutPrefix(string(subject), "down/"); isDown && e.Kind != End {
			n.heard[node] = true
		}
	}
	if e.Kind == End {
		delete(n.open, e.Alert)
	}
	n.ledger.markDelivered(c, e)
}

// toggleLost loses the cluster, or finds it again.
func (n *night) toggleLost() {
	if n.lostSince.IsZero() {
		n.lostSince = n.now
	} else {
		n.lostSince = time.Time{}
	}
}

// restart replaces the ledger with one that is read from the state file.
func (n *night) restart() {
	if data := n.ledger.unsavedState(); data != nil {
		if err := writeState(n.file, data); err != nil {
			n.Fatal(err)
		}
	}
	deliveries, err := readState(n.file)
	if err != nil {
		n.Fatal(err)
	}
	n.ledger = newLedger("prod", deliveries)
}

// check lets the pager catch up, and demands that the receiver knows what is true.
func (n *night) check() {
	n.pass(5*time.Minute, 0)
	if !n.lostSince.IsZero() {
		if !n.open[clusterLost+"/Cluster/cluster"] {
			n.Fatalf("seed %d: nobody knows that the cluster is lost: %v", n.seed, n.open)
		}
		return
	}
	for node := range n.down {
		if !n.heard[node] {
			n.Fatalf("seed %d: nobody has heard of %s", n.seed, node)
		}
	}
	if (len(n.open) > 0) != (len(n.down) > 0) {
		n.Fatalf("seed %d: %v are down, and %v are open", n.seed, n.down, n.open)
	}
	maps.DeleteFunc(n.heard, func(node string, _ bool) bool { return !n.down[node] })
}

func TestTheReceiverComesToKnowWhatIsTrue(t *testing.T) {
	dir := t.TempDir()
	for seed := range uint64(300) {
		file := filepath.Join(dir, fmt.Sprint(seed))
		n := &night{
			T: t, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), now: start, file: file, ledger: newLedger("prod", nil),
			down: map[string]bool{}, open: map[string]bool{}, heard: map[string]bool{},
		}
		for range 40 {
			node := fmt.Sprint("n", n.random.IntN(9))
			switch n.random.IntN(8) {
			case 0, 1, 2:
				n.down[node] = true
			case 3, 4:
				delete(n.down, node)
			case 5:
				n.restart()
			case 6:
				n.toggleLost()
			case 7:
				n.check()
			}
			n.pass(time.Duration(n.random.IntN(40))*time.Second, n.random.Float64())
		}
		n.lostSince = time.Time{}
		n.check()
		clear(n.down)
		n.check()
	}
}

func TestStateFormat1Opens(t *testing.T) {
	deliveries, err := readState("testdata/state-1.json")
	if err != nil || len(deliveries) != 1 {
		t.Fatal(deliveries, err)
	}
	l := newLedger("prod", deliveries)
	l.update(View{Now: start, Stories: []report.Story{{dead("n1")}}, Muted: never})
	if events := deliverAll(l); len(events) > 0 {
		t.Errorf("it is told again: %+v", events)
	}
}
