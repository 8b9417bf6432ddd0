//go:build unix

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch/lab"
)

// writeAgent writes the manifest of a DaemonSet whose container has those limits.
func writeAgent(t *testing.T, limits string) string {
	path := filepath.Join(t.TempDir(), "agent.yaml")
	manifest := fmt.Sprintf(`apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      containers: [{name: main, image: agent, resources: {limits: {%s}}}]
`, limits)
	if err := os.WriteFile(path, []byte(manifest), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCanApplyReadsADump(t *testing.T) {
	dump := savedCluster(t, map[string]int{"a": 1, "b": 1}, "a")
	expect(t, 0, "no problem foreseen.*would run on 2 of 2 nodes.*not checked: the server's validation",
		"can-apply", "-f", writeAgent(t, "cpu: 1"), "--from", dump)
	needsGPU := writeAgent(t, "example.org/gpu: 1")
	expect(t, 1, "its pods would not fit on a: .*example.org/gpu", "can-apply", "-f", needsGPU, "--from", dump)
	out := expect(t, 1, `"clear": false.*"node": "b",\s+"outcome": "gains"`,
		"can-apply", "-f", needsGPU, "--from", dump, "-o", "json")
	if strings.Contains(out, ": null") {
		t.Error(out)
	}
	expect(t, 2, `agent.yaml:1: quantities must match`, "can-apply", "-f", writeAgent(t, "cpu: lots"), "--from", dump)
}

func TestCanApplyFindsADefaultSelectorThatNoObjectShows(t *testing.T) {
	t.Parallel()
	for _, version := range []string{lab.Old, lab.New} {
		t.Run(version, func(t *testing.T) {
			p := lab.Start(t, version, lab.Options{DefaultSelector: "region=primary"})
			p.Pool("n", 3, func(i int, n *corev1.Node) { n.Labels["region"] = []string{"primary", "infra"}[i/2] })
			w := lab.Watch(t, p.Target(lab.Admin))
			for _, app := range []string{"web", "api", "db"} { // With no dry run, only their pods show it.
				p.Deployment("n", app, 1)
				awaitReadyPods(w, "n", app, 1)
			}
			expect(t, 1, "do not apply it yet.* on n-3: it lacks region=primary", "can-apply", "-f", writeAgent(t, ""),
				"-n", "n", "--kubeconfig", filepath.Join(p.Dir, "admin.kubeconfig"))
		})
	}
}
