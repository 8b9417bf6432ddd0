//go:build linux

package ui_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch/demo/fakenode"
	"kubevitals/watch/lab"
)

// TestThreeJobsWithNoOtherTool is an operator with the documented roles, on a screen of 80x24.
func TestThreeJobsWithNoOtherTool(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.Middle, lab.Options{}) // This version serves the logs of fake nodes.
	p.Kubectl("create", "-f", "../docs/rights.yaml")
	p.Kubectl("create", "clusterrole", "logs", "--verb=get", "--resource=pods/log")
	for _, role := range []string{"logs", "kubevitals-fix", "kubevitals-read"} {
		p.Kubectl("create", "clusterrolebinding", role, "--clusterrole="+role, "--user="+lab.Alice)
	}
	p.AwaitRight(lab.Alice, "watch", "nodes", "")
	// No pane shows a budget, so only those that are there at the start are sure to be known to a preview.
	p.Pool("old", 5)
	p.Budget("old", "web", 4)
	p.Budget("old", "ledger", 1)
	home := t.TempDir()
	env := []string{"KUBECONFIG=" + p.Kubeconfig(lab.Alice)}
	s := launch(t, home, env)
	rollBack(s, p)
	rescue(s, p)

	drainInTurn(s, p)
	s.press("r", "Drain old-1", "can never allow it", `Type "old-1" to unlock`)
	s.Type("old-1")
	s.confirm("held by budget ledger")
	p.Until(func() bool { return p.Kubelet("old-1").StoredNode().Spec.Unschedulable })
	s.press("q", `Quit\?`, "old-1 half drained, with 1 pod")
	s.Type("y")
	s.Wait()
	if !strings.Contains(s.Screen(), "Stopped: cancelled. Cordoned") {
		t.Errorf("after quitting:\n%s", s.Screen())
	}
}

// rollBack pauses a rollout whose pods crash, reads the log and the diff, and goes back one revision.
func rollBack(s screen, p *lab.Plane) {
	for _, k := range p.Pool("logging", 3) {
		k.OnPod(fakenode.CrashesOn("bad"))
		k.SetContainerLog("FATAL unknown key sinks")
	}
	agent := p.DaemonSet("logging", "agent")
	s.Expect(`logging/agent .* 3/3`)
	created := time.Now().Unix()
	p.Until(func() bool { return time.Now().Unix() > created+1 }) // a write is dated to the second
	p.SetImage("helm", agent, "agent:bad", "upgrade to 2")
	s.Expect(`(?s)▶ WARN logging/agent crashing.*f:rollback`)
	s.press("c", "Pause the rollout")
	s.confirm("Verified: its rollout is paused at 1 of 3")
	s.press(esc, "1 Findings")
	s.press("l", "[!] FATAL unknown key sinks")
	s.press(esc, "1 Findings")
	s.press(enter, "▶ DaemonSet logging/agent")
	s.press(enter, "2 current: 1 pod, 1 failing; .* by helm", "upgrade to 2", "1 2 pods, 2 healthy")
	s.press("/current"+enter+enter, `- spec.containers\[main\].image: "registry.example/agent:1"`, `\+ .*"agent:bad"`)
	s.press("f", "back to revision 1", "ends the pause")
	s.confirm("Verified: 3 of 3 ready")
	s.press(":ns all"+enter, "1 Findings", "!WARN")
}

// rescue frees a StatefulSet's pod from a dead node.
func rescue(s screen, p *lab.Plane) {
	const name = "gke-production-default-pool-1a2b3c4d-x7k2"
	p.Pool("data", 0)
	dead := p.Node(name, func(n *corev1.Node) { n.Labels[fakenode.PoolLabel] = "data" })
	p.StatefulSet("data", "postgres", 1)
	p.Until(func() bool { return p.Runs("data", "postgres-0") })
	p.Node("data-2")
	dead.Die()
	s.Expect("f:force-delete-pods", "└ no ready pod is left of StatefulSet data/postgres")
	s.press("g"+enter, "Affected: 1 workload")
	s.press("f", `Type "x7k2" to unlock`, "powered off")
	s.Type("x7k2")
	s.confirm("Verified: StatefulSet data/postgres is ready again")
	dead.Resume()
	s.press(":ns all"+enter, "1 Findings", "!CRIT")
}

// drainInTurn drains the five old nodes past a disruption budget, and undoes that.
// It ends with the first node selected, and a pod on it that no drain can move.
func drainInTurn(s screen, p *lab.Plane) {
	onFirst := func(spec *corev1.PodSpec) { spec.NodeSelector[corev1.LabelHostname] = "old-1" }
	awaitAvailable := func(name, count string) {
		lab.Await(s.t, func() error {
			if got := p.Kubectl("get", "pdb", name, "-n", "old", "-o", "jsonpath={.status.currentHealthy}"); got != count {
				return fmt.Errorf("%s has %s healthy pods", name, got)
			}
			return nil
		})
	}
	// A preview knows only what the screen knows, and a budget holds only a pod that runs.
	awaitLedger := func() {
		awaitAvailable("ledger", "1")
		s.press("/"+ctrlU+"pod=ledger", "live /pod=ledger", "▶ old-")
		s.press(enter, "Node old-")
		s.press("/ledger"+enter, "▶ old/ledger.* Running")
		s.press(":ns all"+enter, "!Node old-")
	}
	p.Deployment("old", "web", 5)
	awaitAvailable("web", "5")
	p.Deployment("old", "ledger", 1)
	s.press("2", "2 Readiness", "!1 Findings")
	awaitLedger()
	p.Node("spare", func(n *corev1.Node) { n.Labels[fakenode.PoolLabel] = "old" })
	s.Expect("nodes 11/11")
	// The label comes after the end of the new node's taint, so the screen has seen both once it finds the label.
	p.Until(func() bool { return len(p.Kubelet("spare").StoredNode().Spec.Taints) == 0 })
	p.Kubectl("label", "node", "spare", "open=yes")
	s.press("/"+ctrlU+"open=yes", "▶ spare")
	s.press(ctrlU+"old-"+enter, "▶ old-1", "!spare")
	s.press("     r", "drains one at a time, first those that can finish", "can never allow it")
	s.confirm(`\[Drains\]`, "held by budget ledger")
	s.press(esc, "2 Readiness", "Draining . of 5")
	s.press("D/ledger", `\[Drains\]`, "▶ old/ledger", "!old/web")
	s.press(enter, `\[Pod old/ledger`)
	s.press(ctrlD, "Delete the pod old/ledger")
	s.confirm("Verified: old/ledger.* is gone")
	s.press(esc+esc, `\[Drains\]`)
	s.press(esc, "Verified: 5 nodes are cordoned, and their pods have left")
	s.press("U", "Undo: Drain old-1")
	s.confirm("Verified: the change is reversed")
	s.press(":ns all"+enter, "2 Readiness", "!Verified: the change")

	p.Kubectl("delete", "deployment", "ledger", "-n", "old", "--cascade=foreground")
	awaitAvailable("ledger", "0")
	p.Deployment("old", "ledger", 1, onFirst)
	awaitLedger()
	s.Expect("▶ old-1", "!cordoned")
}
