package fixes_test

import (
	"testing"

	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
)

func TestRestoreNodeIsNotOfferedWithoutTheJournal(t *testing.T) {
	w := ruletest.New()
	w.Remove("n1")
	w.Join("n1")
	withheld(t, w, fixes.RestoreNode, n1, "for a node that someone else deleted")
}
