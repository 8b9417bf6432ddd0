//go:build unix

package cli

import (
	"encoding/json"
	"testing"
)

const twoIncidents = "../../watch/recording/testdata/format-1.kvr"

func TestTablesForScripts(t *testing.T) {
	expect(t, 0, `^NAME +STATE .*\napp-1 +Unknown [^\n]*\n$`, "nodes", "unknown", "--from", twoIncidents)
	expect(t, 0, `logging/fluentd .*3/6`, "daemonsets", "--from", twoIncidents)
	expect(t, 2, `cpu-req`, "nodes", "--sort", "cpu-rq", "--from", twoIncidents)

	var list struct {
		Nodes  []struct{ Name, Pool string }
		Groups []struct {
			Name         string
			Nodes, Ready int
		}
	}
	_, stdout, _ := run("", "nodes", "pool=app", "--group-by", "pool", "-o", "json", "--from", twoIncidents)
	if err := json.Unmarshal([]byte(stdout), &list); err != nil || len(list.Nodes) != 3 || len(list.Groups) != 1 ||
		list.Groups[0].Nodes != 3 || list.Groups[0].Ready != 2 {
		t.Errorf("%v in %s", err, stdout)
	}
}

func TestAQuietCheckSpeaksOnlyOfTrouble(t *testing.T) {
	expect(t, 1, `CRIT logging/fluentd`, "check", "--quiet", "--from", twoIncidents)
	if status, stdout, stderr := run("", "check", "--quiet", "--demo", "--context", "demo-healthy"); status != 0 ||
		stdout+stderr != "" {
		t.Errorf("status %d: %s%s", status, stdout, stderr)
	}
}
