//go:build unix

package cli

import (
	"encoding/json"
	"testing"
)

func TestTablesForScripts(t *testing.T) {
	expect(t, 0, `^NAME +STATE .*\napp-1 +Unknown [^\n]*\n$`, "nodes", "unknown", "--from", sampleRecording)
	expect(t, 0, `logging/fluentd .*3/6`, "daemonsets", "--from", sampleRecording)
	expect(t, 2, `cpu-req`, "nodes", "--sort", "cpu-rq", "--from", sampleRecording)

	expect(t, 0, `^NAME +STATE +HOSTNAME .*\napp-1 +Unknown +app-1 [^\n]*\n$`,
		"nodes", "-l", "pool=app", "unknown", "-L", "kubernetes.io/hostname", "--from", sampleRecording)
	expect(t, 0, `^NAME .*ADDRESS`, "nodes", "-o", "wide", "--from", sampleRecording)
	expect(t, 2, `gpus`, "nodes", "--columns", "gpsu", "--from", sampleRecording)

	var list struct {
		Nodes  []struct{ Name, Pool string }
		Groups []struct {
			Name         string
			Nodes, Ready int
		}
	}
	_, stdout, _ := run("", "nodes", "pool=app", "--group-by", "pool", "-o", "json", "--from", sampleRecording)
	if err := json.Unmarshal([]byte(stdout), &list); err != nil || len(list.Nodes) != 3 || len(list.Groups) != 1 {
		t.Fatalf("%v in %s", err, stdout)
	}
	if group := list.Groups[0]; group.Nodes != 3 || group.Ready != 2 {
		t.Errorf("the pool's total is %+v", group)
	}
}

func TestAQuietCheckSpeaksOnlyOfTrouble(t *testing.T) {
	expect(t, 1, `CRIT logging/fluentd`, "check", "--quiet", "--from", sampleRecording)
	status, stdout, stderr := run("", "check", "--quiet", "--demo", "--context", "demo-healthy")
	if status != 0 || stdout+stderr != "" {
		t.Errorf("status %d: %s%s", status, stdout, stderr)
	}
}
