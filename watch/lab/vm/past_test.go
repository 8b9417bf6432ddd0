//go:build linux

package vm_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch/lab"
	"kubevitals/watch/lab/vm"
)

var late = flag.Duration("late", 10*time.Minute, "how long after the last fault has ended the operator comes")

// lasts lets a fault go on for that long. Its length is what the test is about.
func lasts(length time.Duration) { time.Sleep(length) }

// TestComingAfterTheIncidents starts the program only once four faults are over.
func TestComingAfterTheIncidents(t *testing.T) {
	p := newPair(t, vm.NoTunnel)
	p.cluster.StartPrometheus()
	b := &bench{T: t, cluster: p.cluster}
	lasts(2 * time.Minute) // Prometheus sees the nodes in good health first.

	vm.Faults["link-down"](p.well)
	vm.Faults["cache-churn"](p.sick)
	starved := time.Now()
	lasts(4 * time.Minute)
	p.sick.Monitor("block_set_io_throttle disk 0 0 0 0 0 0")
	p.cluster.Kubectl("delete", "pod", "build")
	p.cluster.Kubectl("delete", "node", p.well.Name)
	lasts(4 * time.Minute)

	vm.Faults["out-of-memory"](p.sick)
	b.awaitPod("cache", "killed", func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodFailed })
	killed := time.Now()
	lasts(4 * time.Minute)

	vm.Faults["kubelet-stopped"](p.sick)
	stopped := time.Now()
	lasts(2 * time.Minute)
	p.sick.Run("systemctl start kubelet")
	p.sick.AwaitReady(corev1.ConditionTrue)
	lasts(*late)

	t.Run("journal", func(t *testing.T) {
		b := &bench{T: t, cluster: p.cluster, home: t.ArtifactDir()}
		b.write(".config/kubevitals/settings.yaml", "contexts: [{match: '*', prometheus: {off: true}}]", 0o600)
		b.openDashboard()
		b.remembers(starved, `wk-1 its disk may be saturated.* pod default/build`)
		b.remembers(killed, `wk-1 it ran out of memory.* default/cache`)
		b.remembers(stopped, `wk-1 its kubelet was stopped for 2m`)
	})
	t.Run("prometheus", func(t *testing.T) {
		b := &bench{T: t, cluster: p.cluster, home: t.ArtifactDir()}
		p.cluster.Kubectl("apply", "-f", "../../../docs/rights.yaml")
		for _, role := range []string{"kubevitals-read", "kubevitals-metrics"} {
			p.cluster.Kubectl("create", "clusterrolebinding", role, "--clusterrole", role, "--user", lab.Alice)
		}
		b.screen = lab.StartTerminal(t, b.command("--as", lab.Alice), 80, 24)
		b.remembers(starved, `wk-1 its disk hit .* pod default/build`)
		b.remembers(killed, `wk-1 it ran out of memory.* default/cache`)
		b.remembers(stopped, `wk-1 the machine .* up, and its kubelet .* not running`)
		b.remembers(starved, `wk-2 the machine .* not answer`)
	})
}

// remembers waits until the screen has a past incident that began within two minutes after that time.
func (b *bench) remembers(at time.Time, says string) {
	b.Helper()
	var minutes []string
	for minute := -1; minute <= 2; minute++ {
		minutes = append(minutes, at.Add(time.Duration(minute)*time.Minute).UTC().Format("15:04"))
	}
	says = strings.ReplaceAll(says, ".*", `(?s:.{0,120})`)
	b.Log(b.screen.Expect(fmt.Sprintf(` (%s)\S* %s`, strings.Join(minutes, "|"), says)))
}
