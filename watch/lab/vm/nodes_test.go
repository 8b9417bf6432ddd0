//go:build linux

package vm_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kubevitals/watch/lab/vm"
)

const verbose = "echo KUBELET_EXTRA_ARGS=--v=6 >/etc/default/kubelet"

// The longest come first, so that the machines finish together.
var cases = []struct {
	name, setup string
	test        func(*bench, *vm.Node)
	// logged is what the journal then shows. It is nil if the journal holds no cause, and empty if it must be quiet.
	logged *cause
}{
	{"healthy", "", healthy, &cause{}},
	{"no-namespaces", "", readyButBroken, nil},
	{"memory-hog", "", memoryHog, &cause{"kernel-error", "the machine ran out of memory, and the kernel killed tail"}},
	{"crashing-pods", staticPods, crashingPods, &cause{}},
	{
		"kubelet-frozen", verbose, frozen, &cause{"status-stall", "the kubelet was frozen for"},
	},
	{
		"certificate-expired", "",
		// Its log leads for as long as it remembers that we may read it.
		silences("certificate-expired", cause{"known-error|api-connection-lost", ".*its (kubelet's )?credentials"}),
		&cause{"known-error", "the API server refuses its kubelet's credentials"},
	},
	{"swap-on", "", swapOn, &swapIsOn},
	{"iops-limit", "", func(b *bench, n *vm.Node) {
		vm.Faults["iops-limit"](n)
		b.awaitPod("build", "running", running)
		b.names(cause{"node-starved", `its disk hit an IOPS limit: \d+ operations/s.* pod default/build takes`})
	}, nil},
	{
		"firewall", "", silences("firewall",
			cause{"api-connection-lost", "its kubelet is running, but cannot reach the API server"}),
		&cause{"api-connection-lost", "its heartbeats do not reach the API server"},
	},
	{"renamed", "", renamed, &cause{"identity-changed", "its kubelet was wk-1, and registered again as wk-1-new"}},
	{
		"hostname-changed", "",
		silences("hostname-changed",
			cause{"identity-changed", "its hostname changed: its kubelet now calls itself wk-1-new"}),
		&cause{"known-error", "its name changed: its kubelet calls itself wk-1-new"},
	},
	{"containerd-stopped", "", func(b *bench, n *vm.Node) {
		vm.Faults["containerd-stopped"](n)
		n.AwaitReady(corev1.ConditionFalse)
		b.names(runtimeStopped)
	}, &runtimeStopped},
	{
		"kubelet-stopped", "",
		silences("kubelet-stopped", cause{"kubelet-down", "the machine is up, and its kubelet is not running"}),
		&cause{"process-exits", "its kubelet was stopped"},
	},
	{"reset", "", func(b *bench, n *vm.Node) {
		n.Run("journalctl --sync")
		reboot(n, vm.Faults["reset"])
		b.names(cause{"node-rebooted", "its machine rebooted .* with no cordon or shutdown"})
	}, &cause{"node-rebooted", "with no shutdown before it"}},
	{
		"inodes-full", "", fills("inodes-full", cause{"node-pressure", "out of inodes.* pod default/spool"}),
		&cause{"known-error", "out of inodes"},
	},
	{
		"disk-full", "", fills("disk-full", cause{"node-pressure", "out of disk space.* pod default/archive"}),
		&cause{"known-error", "under disk pressure"},
	},
}

var (
	runtimeStopped = cause{"process-exits", `its container runtime \(containerd\) was stopped`}
	swapIsOn       = cause{"process-exits", "its kubelet exits at every start .* swap is on"}
)

// TestOneNode gives each case a new control plane and a machine that has just booted.
func TestOneNode(t *testing.T) {
	queue := make(chan int, len(cases))
	for i := range cases {
		queue <- i
	}
	close(queue)
	var lanes sync.WaitGroup
	for range max(1, *machines) {
		lane := network(t)
		m := lane.Boot("wk-1")
		lanes.Go(func() {
			for i := range queue {
				t.Run(cases[i].name, func(t *testing.T) {
					b := newBench(t, lane)
					n := b.cluster.Join(m, cases[i].setup)
					b.screen.Expect("All is well: 1 of 1")
					cases[i].test(b, n)
					if cases[i].logged != nil {
						b.journalNames(n, *cases[i].logged)
					}
				})
			}
		})
	}
	lanes.Wait()
}

func TestANodeIsComparedWithAHealthyOne(t *testing.T) {
	lane := network(t)
	first := lane.Boot("wk-1")
	second := lane.Boot("wk-2")
	b := newBench(t, lane)
	sick := b.cluster.Join(first, "")
	well := b.cluster.Join(second, "")
	vm.Faults["link-down"](sick)
	sick.AwaitReady(corev1.ConditionUnknown)
	unreachable := cause{"machine-unreachable", "the machine does not answer"}
	b.shows(unreachable)
	b.only(unreachable, "a new check", b.stories(1, "check"))

	// Now the API server reaches no kubelet, as when its tunnel is down.
	well.Run("iptables -A INPUT -p tcp --dport 10250 -j REJECT --reject-with tcp-reset")
	b.shows(cause{"node-silent", "silent: Unknown"})
	if text := b.run(1, "check"); !strings.Contains(string(text), "does not reach the healthy node wk-2 either") {
		t.Errorf("check says:\n%s", text)
	}
}

func silences(fault string, c cause) func(*bench, *vm.Node) {
	return func(b *bench, n *vm.Node) {
		vm.Faults[fault](n)
		n.AwaitReady(corev1.ConditionUnknown)
		b.names(c)
	}
}

func fills(fault string, c cause) func(*bench, *vm.Node) {
	return func(b *bench, n *vm.Node) {
		vm.Faults[fault](n)
		n.AwaitNode("under disk pressure", func(node *corev1.Node) bool {
			return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeDiskPressure && c.Status == corev1.ConditionTrue
			})
		})
		b.names(c)
	}
}

func readyButBroken(b *bench, n *vm.Node) {
	vm.Faults["no-namespaces"](n)
	vm.Await(b, func() error { // a node that has just joined is given some minutes
		if b.command("check").Run() == nil {
			return errors.New("check finds nothing")
		}
		return nil
	})
	b.names(cause{"pods-failing", "Ready, but pods get no network: .*no space left on device"})
}

func frozen(b *bench, n *vm.Node) {
	vm.Await(b, func() error { // a gap shows only against a rhythm
		if strings.Count(n.Run(`journalctl -u kubelet -o cat | grep 'PUT.*/leases/' || true`), "\n") < 2 {
			return errors.New("it has not renewed its Lease twice")
		}
		return nil
	})
	silences("kubelet-frozen", cause{"kubelet-frozen", "its kubelet is frozen"})(b, n)
	n.Run("systemctl kill --signal CONT kubelet")
	n.AwaitReady(corev1.ConditionTrue)
	if echoes := n.Run(`journalctl -u kubelet -o cat | grep -c 'resp=206' || true`); echoes != "0\n" {
		b.Errorf("our readings made the kubelet copy its log into itself, this many times: %s", echoes)
	}
}

func memoryHog(b *bench, n *vm.Node) {
	vm.Faults["memory-hog"](n)
	b.awaitPod("cache", "killed", func(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodFailed })
	b.Log(b.cluster.Kubectl("get", "pod", "cache", "-o", "jsonpath={.status.reason} {.status.containerStatuses[0].state}"))
	n.AwaitReady(corev1.ConditionTrue)
	starved := cause{"node-starved", "it ran out of memory.* pod default/cache"}
	b.shows(starved)
	b.screen.Type("\r")
	b.Log(b.screen.Expect(`the kernel says: Out of memory: Killed process \d+ \(tail\)`))
	b.screen.Type("\x1b")
	b.names(starved)
}

// renamed ends as an operator would: the old Node is deleted, and its labels go to the new one.
func renamed(b *bench, n *vm.Node) {
	old := *n
	b.cluster.Kubectl("label", "node", old.Name, "team=payments")
	vm.Faults["renamed"](n)
	old.AwaitReady(corev1.ConditionUnknown)
	b.names(cause{"stale-node", "silent .* the same machine is now wk-1-new"})
	b.run(0, "fix", "node/"+old.Name, "--yes")
	b.run(0, "fix", "node/"+n.Name, "--remedy", "restore-node", "--yes")
	if nodes := b.cluster.Kubectl("get", "nodes", "-o", "name", "-l", "team=payments"); nodes != "node/wk-1-new\n" {
		b.Errorf("the label is on %q", nodes)
	}
}

// healthy is a node that joins, works hard, restarts its kubelet, and reboots after a drain.
func healthy(b *bench, n *vm.Node) {
	vm.Chores["hard-work"](n)
	vm.Chores["killed-at-own-limit"](n)
	b.awaitPod("database", "running", running)
	b.awaitPod("leaky", "killed twice", func(p *corev1.Pod) bool {
		return len(p.Status.ContainerStatuses) > 0 && p.Status.ContainerStatuses[0].RestartCount >= 2
	})

	b.stories(0, "check")
	b.cluster.Kubectl("delete", "pod", "compiler", "database") // or the emulated kubelet takes minutes over the drain

	b.run(0, "fix", "node/"+n.Name, "--remedy", "cordon", "--yes")
	b.run(0, "fix", "node/"+n.Name, "--remedy", "drain", "--yes", "--force")
	if pods := b.cluster.Kubectl("get", "pods", "-o", "name"); pods != "" {
		b.Errorf("the drain left %s", pods)
	}
	reboot(n, vm.Chores["reboot"])
	b.run(0, "fix", "node/"+n.Name, "--remedy", "uncordon", "--yes")

	started := n.AwaitReady(corev1.ConditionTrue).Status.Conditions[0].LastHeartbeatTime
	vm.Chores["kubelet-restart"](n)
	n.Pod("after", "sleep inf")
	b.awaitPod("after", "running", running)
	n.AwaitNode("reported by its new kubelet", func(node *corev1.Node) bool {
		return started.Before(&node.Status.Conditions[0].LastHeartbeatTime)
	})
	b.stories(0, "check")
	b.replay(0)
}

// reboot returns once the node is Ready under a new boot ID.
func reboot(n *vm.Node, cause func(*vm.Node)) {
	before := n.AwaitReady(corev1.ConditionTrue).Status.NodeInfo.BootID
	cause(n)
	n.AwaitNode("booted again", func(node *corev1.Node) bool { return node.Status.NodeInfo.BootID != before })
	n.AwaitReady(corev1.ConditionTrue)
}

func running(p *corev1.Pod) bool { return p.Status.Phase == corev1.PodRunning }

func (b *bench) awaitPod(name, what string, test func(*corev1.Pod) bool) {
	b.Helper()
	vm.Await(b, func() error {
		pod, err := b.cluster.Client.CoreV1().Pods(metav1.NamespaceDefault).Get(b.Context(), name, metav1.GetOptions{})
		if err == nil && !test(pod) {
			return fmt.Errorf("pod %s is not %s: %+v", name, what, pod.Status)
		}
		return err
	})
}
