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
	t.Cleanup(func() { catalog.Use(builtIn) })
	own, err := catalog.Load("../../../watch/catalog/testdata/version-1")
	if err != nil {
		t.Fatal(err)
	}
	catalog.Use(own)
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
