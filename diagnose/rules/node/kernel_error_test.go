package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

const (
	readOnly = "EXT4-fs (sda1): Remounting filesystem read-only"
	killed   = "Out of memory: Killed process 9 (java) total-vm:1kB"
)

func TestKernelError(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "kernel-error", "the filesystem on sda1 went read-only",
		func(w *ruletest.World, sick bool) {
			w.Silence("n1")
			w.Read(w.Journal("n1", time.Minute).Say("kernel", ruletest.Pick(sick, readOnly, "I/O error, dev fd0, sector 0")))
		}, ruletest.Want{
			Sick: []string{
				"critical kernel-error n1", "  critical node-silent n1", "    warning pods-ready-on-down-node n1",
				"  warning daemonset-short ns/agent",
			},
			Lookalike: []string{
				"critical node-silent n1", "  warning pods-ready-on-down-node n1",
				"  warning daemonset-short ns/agent", "  warning heartbeat-late n1",
			},
		})
}

func TestTheKernelsOwnLineProvesAKill(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "node-starved", "it ran out of memory", func(w *ruletest.World, sick bool) {
		w.Read(w.Journal("n1", time.Minute).Say("kernel", ruletest.Pick(sick, killed, "Memory cgroup o"+killed[1:])))
		if f := w.Latest.Findings; sick && (len(f) == 0 || f[0].Evidence[0].Text != "the kernel says: "+killed) {
			t.Errorf("got %+v", f)
		}
	}, ruletest.Want{Sick: []string{"warning node-starved n1"}})
}

func TestTheKernelInASavedLog(t *testing.T) {
	reboot := func(j *ruletest.Journal) *ruletest.Journal {
		return j.Wait(time.Minute).Say("kernel", "Linux version 6.1").Start("kubelet").Run(time.Minute)
	}
	running := func() *ruletest.Journal { return ruletest.NewJournal().Start("kubelet").Run(time.Minute) }
	ruletest.CheckJournals(t, running().Say("kernel", killed).Run(time.Minute).Text, "killed java",
		"warning kernel-error n1")
	ruletest.CheckJournals(t, running().Say("kernel", killed).Run(time.Hour).Text, "1h before", "info kernel-error n1")
	// Only a reboot ends this one.
	ruletest.CheckJournals(t, running().Say("kernel", readOnly).Run(5*time.Hour).Text, "read-only",
		"critical kernel-error n1")
	ruletest.CheckJournals(t, reboot(running().Say("kernel", readOnly).Stop("kubelet")).Text, "before the log ends",
		"info kernel-error n1")

	ruletest.CheckJournals(t, reboot(running()).Text, "with no shutdown before it", "warning node-rebooted n1")
	ruletest.CheckJournals(t, reboot(running().Say("systemd", "Reached target Shutdown.")).Text, "")
	ruletest.CheckJournals(t, reboot(running().Say("kernel", "watchdog: BUG: soft lockup - CPU#1 stuck for 23s!")).Text,
		"soft lockup", "warning kernel-error n1", "  warning node-rebooted n1")
}

func TestAPodsVolumeThatFailsIsNotTheNodesDisk(t *testing.T) {
	const shutDown = "XFS (nvme3n1): Log I/O Error Detected. Shutting down filesystem"
	failed := func(line string) *ruletest.Journal {
		return ruletest.NewJournal().Start("kubelet").Run(5*time.Minute).Say("kernel", line).Run(time.Minute)
	}
	ruletest.CheckJournals(t, failed(shutDown).Text, "the filesystem on nvme3n1 was shut down", "critical kernel-error n1")
	unmounted := failed(shutDown).Say("kernel", "XFS (nvme3n1): Unmounting Filesystem").Run(time.Minute)
	ruletest.CheckJournals(t, unmounted.Text, "a pod's volume, on nvme3n1, failed", "warning kernel-error n1")
	remote := failed("EXT4-fs (rbd2): Remounting filesystem read-only")
	ruletest.CheckJournals(t, remote.Text, "a pod's volume, on rbd2, failed", "warning kernel-error n1")
}
