//go:build unix

package cli

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAFileByItselfGetsTheObviousThing(t *testing.T) {
	paste := filepath.Join(t.TempDir(), "ticket.txt")
	table := "NAME STATUS ROLES AGE VERSION\nwk NotReady <none> 9d v1.30.1\n"
	if err := os.WriteFile(paste, []byte(table), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, 1, `CRIT wk: NotReady, cause unknown[^\n]*\n +node-not-ready, certain\n`, paste)
	expect(t, 1, `stall.log: 1 problem \(\d+ lines from`, filepath.Join("testdata", "stall.log"))
	expect(t, 1, `CRIT logging/fluentd`, twoIncidents)
	expect(t, 2, `no such file`, "./nothing.yaml")
	expect(t, 2, `needs a terminal`, "testdata/released") // a folder that reads like a DaemonSet's name
	expect(t, 2, `use: kubevitals check --from`, "logs", paste)
}
