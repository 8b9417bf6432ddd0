package node_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
)

func TestALineDoesNotLendItsMeaningToOnesWithAnotherNumber(t *testing.T) {
	const (
		failure = `"CreatePodSandbox for pod failed" err="unable to init seccomp: error loading seccomp filter: errno `
		known   = failure + `524"`
		unknown = failure + `22"`
	)
	knownFirst := ruletest.NewJournal().Kubelet("E", known).Repeat(20*time.Minute, unknown)
	ruletest.CheckJournals(t, knownFirst.Text, "errno 22", "warning unknown-error n1", "info known-error n1")

	unknownFirst := ruletest.NewJournal().Kubelet("E", unknown).Repeat(20*time.Minute, known)
	ruletest.CheckJournals(t, unknownFirst.Text, "no memory left for seccomp filters", "critical known-error n1")
}

// kernelsSay returns the journals of nodes n1, n2 and so on, each with one of the kernel's lines.
func kernelsSay(lines ...string) string {
	var text strings.Builder
	for i, line := range lines {
		journal := ruletest.New().Journal(fmt.Sprintf("n%d", i+1), 0)
		text.WriteString(journal.Say("kernel", line).Run(10 * time.Second).Text)
	}
	return text.String()
}

func lockup(seconds int) string {
	return fmt.Sprintf("watchdog: BUG: soft lockup - CPU#1 stuck for %ds! [kworker/1:1:55]", seconds)
}

func TestLockupsOfDifferentLengthsAreOneStory(t *testing.T) {
	ruletest.CheckJournals(t, kernelsSay(lockup(22), lockup(23), lockup(26)), "the kernels of 3 nodes log the same fault",
		"warning kernel-error cluster", "  warning kernel-error n1", "  warning kernel-error n2", "  warning kernel-error n3")
}

func TestDifferentFaultsOfKernelsAreNotOneStory(t *testing.T) {
	ruletest.CheckJournals(t, kernelsSay(lockup(22), lockup(23), javaKilled), "",
		"warning kernel-error n1", "warning kernel-error n2", "warning kernel-error n3")
}
