//go:build linux

package vm_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch/lab/vm"
)

// confirm presses y once, as a person does who has read the preview.
func (b *bench) confirm(patterns ...string) {
	b.Helper()
	b.Log(b.screen.Expect("y apply"))
	time.Sleep(time.Second / 2) // this is part of the input: the program refuses a y that follows at once
	b.press("y", patterns...)
}

func (b *bench) press(keys string, patterns ...string) {
	b.Helper()
	b.screen.Type(keys)
	b.Log(b.screen.Expect(patterns...))
}

func runs(script string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) { *spec = vm.PodSpec(script) }
}

func TestARolloutADrainAndADeadNode(t *testing.T) {
	const esc, home = "\x1b", ":ns all\r"
	lane := network(t)
	first := lane.Boot("wk-1")
	second := lane.Boot("wk-2")
	b := newBench(t, lane)
	one := b.cluster.Join(first, "")
	b.cluster.Deployment("default", "web", 2, runs("sleep inf"), func(spec *corev1.PodSpec) {
		// With no local data to lose, its drain takes one key.
		spec.Volumes = nil
		spec.Containers[0].VolumeMounts = nil
	})
	b.cluster.Budget("default", "web", 1)
	agent := b.cluster.DaemonSet("default", "agent", runs("sleep inf"))
	b.screen.Expect(`default/agent .* 1/1`)
	two := b.cluster.Join(second, "")
	b.screen.Expect(`default/agent .* 2/2`)

	// With a probe, the rollout stops at its first pod. Without one, it goes on between that pod's crashes.
	crashing := vm.PodSpec("echo FATAL unknown key sinks; exit 1")
	crashing.Containers[0].ReadinessProbe = &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"false"}}},
	}
	spec, _ := json.Marshal(crashing)
	b.cluster.Patch("helm", agent, fmt.Sprintf(`{"spec":{"template":{"spec":%s}}}`, spec))
	b.press("", `(?s)▶ WARN default/agent crashing.*f:rollback`)
	b.press("c", "Pause the rollout")
	b.confirm("Verified: its rollout is paused at 1 of 2")
	b.press(home+"l", "[!] FATAL unknown key sinks")
	b.press(home+"\r\r", "2 current: 1 pod, 1 failing; .* by helm", "1 1 pod, 1 healthy")
	b.press("/current\r\r", `- spec.containers\[main\].command: .*sleep inf`, `\+ .*FATAL`)
	b.press("f", "back to revision 1")
	b.confirm("Verified: 2 of 2 ready")
	b.press("U", "is paused again", `Type "agent"`)
	b.screen.Type("agent")
	b.confirm("Verified")
	b.run(0, "fix", "daemonset/agent", "--remedy", "rollback", "--yes")

	// Both replicas are on the first node, so the budget holds the second until the first is ready elsewhere.
	b.run(0, "can-drain", one.Name)
	b.press(home+"2/wk-1\r", `\[Node wk-1`)
	b.press("r", "it would finish")
	b.confirm("held by budget web")
	b.press("", "Verified: wk-1 is cordoned, and 2 of 2 pods have left", "wk-1 drained")
	b.cluster.StatefulSet("default", "postgres", 1, runs("sleep inf"))
	b.awaitPod("postgres-0", "running", running)
	b.press("U", "Undo: Drain wk-1")
	b.confirm("Verified")

	two.Monitor("stop")
	b.press(home+esc+"1", "no ready pod is left of StatefulSet default/postgres", "f:out-of-service")
	b.press("gf", `Type "wk-2"`)
	b.screen.Type("wk-2")
	b.confirm(`(?s)Verified.*StatefulSet\s+default/postgres\s+are\s+ready`)
	two.Monitor("system_reset")
	two.Monitor("cont")
	b.press(home, "f:remove-taint")
	b.run(0, "fix", "node/wk-2", "--remedy", "remove-taint", "--yes")
}

func TestACanaryThatBreaksItsNodeIsRolledBack(t *testing.T) {
	lane := network(t)
	first := lane.Boot("wk-1")
	second := lane.Boot("wk-2")
	b := newBench(t, lane)
	b.cluster.Join(first, "")
	b.cluster.Join(second, "")
	b.cluster.DaemonSet("default", "agent", runs("sleep inf"))
	b.screen.Expect(`default/agent .* 2/2`)
	podOn := func(node string) string {
		return b.cluster.Kubectl("get", "pods", "--field-selector", "spec.nodeName="+node, "-o",
			"jsonpath={.items[*].metadata.uid} {.items[*].status.containerStatuses[*].restartCount}")
	}
	untouched := podOn("wk-2")

	// The new pod is ready and well. It takes away its node's network configuration for as long as it runs.
	breaking := vm.PodSpec(`cd /data; trap 'cp off/* net.d; exit' TERM; mkdir off; mv net.d/* off; sleep inf & wait`)
	breaking.Volumes[0].VolumeSource = corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/etc/cni"}}
	spec, _ := json.Marshal(breaking)
	b.write("agent.json", fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"},
		"spec": {"selector": {"matchLabels": {"app": "agent"}},
		"template": {"metadata": {"labels": {"app": "agent"}}, "spec": %s}}}`, spec), 0o600)
	b.press(":can-apply "+filepath.Join(b.home, "agent.json")+"\r", "no problem foreseen", "restarts 2")
	b.press("w", "Try the new template of default/agent on 1 node", "restarts its pod on wk-1")
	b.confirm("The canary fails on wk-1", "node is NotReady", "Old template, on 1 node: 1 well")
	b.press("", "its canary breaks nodes: wk-1 failed")
	b.press("b", "back to revision 1")
	b.confirm("Verified: .*wk-1 is Ready again")
	b.press(":ns all\r", "nodes 2/2", "!CRIT")
	if now := podOn("wk-2"); now != untouched {
		t.Errorf("the pod on wk-2 was %s, and is %s", untouched, now)
	}
}
