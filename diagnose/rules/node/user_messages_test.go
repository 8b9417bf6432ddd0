package node_test

import (
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
	"kubevitals/watch/catalog"
)

func TestARecordedRowExplainsALineOnAnotherMachine(t *testing.T) {
	builtIn := catalog.Current()
	own := useSampleRows(t)
	w := ruletest.New()
	w.Read(w.Journal("n1", 3*time.Minute).Repeat(3*time.Minute, "acme-csi: lost session to array san-2"))

	const meaning = "its storage agent has lost the array san-2"
	catalog.Use(builtIn)
	w.Judge()
	if found := ruletest.List(w.Latest.Findings); strings.Contains(found, meaning) {
		t.Fatalf("the row is known before it is recorded:%s", found)
	}
	w.Observe(watch.Observation{Server: &watch.Server{Minor: 31, Messages: watch.Verbatim(own.Recordable())}})
	w.Judge()
	if found := ruletest.List(w.Latest.Findings); !strings.Contains(found, meaning) {
		t.Errorf("want %q; got%s", meaning, found)
	}
}

func TestAUsersRowReadsTheKernelsLinesToo(t *testing.T) {
	useSampleRows(t)
	journal := ruletest.NewJournal()
	for range 20 {
		journal.Say("kernel", "acme-csi: lost session to array san-2").Run(10 * time.Second)
	}
	ruletest.CheckJournals(t, journal.Text, "lost the array san-2", "critical known-error n1")
}

// useSampleRows adds a user's rows to the catalogue for the length of the test, and returns the result.
func useSampleRows(t *testing.T) *catalog.Catalog {
	t.Helper()
	builtIn := catalog.Current()
	t.Cleanup(func() { catalog.Use(builtIn) })
	own, err := catalog.Load("../../../watch/catalog/testdata/version-1")
	if err != nil {
		t.Fatal(err)
	}
	catalog.Use(own)
	return own
}
