package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

// crashLoop has the kubelet fail that many times, for a reason that we have never seen.
func crashLoop(j *ruletest.Journal, times int) *ruletest.Journal {
	for range times {
		j.Wait(10*time.Second).Start("kubelet").Kubelet("E", `"Harmless at every start" err="no widget yet"`).
			Kubelet("E", `"command failed" err="failed to run Kubelet: starting gizmos: the gizmo is jammed"`).Fail("kubelet")
	}
	return j
}

func TestProcessExits(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "process-exits",
		"its kubelet exits at every start (4 times): starting gizmos: the gizmo is jammed",
		func(w *ruletest.World, sick bool) {
			w.Fail(watch.PortClosed, watch.Answered)
			if sick {
				w.Read(crashLoop(w.Journal("n1", 45*time.Second), 4))
			} else { // that was before it joined
				w.Read(crashLoop(w.Journal("n1", time.Hour), 4).Start("kubelet").Run(50 * time.Minute))
			}
		}, ruletest.Want{
			Sick: []string{
				"critical process-exits n1", "  critical kubelet-down n1", "    critical node-silent n1",
				"      warning pods-ready-on-down-node n1", "  warning daemonset-short ns/agent",
			},
			Lookalike: []string{
				"critical kubelet-down n1", "  critical node-silent n1", "    warning pods-ready-on-down-node n1",
				"    warning heartbeat-late n1", "  warning daemonset-short ns/agent",
			},
		})
}

func TestANodeThatIsBackSaysWhyItLeft(t *testing.T) {
	for _, stoppedFor := range []time.Duration{time.Minute, time.Second} {
		w := ruletest.New()
		j := w.Journal("n1", time.Minute).Run(time.Minute).Stop("kubelet").Wait(stoppedFor).Start("kubelet")
		w.Silence("n1")
		w.Pass(10 * time.Second)
		w.Revive("n1")
		w.Read(j)
		if stoppedFor == time.Minute {
			w.CheckOnlyRoot(t, "process-exits", "its kubelet was stopped for 60s")
		} else if roots := w.Roots(); len(roots) > 0 {
			t.Errorf("a restart is taken for the cause: %v", roots)
		}
	}
}

func TestExitsInASavedLog(t *testing.T) {
	const down, over = "critical process-exits n1", "info process-exits n1"
	type journal = ruletest.Journal
	for name, c := range map[string]struct {
		write func(*journal) *journal
		says  string
		want  []string
	}{
		"a loop": {func(j *journal) *journal { return crashLoop(j, 3) }, "exits at every start (3 times)", []string{down}},
		"a loop, between two tries": {
			func(j *journal) *journal { return crashLoop(j, 3).Start("kubelet") }, "exits at every start", []string{down},
		},
		"a loop that ended": {
			func(j *journal) *journal { return crashLoop(j, 3).Start("kubelet").Run(time.Hour) },
			"exited 3 times, and has run since: starting gizmos: the gizmo is jammed; that was 1h before", []string{over},
		},
		"a panic": {
			func(j *journal) *journal {
				return j.Run(time.Minute).Say("kubelet", "panic: nil map").Say("kubelet", "goroutine 1 [running]:").Fail("kubelet")
			}, "its kubelet exited: panic: nil map", []string{down},
		},
		"a kill, after an error that has no part in it": {
			func(j *journal) *journal {
				return j.Kubelet("E", "no widget").Run(10*time.Minute).Kubelet("E", "no gadget").Run(10*time.Second).
					Say("systemd", "kubelet.service: Main process exited, code=killed, status=9/KILL")
			}, "with signal KILL and no error of its own", []string{down},
		},
		"the runtime takes the kubelet with it": {
			func(j *journal) *journal {
				return j.Start("containerd").Say("containerd", "containerd: failed to load TOML: line 3").Fail("containerd").
					Start("kubelet").Kubelet("F", "dial unix /run/containerd/containerd.sock: connect: no such file").Fail("kubelet")
			}, "(containerd) exited: containerd's configuration is not valid", []string{down},
		},
		"a runtime that is not in use": {
			func(j *journal) *journal { return j.Run(time.Minute).Stop("docker").Run(time.Minute) }, "", nil,
		},
		"a runtime that RKE2 does not use": {
			func(j *journal) *journal { return j.Stop("docker").Wait(time.Hour).Say("rke2", "Tunnel is up") }, "", nil,
		},
		"a loop of successes": {
			func(j *journal) *journal {
				for range 3 {
					j.Start("kubelet").Run(time.Second).Say("systemd", "kubelet.service: Deactivated successfully.").
						Wait(10*time.Second).Say("systemd", "kubelet.service: Scheduled restart job, restart counter is at 1.")
				}
				return j
			}, "exits at every start (3 times), with status 0", []string{down},
		},
		"a loop that a reboot ended": {
			func(j *journal) *journal {
				crashLoop(j, 3).Wait(time.Minute).Text += "-- Reboot --\n"
				return j.Start("kubelet").Run(5 * time.Minute)
			}, "has run since", []string{over},
		},
		"a stop":    {func(j *journal) *journal { return j.Run(time.Minute).Stop("kubelet") }, "was stopped", []string{down}},
		"a restart": {func(j *journal) *journal { return j.Stop("kubelet").Start("kubelet").Run(time.Minute) }, "", nil},
		"a shutdown": {
			func(j *journal) *journal { return j.Say("systemd-logind", "System is powering down.").Stop("kubelet") }, "", nil,
		},
		"it is not started at boot": {
			func(j *journal) *journal {
				return j.Stop("kubelet").Wait(time.Minute).Say("kernel", "Linux version 6.1").Wait(time.Hour).Start("cron")
			}, "was stopped, and has not been started again", []string{down},
		},
	} {
		t.Run(name, func(t *testing.T) { ruletest.CheckJournals(t, c.write(ruletest.NewJournal()).Text, c.says, c.want...) })
	}
}

func TestALoopIsOverOnlyOnceATryHasClearlyOutlivedTheOthers(t *testing.T) {
	for lived, want := range map[time.Duration]string{10 * time.Second: "critical", 40 * time.Second: "info"} {
		j := crashLoop(ruletest.NewJournal(), 4).Wait(10 * time.Second).Start("kubelet").Run(lived)
		ruletest.CheckJournals(t, j.Text, "the gizmo is jammed", want+" process-exits n1")
	}
}
