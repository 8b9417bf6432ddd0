//go:build unix

package cli

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
	"kubevitals/watch/lab"
)

func TestChoresOnRealControlPlanes(t *testing.T) {
	t.Parallel()
	lab.EachVersion(t, func(t *testing.T, p *lab.Plane) {
		c := labCluster{Plane: p, kubeconfig: p.Kubeconfig(lab.Admin)}
		p.Pool("web", 3, func(_ int, n *corev1.Node) { n.Labels["team"] = "shop" })
		p.DaemonSet("web", "agent")
		c.watcher = lab.Watch(t, p.Target(lab.Admin))
		awaitReadyPods(c.watcher, "web", "agent", 3)
		journalTurn.Lock()
		defer journalTurn.Unlock()
		c.editLabels(t)
		c.editTaints(t)
		c.cordonWithAReason(t)
		c.askAsAnAgent(t)
	}, lab.Old, lab.New)
}

// expectField demands what kubectl shows of a node.
func (c labCluster) expectField(t *testing.T, node, path, want string) {
	t.Helper()
	if got := c.Kubectl("get", "node", node, "-o", "jsonpath={"+path+"}"); got != want {
		t.Errorf("%s of %s is %q, want %q", path, node, got, want)
	}
}

func (c labCluster) editLabels(t *testing.T) {
	expect(t, 1, "DaemonSet web/agent is deleted there at once.*Nothing was changed",
		c.live("fix", "node/web-1", "--label", "pool-")...)
	relabel := c.live("fix", "-l", "team=shop", "--label", "team=payments,rack=a1", "--yes")
	expect(t, 1, "Refused.*it overwrites team=shop", relabel...)
	expect(t, 0, "Verified", append(relabel, "--force")...)
	expect(t, 0, `RACK.*web-3 [^\n]* a1`, c.live("nodes", "-l", "team=payments", "-L", "rack")...)
	expect(t, 0, "Verified", c.live("undo", "--yes")...)
	c.expectField(t, "web-3", ".metadata.labels.team", "shop")
	c.expectField(t, "web-3", ".metadata.labels.rack", "")
}

func (c labCluster) editTaints(t *testing.T) {
	const value = `.spec.taints[?(@.key=="dedicated")].value`
	taint := func(edit string) []string { return c.live("fix", "node/web-2", "--taint", edit, "--yes") }
	expect(t, 0, "Verified", taint("dedicated=db:NoSchedule")...)
	expect(t, 0, `- +spec.taints: dedicated=db:NoSchedule.*\+ +spec.taints: dedicated=gpu:NoSchedule.*Verified`,
		taint("dedicated=gpu:NoSchedule")...)
	c.expectField(t, "web-2", value, "gpu")
	expect(t, 0, "Verified", c.live("undo", "--yes")...)
	c.expectField(t, "web-2", value, "db")
	expect(t, 0, "Verified", taint("dedicated-")...)
	c.expectField(t, "web-2", value, "")
}

// awaitReason waits until the server's cache, from which a table is read, has the reason for a node's cordon.
func (c labCluster) awaitReason(node, reason string) {
	c.watcher.Await("the reason shows", func(s *watch.Snapshot) bool { return s.Node(node).Node.CordonReason == reason })
}

func (c labCluster) cordonWithAReason(t *testing.T) {
	const reason = `.metadata.annotations.kubevitals\.io/cordon-reason`
	expect(t, 0, "Verified", c.live("fix", "node/web-3", "--reason", "its fan is loud", "--yes")...)
	c.awaitReason("web-3", "its fan is loud")
	expect(t, 0, `"cordonReason": "its fan is loud"`, c.live("nodes", "cordoned", "-o", "json")...)
	expect(t, 0, "Verified", c.live("fix", "node/web-3", "--remedy", "uncordon", "--yes")...)
	c.expectField(t, "web-3", reason, "")
	expect(t, 0, "Verified", c.live("undo", "--yes")...)
	c.expectField(t, "web-3", reason, "its fan is loud")

	c.Kubectl("cordon", "web-2")
	expect(t, 0, "Verified", c.live("fix", "node/web-2", "--reason", "a colleague's test", "--yes")...)
	c.awaitReason("web-2", "a colleague's test")
	expect(t, 0, `"cordonReason": "a colleague's test"`, c.live("nodes", "web-2", "-o", "json")...)
	c.Kubectl("uncordon", "web-2")
	expect(t, 0, "Verified", c.live("fix", "node/web-2", "--remedy", "drain", "--yes")...)
	c.expectField(t, "web-2", reason, "")
	expect(t, 0, "Verified", c.live("undo", "--yes")...)
}

func (c labCluster) askAsAnAgent(t *testing.T) {
	a := startAgent(t, c.live()...)
	a.ask("node", arguments{"node": "web-1"}, `"agent-`)
	a.ask("fix_plan", arguments{"object": "node/web-1", "remedy": "drain"}, "kubevitals fix node/web-1 --remedy drain")
	a.ask("can_apply", arguments{"manifests": agentManifest, "namespace": "web"}, "probe")
	c.expectField(t, "web-1", ".spec.unschedulable", "")
}

func TestAnEmptyFlagNeverLeadsToAnotherFix(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--reason=", "--reason= ", "--label=", "--taint=", "--selector= ", "--nodes="} {
		expect(t, 2, "is empty; give it a value", "fix", "node/web-1", flag, "--yes", "--demo")
	}
}
