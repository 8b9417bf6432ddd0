//go:build unix

package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// savedCluster writes a dump of nodes with that many GPUs each, and a pod on podNode that needs one.
func savedCluster(t *testing.T, gpus map[string]int, podNode string) string {
	var objects []string
	for name, count := range gpus {
		objects = append(objects, fmt.Sprintf(`{"kind": "Node", "apiVersion": "v1", "metadata": {"name": %q}, "status": {
			"allocatable": {"cpu": "4", "pods": "110", "example.org/gpu": "%d"},
			"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": "2026-03-01T10:00:00Z"}]}}`, name, count))
	}
	objects = append(objects, fmt.Sprintf(`{"kind": "Pod", "apiVersion": "v1", "metadata": {"name": "train-0",
		"namespace": "ml", "labels": {"app": "train"},
		"ownerReferences": [{"kind": "StatefulSet", "name": "train", "controller": true}]},
		"spec": {"nodeName": %q, "containers": [{"name": "c", "resources": {"requests": {"example.org/gpu": "1"}}}]},
		"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}`, podNode),
		`{"kind": "PodDisruptionBudget", "apiVersion": "policy/v1", "metadata": {"name": "other", "namespace": "shop"}}`)
	return writeDump(t, "["+strings.Join(objects, ",")+"]")
}

func writeDump(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "dump.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestCanDrainReadsADump(t *testing.T) {
	expect(t, 0, "it would finish", "can-drain", "a", "--from", savedCluster(t, map[string]int{"a": 1, "b": 1}, "a"))
	full := savedCluster(t, map[string]int{"a": 1, "b": 0}, "a")
	expect(t, 1, "train-0 has nowhere to go: 1 node without enough example.org/gpu free", "can-drain", "--from", full)
	expect(t, 1, `"kind": "workload-down"`, "can-drain", "a", "--from", full, "-o", "json")
}

func TestANameFromAFileIsNeverAFlagInACommand(t *testing.T) {
	dump := `{"kind": "Node", "apiVersion": "v1",
		"metadata": {"name": "--all", "creationTimestamp": "2025-01-01T00:00:00Z"},
		"status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "2026-03-01T08:00:00Z",
		"lastHeartbeatTime": "2026-03-01T10:00:00Z"}]}}`
	_, report, _ := run(dump, "check", "--from", "-", "-o", "json")
	if !strings.Contains(report, "kubectl cordon ") || strings.Contains(report, "cordon --all") {
		t.Error(report)
	}
}
