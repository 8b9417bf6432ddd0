//go:build linux

package vm_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/lab"
	"kubevitals/watch/lab/vm"
)

var late = flag.Duration("late", 10*time.Minute, "how long after the last fault has ended the operator comes")

// lasts lets a fault go on for that long. Its length is what the test is about.
func lasts(length time.Duration) { time.Sleep(length) }

// during stages a fault from its start to its end, and returns that span.
func during(fault func()) watch.Span {
	from := time.Now()
	fault()
	return watch.Span{From: from, To: time.Now()}
}

// TestComingAfterTheIncidents starts the program only once four faults are over.
func TestComingAfterTheIncidents(t *testing.T) {
	p := newPair(t, vm.NoTunnel)
	p.cluster.StartPrometheus()
	b := &bench{T: t, cluster: p.cluster}
	lasts(2 * time.Minute) // Prometheus sees the nodes in good health first.

	vm.Faults["link-down"](p.well)
	starved := during(func() {
		vm.Faults["cache-churn"](p.sick)
		lasts(4 * time.Minute)
		p.sick.Monitor("block_set_io_throttle disk 0 0 0 0 0 0")
	})
	p.cluster.Kubectl("delete", "pod", "build")
	p.cluster.Kubectl("delete", "node", p.well.Name)
	lasts(4 * time.Minute)

	killed := during(func() {
		vm.Faults["out-of-memory"](p.sick)
		b.awaitPod("cache", "killed", func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodFailed })
	})
	lasts(4 * time.Minute)

	stopped := during(func() {
		vm.Faults["kubelet-stopped"](p.sick)
		lasts(2 * time.Minute)
		p.sick.Run("systemctl start kubelet")
	})
	p.sick.AwaitReady(corev1.ConditionTrue)
	lasts(*late)

	t.Run("journal", func(t *testing.T) {
		b := &bench{T: t, cluster: p.cluster, home: t.ArtifactDir()}
		b.write(".config/kubevitals/settings.yaml", "contexts: [{match: '*', prometheus: {off: true}}]", 0o600)
		b.openDashboard()
		b.remembers(starved, `wk-1 its disk may be saturated.* pod default/build`)
		b.remembers(killed, `wk-1 it ran out of memory.* default/cache`)
		// The last is so recent that it is still among the problems, with the time of its end.
		b.screen.Expect(`wk-1 its kubelet was stopped for 2m \(over at (` + minutesOf(stopped) + `)`)
	})
	t.Run("prometheus", func(t *testing.T) {
		b := &bench{T: t, cluster: p.cluster, home: t.ArtifactDir()}
		p.cluster.Kubectl("apply", "-f", "../../../docs/rights.yaml")
		for _, role := range []string{"kubevitals-read", "kubevitals-metrics"} {
			p.cluster.Kubectl("create", "clusterrolebinding", role, "--clusterrole", role, "--user", lab.Alice)
		}
		b.screen = lab.StartTerminal(t, b.command("--as", lab.Alice), 80, 24)
		b.remembers(starved, `wk-1 its disk (hit|is saturated).* pod default/build`)
		b.remembers(killed, `wk-1 it ran out of memory.* default/cache`)
		b.remembers(stopped, `wk-1 the machine .* up, and its kubelet .* not running`)
		b.remembers(starved, `wk-2 the machine .* not answer`)
	})
}

// remembers waits until the screen has a past incident that began while the fault lasted.
func (b *bench) remembers(fault watch.Span, says string) {
	b.Helper()
	says = strings.ReplaceAll(says, ".*", `(?s:.{0,120})`)
	b.Log(b.screen.Expect(fmt.Sprintf(` (%s)\S* %s`, minutesOf(fault), says)))
}

// minutesOf is a pattern for any minute of the span. It allows for a scrape's interval at each end.
func minutesOf(span watch.Span) string {
	span = span.Widened(30 * time.Second)
	var minutes []string
	for at := span.From.Truncate(time.Minute); at.Before(span.To); at = at.Add(time.Minute) {
		minutes = append(minutes, at.UTC().Format("15:04"))
	}
	return strings.Join(minutes, "|")
}
