//go:build linux

package vm_test

import (
	"errors"
	"flag"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch/lab/vm"
)

var soak = flag.Duration("soak", 0, "watch healthy machines under load for this long")

// A pair is two nodes with the usual add-ons, and a checkpoint of them in good health.
type pair struct {
	cluster    *vm.Cluster
	sick, well *vm.Node
	healthy    *vm.Checkpoint
}

func newPair(t *testing.T, tunnel vm.Tunnel) *pair {
	lane := network(t)
	first := lane.Boot("wk-1")
	second := lane.Boot("wk-2")
	p := &pair{cluster: lane.Start(t, tunnel)}
	p.sick = p.cluster.Join(first, "")
	p.well = p.cluster.Join(second, "")
	p.cluster.StartAddons()
	p.healthy = p.cluster.Checkpoint(p.sick, p.well)
	return p
}

// run gives a subtest the healthy pair, and a dashboard that reaches the machines over ssh.
func (p *pair) run(t *testing.T, name string, test func(*bench)) {
	t.Run(name, func(t *testing.T) {
		p.healthy.Restore()
		b := &bench{T: t, cluster: p.cluster, home: t.ArtifactDir()}
		b.useSSH(p.sick)
		b.openDashboard()
		b.screen.Expect("All is well: 2 of 2")
		test(b)
	})
}

func TestInvestigations(t *testing.T) {
	p := newPair(t, vm.NoTunnel)
	// A cause that is empty is not demanded.
	for _, c := range []struct {
		fault             string
		unasked, examined cause
	}{
		// This comes first, while the node is still new.
		{"sandbox-image-gone", cause{"pods-failing", "Ready, but pods get no sandbox: the sandbox image"}, cause{}},
		{
			"containerd-frozen",
			cause{"kubelet-stuck", `its container runtime \(containerd\) does not answer`},
			cause{"machine-broken", "containerd is frozen"},
		},
		{"clock-ahead", cause{"clock-skew", `its clock is 7\d\dd ahead`}, cause{"clock-skew", "ahead"}},
		{"large-packets-lost", cause{"packets-lost", "large packets to or from it are lost"}, cause{}},
		{
			"damaged-checkpoint",
			cause{"kubelet-restarts", "its kubelet keeps restarting"},
			cause{"process-exits", "cpu_manager_state is damaged"},
		},
		{"conntrack-full", cause{"kernel-error", "the connection tracking table is full"}, cause{}},
		{
			"cni-missing",
			cause{"pods-failing", "Ready, but pods get no network: the CNI plugin ptp is not installed"},
			cause{"machine-broken", "the CNI program ptp.* is missing"},
		},
		{
			"kubelet-port-blocked",
			cause{"kubelet-unreachable", "Ready, but logs, exec and metrics fail"},
			cause{"machine-differs", "--dport 10250 -j DROP"},
		},
		{"kubelet-cpu-quota", cause{}, cause{"machine-broken", "its kubelet is held back by a CPU quota of 2%"}},
		{"kube-proxy-frozen", cause{}, cause{"machine-broken", "kube-proxy is frozen"}},
		{"no-forwarding", cause{}, cause{"machine-broken", "IP forwarding is off"}},
	} {
		p.run(t, c.fault, func(b *bench) {
			vm.Faults[c.fault](p.sick)
			if c.unasked.rule != "" {
				b.shows(c.unasked)
			}
			if c.examined.rule != "" {
				b.only(c.examined, "examine", b.stories(1, "examine", p.sick.Name, "--ssh"))
			}
		})
	}

	p.run(t, "key", func(b *bench) {
		vm.Faults["no-forwarding"](p.sick)
		b.press("2/wk-1\r", `\[Node wk-1`)
		b.press("x", "read-only script on wk-1, wk-2")
		b.press("y", "IP forwarding is off", "net.ipv4.ip_forward is 0, not 1")
		b.only(cause{"machine-broken", "IP forwarding is off"}, "the replay", b.replay(1))
	})
	p.run(t, "pod", func(b *bench) {
		vm.Faults["kube-proxy-frozen"](p.sick)
		args := []string{"examine", p.sick.Name, "--pod", "--image", vm.Image}
		b.run(2, append(args, "--yes", "--readonly")...)
		b.run(2, args...) // Nobody has agreed.
		if jobs := b.cluster.Kubectl("get", "jobs", "--all-namespaces", "-o", "name"); jobs != "" {
			b.Errorf("refusals left %s", jobs)
		}
		b.only(cause{"machine-broken", "kube-proxy is frozen"}, "examine --pod", b.stories(1, append(args, "--yes")...))
		vm.Await(b, func() error {
			left := b.cluster.Kubectl("get", "jobs,pods", "-A", "-l", "app.kubernetes.io/name=kubevitals-examine", "-o", "name")
			if left != "" {
				return errors.New(left + " is left")
			}
			return nil
		})
	})
}

func TestBehindATunnel(t *testing.T) {
	stopped := cause{"kubelet-down", "the machine is up, and its kubelet is not running"}
	frozen := cause{"kubelet-frozen", "its kubelet is frozen"}
	cannotTell := cause{"node-silent", "silent: .* we cannot tell"}
	unreachableOrUntold := cause{
		"machine-unreachable|node-silent", "(the machine does not answer|silent: .* we cannot tell)",
	}
	for tunnel, deadMachine := range map[vm.Tunnel]cause{vm.Konnectivity: unreachableOrUntold, vm.Eager: cannotTell} {
		t.Run(string(tunnel), func(t *testing.T) {
			p := newPair(t, tunnel)
			faults := map[string]cause{"kubelet-stopped": stopped, "kubelet-frozen": frozen, "link-down": deadMachine}
			for fault, want := range faults {
				p.run(t, fault, func(b *bench) {
					vm.Faults[fault](p.sick)
					p.sick.AwaitReady(corev1.ConditionUnknown)
					b.shows(want)
					b.only(want, "the replay", b.replay(1))
				})
			}
		})
	}
}

// Healthy machines work hard through a rollout and a drain, and are examined in each round.
func TestHealthyMachinesRaiseNoAlarm(t *testing.T) {
	if *soak == 0 {
		t.Skip("this takes half an hour; add -soak 30m")
	}
	p := newPair(t, vm.NoTunnel)
	p.run(t, "soak", func(b *bench) {
		b.cluster.Deployment("default", "web", 3, runs("sleep inf"))
		b.cluster.DaemonSet("default", "agent", runs("sleep inf"))
		vm.Chores["hard-work"](p.well)
		for end := time.Now().Add(*soak); time.Now().Before(end); {
			b.cluster.Kubectl("rollout", "restart", "daemonset/agent", "deployment/web")
			b.cluster.Kubectl("rollout", "status", "daemonset/agent")
			b.stories(0, "examine", p.well.Name, "--ssh")
			b.cluster.Kubectl("drain", p.sick.Name, "--ignore-daemonsets", "--delete-emptydir-data")
			b.cluster.Kubectl("uncordon", p.sick.Name)
			b.stories(0, "examine", p.sick.Name, "--ssh")
			b.stories(0, "check", "--for", "2m")
		}
		b.replay(0)
	})
}
