package past_test

import (
	"testing"
	"time"

	"kubevitals/watch"
)

func TestAStragglerDoesNotMakeAWaveAnUpgrade(t *testing.T) {
	c := newCluster(42)
	for i := range 13 {
		c.backFromSilence(3*i, 120+float64(i)/10)
	}
	c.backFromSilence(39, 110)
	c.expect(t, "?-10:00:00 mass-silence cluster: 13 of 42 nodes went silent together; this is all of zone a")
	for i := range 13 {
		c.backFromSilence(3*i+1, 100+float64(i)/10)
	}
	c.expect(t)
}

func TestADrainAfterTheFailureExcusesNothing(t *testing.T) {
	c := newCluster(6)
	c.silence(1, 30, 24)
	c.event(1, "kubelet", "NodeNotSchedulable", 24)
	c.event(1, "kubelet", "NodeSchedulable", 20)
	c.expect(t, "11:30:00-11:36:00 node-silent n1: silent: Unknown for 6m")
}

func TestAMetricsServerOverrulesAGuessAtAPlan(t *testing.T) {
	c := newCluster(6)
	c.silence(1, 55, 50)
	c.event(1, "kubelet", "NodeSchedulable", 45)
	c.expect(t)
	c.scraped(nil, spell("n1", watch.WasUnknown, 55, 50), spell("n1", watch.WasClosed, 52, 45))
	c.expect(t, "11:05:00-11:10:00 node-silent n1: silent: Unknown for 5m")
}

func TestTheFirstOfTwoPlannedRebootsIsNoIncident(t *testing.T) {
	c := newCluster(6)
	c.event(1, "node-controller", "NodeNotReady", 75, 30)
	c.event(1, "kubelet", "NodeNotSchedulable", 33)
	c.event(1, "kubelet", "NodeReady", 27)
	c.backFromSilence(1, 27)
	c.expect(t)
}

func TestAParkedMachineIsExcusedForAnyTime(t *testing.T) {
	for state, want := range map[watch.NodeState][]string{
		watch.WasClosed:  nil,
		watch.WasLagging: {"02:00:00-10:00:00 node-silent n1: silent: Unknown for 8h"},
	} {
		c := newCluster(6)
		c.backFromSilence(1, 120)
		c.scraped(nil, spell("n1", state, 605, 120), spell("n1", watch.WasUnknown, 600, 120),
			spell("n1", watch.WasStopped, 599, 121))
		c.expect(t, want...)
	}
}

func TestASpotMachineThatShutsDownIsNoIncident(t *testing.T) {
	for deleted, want := range map[float64]int{297: 0, 285: 1} {
		c := newCluster(6)
		c.scraped([]watch.Life{{Node: "spot", Span: span(month, deleted)}},
			spell("spot", watch.WasNotReady, 300, 299), spell("spot", watch.WasUnknown, 299, deleted))
		if got := outline(c.recall()); len(got) != want {
			t.Errorf("deleted %v minutes ago: %q", deleted, got)
		}
	}
}

func TestEachJoinUnderANameThatIsUsedAgainIsExcused(t *testing.T) {
	c := newCluster(6)
	gone := []watch.Life{{Node: "pool-1", Span: span(900, 100)}}
	joining := spell("pool-1", watch.WasNotReady, 400, 397)
	c.scraped(gone, joining, spell("pool-1", watch.WasCreated, 400, 400))
	c.expect(t)
	c = newCluster(6)
	c.scraped(gone, joining)
	if got := outline(c.recall()); len(got) != 1 {
		t.Errorf("with no new Node: %q", got)
	}
}

func TestEachOfManyFlapsKeepsItsLength(t *testing.T) {
	c := newCluster(9)
	var spells []watch.Spell
	for flap := range 30 {
		for _, node := range []string{"n0", "n3", "n6"} {
			spells = append(spells, spell(node, watch.WasUnknown, float64(600-10*flap), float64(595-10*flap)))
		}
	}
	c.scraped(nil, spells...)
	outages := 0
	for _, incident := range c.recall().Incidents {
		outages += len(incident.Outages())
	}
	if outages != len(spells) {
		t.Errorf("%d outages are told, of %d", outages, len(spells))
	}
}

func TestAnOutageIsAskedAboutBeforeLaterWarnings(t *testing.T) {
	c := newCluster(9)
	c.silence(1, 50, 47)
	for node := 2; node < 9; node++ {
		c.event(node, "kubelet", "SystemOOM", 10)
	}
	if first := c.recall().Questions[0]; first.Node != "n1" {
		t.Errorf("the first question is %+v", first)
	}
}

func TestAWorkloadThatLostItsOnlyPodWasDown(t *testing.T) {
	c := newCluster(6)
	c.silence(1, 40, 37)
	c.pod(1, "postgres", 600).ReadyChanged = ago(36.9)
	loss := c.recall().Incidents[0].Root().LossesOverTime[0]
	if !loss.Worst.Down || loss.DownUntil.Sub(loss.DownSince) != 3*time.Minute {
		t.Errorf("got %+v", loss)
	}
}
