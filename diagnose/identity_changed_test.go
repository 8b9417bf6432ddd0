package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/watch"
)

func TestIdentityChanged(t *testing.T) {
	tellTwice(t, "identity-changed", "adopted", func(w *world, sick bool) {
		w.edit("n1", func(n *watch.Node) { n.Identity.BootID, n.Identity.SystemUUID = "new", pick(sick, "new", "UUID-N1") })
	})
}

func TestANodeThatRegistersAgainStartsAfresh(t *testing.T) {
	w := newWorld()
	for _, name := range []string{"n1", "n2", "n3"} {
		w.edit(name, func(n *watch.Node) { n.Identity.ExternalID = name })
	}
	w.silence("n1", "n2", "n3") // at first, for no known cause
	for _, name := range []string{"n1", "n2", "n3"} {
		w.logs(name, watch.Fact{Kind: watch.NewExternalID, Old: name, New: "192.0.2.7"})
	}
	w.pass(2 * time.Minute)
	w.remove("n1")
	w.join("n1", func(n *watch.Node) { n.UID, n.Identity.ExternalID = "again", "192.0.2.7" })
	w.beat["n1"] = w.now
	w.pass(time.Second)
	for _, f := range w.latest.All() {
		if f.Rule == "unmarked-dead-node" || f.Rule == "mass-silence" || strings.Contains(f.Summary, "address to hostname") {
			t.Errorf("got%s", list([]*Finding{f}))
		}
	}
}

func TestTheNodeSettlesWhichExternalIDIsOld(t *testing.T) {
	for _, printed := range [][2]string{{"n1", "i-0123456789abcdef"}, {"i-0123456789abcdef", "n1"}} {
		w := newWorld()
		w.edit("n1", func(n *watch.Node) { n.Identity.ExternalID = "n1" })
		w.logs("n1", watch.Fact{Kind: watch.NewExternalID, Old: printed[0], New: printed[1]})
		w.silence("n1")
		if f := w.latest.Findings[0]; !strings.Contains(f.Summary, "from n1 to i-0123456789abcdef: hostname to cloud ID") || f.Confidence != Certain {
			t.Errorf("got %s, %s", f.Summary, f.Confidence)
		}
	}
}

func TestALogAloneClaimsNoDirectionForAnExternalID(t *testing.T) {
	w := newWorld()
	w.logs("n1", watch.Fact{Kind: watch.NewExternalID, Old: "n1", New: "192.0.2.7"})
	w.silence("n1")
	if f := w.latest.Findings[0]; !strings.Contains(f.Summary, "nodeIP is set or removed") || !strings.Contains(fmt.Sprint(f.Evidence), "192.0.2.7 is probably the old one") {
		t.Errorf("got %s, %v", f.Summary, f.Evidence)
	}
}

func TestAChangeOfMachineExplainsOnlyTheOutageThatFollowsIt(t *testing.T) {
	for well, want := range map[time.Duration]string{time.Minute: "identity-changed/Node/n1", 20 * time.Minute: "node-silent/Node/n1"} {
		w := newWorld()
		w.edit("n1", func(n *watch.Node) { n.Identity.BootID, n.Identity.SystemUUID = "new", "new" })
		w.pass(well)
		w.silence("n1")
		w.pass(20 * time.Minute)
		if got := w.roots(); !slices.Equal(got, []string{want}) {
			t.Errorf("after %v of good health: %v", well, got)
		}
	}
}
