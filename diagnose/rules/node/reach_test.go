package node_test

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

func TestASilentNodeSaysWhichPartFailed(t *testing.T) {
	answers := func(then func(*ruletest.World)) func(*ruletest.World) {
		return func(w *ruletest.World) { w.Fail(watch.Answered, watch.Answered); then(w) }
	}
	withheld := func(seconds float64) func(*ruletest.World) {
		return answers(func(w *ruletest.World) {
			w.Observe(watch.Observation{KubeletRequests: &watch.KubeletRequests{Node: "n1", At: w.Now,
				AuthorizationFailed: true, Waited: seconds}})
		})
	}
	for name, c := range map[string]struct {
		story      func(*ruletest.World)
		rule, says string
	}{
		"cut off": {
			answers(func(w *ruletest.World) {
				w.Calls("n1", watch.NoStatus, 1, 2)
			}), "api-connection-lost", "cannot reach the API server",
		},
		"cut off, as its log says too": {
			answers(func(w *ruletest.World) {
				w.Calls("n1", watch.NoStatus, 1, 2)
				w.Read(w.Journal("n1", 50*time.Second).Repeat(50*time.Second, timeout))
			}), "api-connection-lost", "its kubelet is running, but cannot reach the API server: i/o timeout",
		},
		"bad credentials": {
			answers(func(w *ruletest.World) {
				w.Calls("n1", "401", 5, 9)
			}), "api-connection-lost", "refuses its credentials (401)",
		},
		"forbidden": {
			answers(func(w *ruletest.World) { w.Calls("n1", "403", 5, 9) }), "api-connection-lost", "refuses its requests (403)",
		},
		"failures of old": {
			answers(func(w *ruletest.World) { w.Calls("n1", "403", 900, 900) }), "node-silent", "its kubelet is running",
		},
		"cannot check us": {withheld(30), "api-connection-lost", "cannot reach the API server"},
		"cannot, at once": {withheld(0), "api-connection-lost", "credentials or its connections are refused"},
		"a new hostname": {
			answers(func(w *ruletest.World) {
				w.Calls("other", "403", 5, 9)
			}), "identity-changed", "calls itself other, and may not register",
		},
		"its address is n3's": {answers(func(w *ruletest.World) { w.Calls("n3", "403", 5, 9) }), "node-silent", "Unknown"},
		"its tunnel is down": {func(w *ruletest.World) {
			w.Fail(watch.ProxyFailed, watch.Answered)
		}, "node-silent", "the API server cannot reach its kubelet"},
		"without the right": {func(w *ruletest.World) {
			w.Fail(watch.Denied, watch.Denied)
		}, "node-silent", "without the right to nodes/proxy"},
		"before the witness": {func(w *ruletest.World) {
			w.Silence("n1")
			w.Probe("n1", watch.PortClosed)
		}, "node-silent", "Unknown"},
		"a probe of an earlier outage": {func(w *ruletest.World) {
			w.Fail(watch.PortClosed, watch.Answered)
			w.Revive("n1")
			w.Silence("n1")
		}, "node-silent", "Unknown"},
		"the second outage has its own cause": {func(w *ruletest.World) {
			w.Fail(watch.PortClosed, watch.Answered)
			w.Revive("n1")
			w.Fail(watch.NoHandshake, watch.Answered)
		}, "kubelet-frozen", "frozen"},
		"a zone's machines": {func(w *ruletest.World) {
			w.Silence("n1", "n2", "n3")
			for _, name := range []string{"n1", "n2", "n3"} {
				w.Probe(name, watch.NoMachine)
			}
			w.Probe("n4", watch.Answered)
		}, "mass-silence", "3 of 6"},
		"a running machine is not gone": {func(w *ruletest.World) {
			w.Silence("n1")
			w.Pass(2 * time.Hour)
			w.Fail(watch.PortClosed, watch.Answered)
		}, "kubelet-down", "not running"},
	} {
		t.Run(name, func(t *testing.T) {
			w := ruletest.New()
			c.story(w)
			w.Pass(time.Second)
			w.CheckOnlyRoot(t, c.rule, c.says)
			if runs := c.rule == "api-connection-lost" ||
				strings.HasPrefix(c.rule, "kubelet-"); runs && !w.Latest.MachineRuns("n1") {
				t.Error("its Node could be deleted on one key")
			}
		})
	}
}

func TestNoNodeIsBlamedWhenHealthyOnesDoNotAnswerEither(t *testing.T) {
	w := ruletest.New()
	w.Fail(watch.NoMachine, watch.NoMachine)
	w.CheckOnlyRoot(t, "node-silent", "Unknown")
	if checks := fmt.Sprint(w.Latest.Findings[0].Checks); !strings.Contains(checks,
		"does not reach the healthy node n2 either") {
		t.Error(checks)
	}
}

func TestACheckWaitsOnlyWhileAnAnswerIsDue(t *testing.T) {
	w := ruletest.New()
	var unsettled []bool
	for _, step := range []func(){func() {}, func() { w.Silence("n1") }, func() {
		w.Probe("n1", watch.NoMachine)
	}, func() { w.Probe("n2", watch.Answered) }} {
		step()
		w.Pass(time.Second)
		unsettled = append(unsettled, w.Latest.AwaitsNodeAnswers())
	}
	if !slices.Equal(unsettled, []bool{false, true, true, false}) {
		t.Errorf("got %v", unsettled)
	}
}

func TestWithNoHealthyNodeOnlyTheNodesOwnAddressCounts(t *testing.T) {
	for address, want := range map[string]bool{"192.0.2.1:10250": true, "127.0.0.1:8132": false} {
		w := ruletest.New()
		w.Edit("n1", func(n *watch.Node) { n.Identity.Address = "192.0.2.1" })
		w.Silence("n1", "n2", "n3", "n4", "n5", "n6")
		w.Observe(watch.Observation{
			Probe: &watch.Probe{
				Node: "n1", At: w.Now, Outcome: watch.PortClosed, Err: "dial tcp " + address + ": connect: connection refused",
			},
		})
		w.Pass(time.Second)
		if got := w.Latest.Finding("kubelet-down/Node/n1") != nil; got != want {
			t.Errorf("refused at %s:%s", address, ruletest.List(w.Latest.Findings))
		}
	}
}

func TestARefusalInTheLogOfARenamedMachineIsNoSecondProblem(t *testing.T) {
	w := ruletest.New()
	w.Fail(watch.Answered, watch.Answered)
	w.Calls("other", "403", 5, 9)
	w.Read(w.Journal("n1", 50*time.Second).Repeat(50*time.Second,
		`nodes "other" is forbidden: node "n1" is not allowed to modify node "other"`))
	w.Pass(time.Second)
	w.CheckOnlyRoot(t, "identity-changed", "calls itself other")
	i := slices.IndexFunc(w.Latest.Findings, func(f *finding.Finding) bool { return f.Rule == "known-error" })
	if i < 0 || w.Latest.Findings[i].Cause != "identity-changed/Node/n1" {
		t.Errorf("the log's error is not its symptom: %v", w.Latest.Findings)
	}
}
