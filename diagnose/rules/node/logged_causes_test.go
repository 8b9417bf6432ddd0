package node_test

import (
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

const javaKilled = "Out of memory: Killed process 4242 (java) total-vm:100kB, anon-rss:1kB"

// killedWhileReclaiming is a journal in which the kernel kills a process after the kubelet has reclaimed for a while.
func killedWhileReclaiming(resource string, after time.Duration) string {
	reclaims := `"Eviction manager: attempting to reclaim" resourceName="` + resource + `"`
	return ruletest.NewJournal().Repeat(after, reclaims).Say("kernel", javaKilled).Repeat(3*time.Minute, reclaims).Text
}

func TestDiskPressureIsNotPutDownToAKillForMemory(t *testing.T) {
	for _, after := range []time.Duration{0, time.Minute, 7 * time.Minute} {
		ruletest.CheckJournals(t, killedWhileReclaiming("ephemeral-storage", after), "",
			"warning kernel-error n1", "warning known-error n1")
	}
}

func TestMemoryPressureGoesWithAKillForMemory(t *testing.T) {
	ruletest.CheckJournals(t, killedWhileReclaiming("memory", time.Minute), "the kernel killed java",
		"warning kernel-error n1", "  warning known-error n1")
}
