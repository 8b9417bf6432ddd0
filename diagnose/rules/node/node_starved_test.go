package node_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestNodeStarved(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-starved",
		"IOPS limit: 300 operations/s at only 4 MiB/s; pod ci/build", func(w *ruletest.World, sick bool) {
			w.Sample("n1", ruletest.Pick(sick, 10.0, 290))
			w.Pass(10 * time.Second)
			w.Sample("n1", 300)
			w.Silence("n1")
		}, ruletest.Want{
			Sick: []string{
				"critical node-starved n1",
				"  critical node-silent n1",
				"    warning pods-ready-on-down-node n1",
				"  warning daemonset-short ns/agent",
			},
			Lookalike: []string{
				"critical node-silent n1",
				"  warning pods-ready-on-down-node n1",
				"  warning daemonset-short ns/agent",
				"  warning heartbeat-late n1",
			},
		})
}

// measure takes a sample of n1, with 16 GiB of memory, on which the pod ci/build makes all the load.
func measure(w *ruletest.World, s watch.Sample) {
	s.Node = "n1"
	s.At = w.Now
	s.Uptime = float64(w.Now.Unix())
	if s.MemoryFree > 0 {
		s.Memory = 16<<30 - s.MemoryFree
	}
	s.Pods = map[string]watch.Load{"ci/build": s.Load}
	w.Observe(watch.Observation{Sample: &s})
}

func TestAReadyNodeIsStarvedOrOnlyBusy(t *testing.T) {
	waiting := func(ops, latency, minute float64) watch.Sample {
		return watch.Sample{
			HasDiskRates: true, Load: watch.Load{Ops: ops, Bytes: 2 << 20}, Latency: latency, Queue: ops * latency, IOWait: 99,
			Minute: watch.Waits{IO: minute},
		}
	}
	thrashing := func(free float64) watch.Sample {
		return watch.Sample{MemoryFree: free, MemoryWait: 60, Minute: watch.Waits{Memory: 40}}
	}
	computing := func(kubelet float64) watch.Sample {
		return watch.Sample{Load: watch.Load{CPU: 4}, CPUWait: 99, Minute: watch.Waits{KubeletCPU: kubelet}}
	}
	for _, c := range []struct {
		says          string
		starved, busy watch.Sample
	}{
		// A database on a quick disk.
		{"IOPS limit: 100 operations/s at only 2 MiB/s; pod ci/build", waiting(100, 0.35, 95), waiting(1000, 0.001, 95)},
		// A burst.
		{"IOPS limit", waiting(100, 0.35, 95), waiting(100, 0.35, 20)},
		// The wait is for a pod's own volume.
		{"IOPS limit", waiting(100, 0.35, 95), waiting(2, 0.03, 95)},
		// No latency is reported.
		{"IOPS limit", waiting(100, 0, 95), waiting(3000, 0, 95)},
		// At a container's own limit.
		{"out of memory, with 200 MiB free; pod ci/build", thrashing(200 << 20), thrashing(8 << 30)},
		{"starved of CPU", computing(90), computing(40)},
	} {
		ruletest.CheckSickAndHealthy(t, "node-starved", c.says, func(w *ruletest.World, sick bool) {
			measure(w, ruletest.Pick(sick, c.starved, c.busy))
		}, ruletest.Want{Sick: []string{"warning node-starved n1"}})
	}
	// A kubelet that reports no pressure.
	ruletest.CheckSickAndHealthy(t, "node-starved", "IOPS limit", func(w *ruletest.World, sick bool) {
		for i := range 14 {
			measure(w, watch.Sample{
				HasDiskRates: true, Load: watch.Load{Ops: 100}, Latency: ruletest.Pick(sick || i > 9, 0.35, 0.002), Queue: 35,
			})
			w.Pass(5 * time.Second)
		}
	}, ruletest.Want{Sick: []string{"warning node-starved n1"}})
}

func oomKilled(w *ruletest.World, unlimited bool) {
	w.Neighbour("n1", func(p *watch.Pod) {
		p.Details = &watch.PodDetail{Containers: []watch.Container{{Exit: "OOMKilled", ExitedAt: w.Now,
			NoMemoryLimit: unlimited}}}
	})
}

func TestAKillForTheNodesMemory(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-starved", "it ran out of memory: the kernel killed pod other/big", oomKilled,
		ruletest.Want{Sick: []string{"warning node-starved n1"}})
	ruletest.CheckSickAndHealthy(t, "node-starved", "it ran out of memory", func(w *ruletest.World, sick bool) {
		// Kubelets before 1.21 took every kill for the system's.
		w.Observe(watch.Observation{Server: &watch.Server{Minor: ruletest.Pick(sick, 21, 20)}})
		oomKilled(w, false)
		w.Event("n1", "SystemOOM", "System OOM encountered", 0)
	}, ruletest.Want{Sick: []string{"warning node-starved n1"}})
	ruletest.CheckSickAndHealthy(t, "node-starved", "running out of memory", func(w *ruletest.World, sick bool) {
		measure(w, watch.Sample{MemoryFree: ruletest.Pick[float64](sick, 9<<30, 5<<30)})
		w.Pass(10 * time.Second)
		measure(w, watch.Sample{MemoryFree: 4.9 * (1 << 30)})
		w.Fail(watch.NoHandshake, watch.Answered)
	}, ruletest.Want{
		Sick: []string{
			"critical node-starved n1",
			"  critical kubelet-frozen n1",
			"    critical node-silent n1",
			"      warning pods-ready-on-down-node n1",
			"  warning daemonset-short ns/agent",
		},
		Lookalike: []string{
			"critical kubelet-frozen n1",
			"  critical node-silent n1",
			"    warning pods-ready-on-down-node n1",
			"    warning heartbeat-late n1",
			"  warning daemonset-short ns/agent",
		},
	})
}

func TestAKillRevisesTheVerdict(t *testing.T) {
	w := ruletest.New()
	measure(w, watch.Sample{Load: watch.Load{CPU: 4}, CPUWait: 99})
	w.Fail(watch.Answered, watch.Answered)
	w.CheckOnlyRoot(t, "node-starved", "out of CPU")
	w.Revive("n1")
	w.Event("n1", "SystemOOM", "System OOM encountered", 12*time.Second)
	oomKilled(w, true)
	w.Pass(time.Second)
	w.CheckOnlyRoot(t, "node-starved", "out of memory")
	if first := w.Latest.All()[0]; first.Severity != finding.Critical || first.Confidence != finding.Certain ||
		!strings.Contains(first.Summary, "out of memory") {
		t.Errorf("the report has%s", ruletest.List(w.Latest.All()))
	}
}

func TestLoadDoesNotExplainWhatItCannotCause(t *testing.T) {
	for outcome, rule := range map[watch.Outcome]string{
		watch.PortClosed: "kubelet-down", watch.NoMachine: "machine-unreachable", watch.NoHandshake: "kubelet-frozen",
	} {
		w := ruletest.New()
		measure(w, watch.Sample{
			Load: watch.Load{CPU: 4, Ops: 900}, CPUWait: 99, HasDiskRates: true, Latency: 0.001, Usual: watch.Load{Ops: 10},
		})
		w.Fail(outcome, watch.Answered)
		w.CheckOnlyRoot(t, rule, "")
	}
	w := ruletest.New()
	measure(w, watch.Sample{IOWait: 35, MemoryFree: 8 << 30}) // an image was being pulled
	w.Fail(watch.NoMachine, watch.Answered)
	w.CheckOnlyRoot(t, "machine-unreachable", "")

	w = ruletest.New()
	oomKilled(w, true)
	w.Condition("n1", "DiskPressure", "True", "")
	w.Pass(5 * time.Minute)
	w.Fail(watch.NoHandshake, watch.Answered)
	if roots := w.Roots(); len(roots) != 3 || roots[0] != "kubelet-frozen/Node/n1" {
		t.Errorf("an old kill explains%s", ruletest.List(w.Latest.Findings))
	}
}

func TestThePodStaysNamedThroughASampleThatMissesIt(t *testing.T) {
	for name, c := range map[string]struct {
		ops         float64
		ago         time.Duration
		gone, named bool
	}{
		"it had the same load just before": {100, 15 * time.Second, false, true},
		"it had all of a calm disk":        {5, 15 * time.Second, false, false},
		"that was long ago":                {100, 2 * time.Minute, false, false},
		"it has gone since":                {100, 15 * time.Second, true, false},
	} {
		w := ruletest.New()
		pod := w.Pods["n1"].Ref().String()
		sample := func(ops float64, pods map[string]watch.Load) {
			w.Observe(watch.Observation{Sample: &watch.Sample{
				Node: "n1", At: w.Now, Uptime: float64(w.Now.Unix()), HasDiskRates: true,
				Load:    watch.Load{Ops: ops, Bytes: 2 << 20},
				Latency: 0.4, Queue: 40, IOWait: 99, Minute: watch.Waits{IO: 90}, Pods: pods,
			}})
		}
		sample(c.ops, map[string]watch.Load{pod: {Ops: c.ops}})
		if w.Pass(c.ago); c.gone {
			w.DeletePod("n1")
		}
		sample(100, nil)
		w.Pass(time.Second)
		w.CheckOnlyRoot(t, "node-starved", "IOPS limit")
		if summary := w.Latest.Findings[0].Summary; strings.Contains(summary, pod) != c.named {
			t.Errorf("%s: %s", name, summary)
		}
	}
}

func TestASilenceIsExplainedByTheWaitForMemoryThatShowsAfterIt(t *testing.T) {
	for name, c := range map[string]struct {
		before, after float64
		starved       bool
	}{
		"it thrashed":                            {0, 29, true},
		"it did not wait":                        {0, 3, false},
		"a container always thrashes at a limit": {25, 29, false},
	} {
		w := ruletest.New()
		measure(w, watch.Sample{MemoryFree: 12 << 30, Minute: watch.Waits{Memory: c.before}})
		w.Pass(30 * time.Second)
		w.Silence("n1")
		w.Pass(3 * time.Minute)
		w.Revive("n1")
		measure(w, watch.Sample{MemoryFree: 12 << 30, Minute: watch.Waits{Memory: c.after}})
		w.Pass(time.Second)
		starved := slices.ContainsFunc(w.Latest.Findings, func(f *finding.Finding) bool {
			return strings.HasPrefix(f.Summary, "it ran out of memory: tasks waited for it")
		})
		if starved != c.starved {
			t.Errorf("%s: got %v", name, w.Latest.Findings)
		}
	}
}
