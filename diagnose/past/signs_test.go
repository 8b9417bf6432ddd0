package past_test

import (
	"fmt"
	"slices"
	"testing"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

func slowScan(minutes float64, took string) string {
	return fmt.Sprintf(`%v kubelet[277]: E0102 %s 277 kubelet.go:2618] "Housekeeping took longer than expected" `+
		`err="housekeeping took too long" expected="1s" actual=%q`, minutes, ago(minutes).Format("15:04:05.000000"), took)
}

const quietStart = "60 systemd[1]: Started session-1.scope - Session 1 of User root."

func TestADiskThatStarvedAReadyNodeIsFoundInItsJournal(t *testing.T) {
	for _, landing := range []string{
		`containerd[211]: level=info msg="RunPodSandbox for ` +
			`&PodSandboxMetadata{Name:build,Uid:a8-9a,Namespace:ci,Attempt:0,}"`,
		`containerd[211]: level=info msg="RunPodSandbox for name:\"build\"  uid:\"a8-9a\"  namespace:\"ci\""`,
		`crio[211]: level=info msg="Running pod sandbox: ci/build/POD" id=4 name=/runtime.v1.RuntimeService/RunPodSandbox`,
	} {
		c := newCluster(2)
		patrol := c.recall().Patrol
		if len(patrol) != 2 {
			t.Fatalf("the patrol is %+v", patrol)
		}
		c.journal(t, 1, patrol[1].Span, quietStart,
			"20.5 "+landing, slowScan(20, "8.072s"), slowScan(19, "5.47s"), slowScan(17, "17.951s"))
		c.expect(t, "11:40:00-11:43:00 node-starved n1: its disk may be saturated: a routine scan took 18.0s; "+
			"pod ci/build landed 30s before")
	}
}

func TestScansThatAreSlowOnceOrAlwaysAreNoIncident(t *testing.T) {
	var always []string
	for minutes := 59.5; minutes > 2; minutes-- {
		always = append(always, slowScan(minutes, "7s"))
	}
	brief := []string{slowScan(20, "2s"), slowScan(19, "2s"), slowScan(18, "3s")}
	for _, lines := range [][]string{{slowScan(20, "18s")}, brief, always} {
		c := newCluster(2)
		c.journal(t, 1, span(60, 0), append([]string{quietStart}, lines...)...)
		c.expect(t)
	}
}

func TestProbesThatTimedOutHaveTheJournalRead(t *testing.T) {
	for message, want := range map[string]int{"context deadline exceeded": 1, "statuscode: 503": 0} {
		c := newCluster(20)
		for _, pod := range []string{"web", "api"} {
			c.listed = append(c.listed, watch.Observation{Event: &watch.Event{
				UID: pod, Object: watch.Ref{Kind: watch.KindPod, Namespace: "shop", Name: pod}, Host: "n7", Warning: true,
				Reason: "Unhealthy", Message: "Readiness probe failed: " + message, Count: 3, First: ago(22), Last: ago(20),
			}})
		}
		if p := c.expect(t); len(p.Questions) != want || len(p.Patrol) > 0 {
			t.Errorf("%s: it asks %+v and %+v", message, p.Questions, p.Patrol)
		}
	}
}

func TestASlowScanHasNoPartInAnOutageThatAStopBegan(t *testing.T) {
	for stoppedAt, isStarved := range map[float64]bool{20.8: false, 19: true} {
		c := newCluster(2)
		c.silence(1, 20, 18)
		c.journal(t, 1, span(30, 17), "30 systemd[1]: Started session-1.scope - Session 1 of User root.",
			slowScan(24, "6.7s"),
			fmt.Sprint(stoppedAt, " systemd[1]: Stopping kubelet.service - kubelet..."),
			fmt.Sprint(stoppedAt, " systemd[1]: Stopped kubelet.service - kubelet."),
			"18.1 systemd[1]: Started kubelet.service - kubelet.")
		incidents := c.recall().Incidents
		if len(incidents) != 1 {
			t.Fatalf("a stop %v minutes ago gave %d incidents", stoppedAt, len(incidents))
		}
		if slices.ContainsFunc(incidents[0], func(f *finding.Finding) bool { return f.Rule == "node-starved" }) != isStarved {
			t.Errorf("after a stop %v minutes ago, starved should be %v", stoppedAt, isStarved)
		}
	}
}

func TestAnAnswerThatBeginsWithAnOutageLeavesItsQuestionOpen(t *testing.T) {
	c := newCluster(20)
	c.silence(1, 30, 29)
	question := c.recall().Questions[0]
	for read, want := range map[watch.Span]bool{
		question.Span: true, span(36, 10): true, span(30, 10): false, span(50, 30): false,
	} {
		h := watch.NewHistory()
		h.Apply(watch.Observation{At: arrival, Server: &watch.Server{}})
		h.Apply(watch.Observation{At: arrival, Node: c.nodes[1]})
		h.Apply(watch.Observation{Recollection: &watch.Recollection{Node: "n1", Witness: watch.FromMetrics, Span: read}})
		if got := question.IsAnswered(h.Snapshot(arrival), watch.FromMetrics); got != want {
			t.Errorf("after reading %v, answered is %v", read, got)
		}
	}
}
