package node_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestIdentityChanged(t *testing.T) {
	ruletest.CheckSickAndHealthy(t, "identity-changed", "adopted", func(w *ruletest.World, sick bool) {
		w.Edit("n1", func(n *watch.Node) {
			n.Identity.BootID = "new"
			n.Identity.SystemUUID = ruletest.Pick(sick, "new", "UUID-N1")
		})
		w.Pass(30 * time.Second)
	}, ruletest.Want{Sick: []string{"warning identity-changed n1"}})
}

func TestANodeThatRegistersAgainStartsAfresh(t *testing.T) {
	w := ruletest.New()
	for _, name := range []string{"n1", "n2", "n3"} {
		w.Edit(name, func(n *watch.Node) { n.Identity.ExternalID = name })
	}
	w.Silence("n1", "n2", "n3") // at first, for no known cause
	for _, name := range []string{"n1", "n2", "n3"} {
		w.Logs(name, watch.Fact{Kind: watch.NewExternalID, Old: name, New: "192.0.2.7"})
	}
	w.Pass(2 * time.Minute)
	w.Remove("n1")
	w.Join("n1", func(n *watch.Node) {
		n.UID = "again"
		n.Identity.ExternalID = "192.0.2.7"
	})
	w.Beat["n1"] = w.Now
	w.Pass(time.Second)
	for _, f := range w.Latest.All() {
		blamesMassSilence := f.Rule == "mass-silence" && f.Cause == ""
		if f.Rule == "unmarked-dead-node" || blamesMassSilence || strings.Contains(f.Summary, "address to hostname") {
			t.Errorf("got%s", ruletest.List([]*finding.Finding{f}))
		}
	}
}

func TestTheNodeSettlesWhichExternalIDIsOld(t *testing.T) {
	for _, printed := range [][2]string{{"n1", "i-0123456789abcdef"}, {"i-0123456789abcdef", "n1"}} {
		w := ruletest.New()
		w.Edit("n1", func(n *watch.Node) { n.Identity.ExternalID = "n1" })
		w.Logs("n1", watch.Fact{Kind: watch.NewExternalID, Old: printed[0], New: printed[1]})
		w.Silence("n1")
		if f := w.Latest.Findings[0]; !strings.Contains(f.Summary, "from n1 to i-0123456789abcdef: hostname to cloud ID") ||
			f.Confidence != finding.Certain {
			t.Errorf("got %s, %s", f.Summary, f.Confidence)
		}
	}
}

func TestALogAloneClaimsNoDirectionForAnExternalID(t *testing.T) {
	w := ruletest.New()
	w.Logs("n1", watch.Fact{Kind: watch.NewExternalID, Old: "n1", New: "192.0.2.7"})
	w.Silence("n1")
	if f := w.Latest.Findings[0]; !strings.Contains(f.Summary, "nodeIP is set or removed") ||
		!strings.Contains(fmt.Sprint(f.Evidence), "192.0.2.7 is probably the old one") {
		t.Errorf("got %s, %v", f.Summary, f.Evidence)
	}
}

func TestAChangeOfMachineExplainsOnlyTheOutageThatFollowsIt(t *testing.T) {
	for well, want := range map[time.Duration]string{
		time.Minute: "identity-changed/Node/n1", 20 * time.Minute: "node-silent/Node/n1",
	} {
		w := ruletest.New()
		w.Edit("n1", func(n *watch.Node) {
			n.Identity.BootID = "new"
			n.Identity.SystemUUID = "new"
		})
		w.Pass(well)
		w.Silence("n1")
		w.Pass(20 * time.Minute)
		if got := w.Roots(); !slices.Equal(got, []string{want}) {
			t.Errorf("after %v of good health: %v", well, got)
		}
	}
}
