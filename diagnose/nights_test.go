package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func hang(w *ruletest.World, nodes ...string) {
	for _, node := range nodes {
		w.Condition(node, "Ready", "False", "PLEG is not healthy: pleg was last seen active 3m5s ago; threshold is 3m0s")
	}
}

func reboot(w *ruletest.World, nodes ...string) {
	for _, node := range nodes {
		w.Edit(node, func(n *watch.Node) { n.Identity.BootID += "+" })
	}
}

// outagesIn leaves flapping out of the incidents, since it only counts the others.
func outagesIn(w *ruletest.World) []*finding.Finding {
	return slices.DeleteFunc(incidents(w), func(f *finding.Finding) bool { return f.Rule == "node-flapping" })
}

func TestWhatIsOneIncidentAndWhatIsTwo(t *testing.T) {
	type zones = map[string][]string
	for name, c := range map[string]struct {
		night func(*ruletest.World, zones)
		want  []string
	}{
		"a power cut, then a silence": {func(w *ruletest.World, z zones) {
			strike(w, powerCut, z["a"], 10*time.Minute)
			w.Pass(5 * time.Minute)
			strike(w, silence, z["a"], 2*time.Minute)
		}, []string{"warning node-rebooted cluster", "critical mass-silence cluster"}},
		"two power cuts": {func(w *ruletest.World, z zones) {
			strike(w, powerCut, z["a"], time.Minute)
			w.Pass(10 * time.Minute)
			strike(w, powerCut, z["b"], time.Minute)
		}, []string{"warning node-rebooted cluster", "warning node-rebooted cluster"}},
		"reboots that move from node to node": {func(w *ruletest.World, z zones) {
			for _, node := range z["a"] {
				strike(w, powerCut, []string{node}, time.Second)
				w.Pass(3 * time.Minute)
			}
		}, []string{"warning node-rebooted cluster"}},
		"faults that pile up over hours": {func(w *ruletest.World, z zones) {
			for _, node := range z["a"] {
				hang(w, node)
				w.Pass(time.Hour)
			}
		}, []string{"critical node-not-ready cluster"}},
		"two short faults beside a long one": {func(w *ruletest.World, _ zones) {
			hang(w, "n1")
			for _, node := range []string{"n5", "n9"} {
				w.Pass(time.Hour)
				strike(w, hungRuntime, []string{node}, time.Minute)
			}
		}, []string{"critical node-not-ready n1", "critical node-not-ready n5", "critical node-not-ready n9"}},
		"NotReady that turns into silence": {func(w *ruletest.World, _ zones) {
			hang(w, "n1")
			w.Pass(3 * time.Minute)
			strike(w, silence, []string{"n1"}, 3*time.Minute)
		}, []string{"critical node-not-ready n1"}},
		"two messages that we do not know": {func(w *ruletest.World, _ zones) {
			for _, message := range []string{"disk driver foo is broken", "AppArmor is not loaded"} {
				w.Condition("n1", "Ready", "False", message)
				w.Pass(5 * time.Minute)
			}
		}, []string{"critical node-not-ready n1", "critical node-not-ready n1"}},
		"one message with each node's address": {func(w *ruletest.World, z zones) {
			for i, node := range z["a"] {
				w.Condition(node, "Ready", "False", fmt.Sprintf("storage check failed: dial tcp 192.0.2.%d:9000", i))
			}
		}, []string{"critical node-not-ready cluster"}},
		"a fault that comes long after NotReady": {func(w *ruletest.World, _ zones) {
			hang(w, "n1")
			w.Pass(10 * time.Minute)
			w.Condition("n1", "KernelDeadlock", "True", "task blocked")
			w.Pass(time.Minute)
			w.Condition("n1", "KernelDeadlock", "False", "")
		}, []string{"critical node-not-ready n1", "critical node-problem n1"}},
	} {
		t.Run(name, func(t *testing.T) {
			w, z := zoned()
			c.night(w, z)
			w.Pass(30 * time.Minute)
			ruletest.Compare(t, outagesIn(w), c.want...)
		})
	}
}

func TestAZoneIsNamedWhateverIsDoneToItsNodes(t *testing.T) {
	const says = "3 of 9 nodes went silent together; this is all of zone a"
	w, zones := zoned()
	w.Edit("n1", ruletest.Cordoned(true))
	w.Edit("n2", ruletest.Cordoned(true))
	w.Pass(time.Hour)
	w.Silence(zones["a"]...)
	w.CheckOnlyRoot(t, "mass-silence", says)

	w, _ = zoned()
	w.Silence(zones["a"]...)
	w.Remove("n1")
	w.Remove("n2")
	w.Pass(time.Minute)
	w.CheckOnlyRoot(t, "mass-silence", "all of zone a")

	w, _ = zoned()
	for _, node := range zones["a"] {
		w.Edit(node, ruletest.Cordoned(true))
	}
	w.Pass(time.Minute)
	w.Silence(zones["a"]...)
	ruletest.Compare(t, w.Alarms()) // all three were cordoned, so it is maintenance
}

func TestTheLastZoneToFailSaysThatTheOthersHad(t *testing.T) {
	w, zones := zoned()
	for _, zone := range []string{"a", "b", "c"} {
		w.Silence(zones[zone]...)
		w.Pass(5 * time.Minute)
	}
	if got := outagesIn(w); len(got) != 3 || !strings.Contains(got[2].Summary, "when the others were already down") {
		t.Errorf("got%s", ruletest.List(got))
	}
}

func TestAnOldConditionHidesNoNewOne(t *testing.T) {
	w := ruletest.New()
	w.Condition("n1", "FrequentKubeletRestart", "True", "")
	w.Pass(2 * time.Hour)
	older := w.Latest.Findings[0].Fixes[0]
	w.Condition("n1", "KernelDeadlock", "True", "task blocked")
	w.Pass(30 * time.Second)
	w.Silence("n1")
	got := outagesIn(w)
	ruletest.Compare(t, got, "warning node-problem n1", "critical node-problem n1")
	if silent := w.Latest.Finding("node-silent/Node/n1"); silent.Cause != got[1].ID || !got[0].Active() {
		t.Errorf("got%s", ruletest.List(w.Latest.All()))
	}
	if err := w.Latest.Recheck(older); err != nil {
		t.Errorf("the older fault is still there, but %v", err)
	}
}

func TestAChangingNumberIsTheSameTrouble(t *testing.T) {
	w := ruletest.New()
	w.Condition("n1", "Ready", "False", "storage check failed 3 times")
	w.Pass(time.Minute)
	offer := w.Latest.Findings[0].Fixes[0]
	w.Edit("n1", func(n *watch.Node) { n.Conditions[len(n.Conditions)-1].Message = "storage check failed 4 times" })
	w.Pass(time.Second)
	if err := w.Latest.Recheck(offer); err != nil {
		t.Error(err)
	}
}

func TestALoopIsNotExplainedOrDatedByWhatWasOnItsNodeHoursAgo(t *testing.T) {
	w := ruletest.New()
	ports := []watch.Port{{Number: 9100, Protocol: "TCP"}}
	var holder *watch.Pod
	for _, node := range []string{"n1", "n2"} {
		w.Neighbour(node, func(p *watch.Pod) {
			p.UID = "on-" + node
			p.Details = &watch.PodDetail{HostPorts: ports}
			holder = p
		})
		w.Replace(node, ruletest.Unschedulable, func(p *watch.Pod) { p.Details.HostPorts = ports })
	}
	w.Pass(5 * time.Minute)
	w.Observe(watch.Observation{Op: watch.Deleted, Pod: holder})
	w.Replace("n2")
	w.Pass(3 * time.Hour)
	start := w.Now
	ruletest.Churn(w, true, "n2")
	w.Replace("n2")
	w.Pass(time.Minute)
	if got := outagesIn(w); len(got) != 2 || got[1].Rule != "daemonset-hot-loop" ||
		!near(got[1].Since, start, time.Second) {
		t.Errorf("the loop began at %v; got%s", start, ruletest.List(w.Alarms()))
	}
}

func TestADaemonSetRecoversWithItsNodes(t *testing.T) {
	w, zones := zoned()
	w.Silence(zones["a"]...)
	w.Pass(5 * time.Second)
	restore(w, zones["a"]...)
	ruletest.Compare(t, w.Latest.Findings)
}

func crowded(nodes int) (w *ruletest.World, names []string) {
	w = ruletest.New()
	for i := range nodes {
		names = append(names, fmt.Sprintf("m%04d", i))
		w.Join(names[i], ruletest.Labelled("rack", fmt.Sprint(i/5)))
		w.Replace(names[i])
	}
	w.Pass(12 * time.Second)
	return w, names
}

func TestAnOutageLargerThanTheHistoryCostsNoIncident(t *testing.T) {
	t.Parallel()
	w, names := crowded(2100)
	strike(w, hungRuntime, []string{"n1"}, time.Second)
	strike(w, silence, names, time.Second)
	w.Pass(6 * time.Minute)
	strike(w, hungRuntime, names, time.Second)
	got := outagesIn(w)
	if len(got) != 3 || len(got[1].Nodes) != len(names) || len(got[2].Nodes) != len(names) || w.Latest.Limits() == nil {
		t.Errorf("got%s", ruletest.List(got[:min(len(got), 5)]))
	}
}

// everyOtherRack also has some nodes of the remaining racks.
func everyOtherRack(names []string) (down []string) {
	for i, name := range names {
		if i/5%2 == 0 || i%97 == 0 {
			down = append(down, name)
		}
	}
	return down
}

func TestRacksThatFailTogetherAreOneIncident(t *testing.T) {
	w, names := crowded(200)
	w.Silence(everyOtherRack(names)...)
	if first := w.Latest.Findings[0]; first.Rule != "mass-silence" || len(first.Nodes) != 100 || len(w.Roots()) > 2 {
		t.Errorf("the stories are %v, and the first says %s", w.Roots(), first.Summary)
	}
}

func BenchmarkJudgeWithHalfOfTheRacksDown(b *testing.B) {
	w, names := crowded(5000)
	w.Silence(everyOtherRack(names)...)
	for b.Loop() {
		w.Judge()
	}
}

func TestARebootsEventAndItsBootIDAreOneIncident(t *testing.T) {
	w := ruletest.New()
	w.Observe(watch.Observation{Event: &watch.Event{
		UID: "e", Object: watch.NodeRef("n1"), Reason: "Rebooted", Message: "Node n1 has been rebooted, boot id: boot-n1+",
		First: w.Now, Last: w.Now,
	}})
	w.Pass(5 * time.Second)
	reboot(w, "n1")
	w.Pass(30 * time.Minute)
	ruletest.Compare(t, outagesIn(w), "warning node-rebooted n1")
}
