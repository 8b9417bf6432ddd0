//go:build linux

package vm_test

import (
	"errors"
	"testing"

	"kubevitals/watch/lab"
	"kubevitals/watch/lab/vm"
)

// useShell proves that the screen is a root shell of the machine itself. It leaves no text for the next shell.
func (b *bench) useShell() {
	b.Helper()
	b.screen.Expect(`root@wk-1:`)
	b.press("echo $(id -u) $(systemctl is-active kubelet) $(stty size)\r", "0 active 24 80")
	b.screen.Type(`printf '\033[2J'; exit` + "\r")
}

func (b *bench) awaitNoDebugPods() {
	vm.Await(b, func() error {
		if left := b.cluster.Kubectl("get", "jobs,pods", "-n", "kube-system", "-o", "name"); left != "" {
			return errors.New(left + " is left")
		}
		return nil
	})
}

func TestANodesPageAndItsShell(t *testing.T) {
	lane := network(t)
	machine := lane.Boot("wk-1")
	b := &bench{T: t, cluster: lane.Start(t, vm.NoTunnel), home: t.ArtifactDir()}
	node := b.cluster.Join(machine, "")
	node.Pod("busy", "while :; do :; done")
	b.awaitPod("busy", "running", running)
	b.useSSH(node)
	b.openDashboard()
	b.press("2/wk-1\r", `\[Node wk-1`)
	b.press("", `default/busy Running (\d+m|1) `, "Use is from its kubelet")

	b.press("s", "y runs this", "root@")
	b.screen.Type("y")
	b.useShell()
	b.press("", `\[Node wk-1`)

	b.press("sp", "Open a shell on wk-1 through a debug pod")
	b.confirm()
	b.useShell()
	b.press("", `\[Node wk-1`)
	b.awaitNoDebugPods()

	b.screen = lab.StartTerminal(t, b.command("shell", "wk-1", "--pod", "--yes"), 80, 24)
	b.useShell()
	if status := b.screen.Wait(); status != 0 {
		t.Errorf("status %d:\n%s", status, b.screen.Screen())
	}
	b.awaitNoDebugPods()
}
