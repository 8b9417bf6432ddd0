package page

import (
	"strings"
	"testing"

	"kubevitals/diagnose/apply"
	"kubevitals/ui/frame"
	"kubevitals/ui/frame/frametest"
	"kubevitals/ui/session"
	"kubevitals/ui/term"
	"kubevitals/ui/term/termtest"
	"kubevitals/watch"
)

// The widths at which pages are drawn. A test uses wide only where the layout differs.
const (
	narrow = 80
	wide   = 160
)

var (
	fluentd = watch.Ref{Kind: watch.KindDaemonSet, Namespace: "logging", Name: "fluentd"}
	agent   = watch.Ref{Kind: watch.KindDaemonSet, Namespace: "rollout", Name: "agent"}
)

// golden presses the keys on the page, and then compares the whole page with testdata/NAME.txt.
// The pages get a nil Host, since drawing must ask nothing of the dashboard.
func golden(t *testing.T, name string, p *Page, f *frame.Frame, width int, keys ...string) {
	t.Helper()
	const height = 21 // A terminal of 24 lines leaves a page this many.
	p.Layout(f, width, height)
	for _, key := range keys {
		if !p.HandleKey(term.Key{Name: key}, term.Key{}) {
			t.Errorf("%s: the page did not take the key %s", name, key)
		}
		p.Layout(f, width, height)
	}
	termtest.Golden(t, name, frametest.DrawList(t, &p.List, p.Title, f.Glyphs, width))
}

func TestAFindingsPageHasItsEvidenceAndFixes(t *testing.T) {
	f := frametest.Frame(t, frametest.BadNight)
	for name, id := range map[string]string{
		"finding-node":      "node-starved/Node/oom-1",
		"finding-symptom":   "node-silent/Node/unit-1",
		"finding-cluster":   "identity-changed/Cluster/cluster",
		"finding-daemonset": "selector-conflict/DaemonSet/logging/fluentd",
	} {
		golden(t, name, Finding(nil, f.Finding(id)), f, narrow)
	}
}

func TestANodesPageHasItsTimelineLoadAndPods(t *testing.T) {
	f := frametest.Frame(t, frametest.BadNight)
	golden(t, "node-flapping", Node(nil, f.Session, watch.NodeRef("web-1")), f, narrow)
	golden(t, "node-silent", Node(nil, f.Session, watch.NodeRef("oom-1")), f, narrow)
	golden(t, "node-missing", Node(nil, f.Session, watch.NodeRef("nowhere")), f, narrow)
}

func TestANodesPageSaysWhoCordonedItAfterItsTroubleBegan(t *testing.T) {
	f := frametest.Frame(t, "testdata/cordoned-node.yaml")
	if got := nodeState(f, f.Node("web-1")).String(); !strings.HasSuffix(got, ", cordoned 3h ago by kubectl") {
		t.Errorf("the state is %q", got)
	}
}

func TestADaemonSetsPageSaysWhyItDoesNotRunOnEachNode(t *testing.T) {
	f := frametest.Frame(t, frametest.BadNight)
	golden(t, "daemonset-conflict", DaemonSet(nil, fluentd), f, narrow)
	golden(t, "daemonset-rollout", DaemonSet(nil, agent), f, narrow)
}

func TestAPodsPageHasItsPhases(t *testing.T) {
	f := frametest.Frame(t, frametest.StaleNode)
	golden(t, "pod", Pod(watch.Ref{Kind: watch.KindPod, Namespace: "batch", Name: "migrate"}), f, narrow)
}

func TestTablesSortGroupScrollAndSearch(t *testing.T) {
	f := frametest.Frame(t, frametest.BadNight)
	golden(t, "nodes", Nodes(""), f, narrow)
	golden(t, "nodes-wide", Nodes(""), f, wide)
	golden(t, "nodes-by-pool", Nodes(""), f, narrow, "o", "o")
	golden(t, "nodes-sorted", Nodes(""), f, narrow, "<", "<", "i")
	golden(t, "nodes-scrolled", Nodes(""), f, narrow, "right")
	golden(t, "nodes-search", Nodes("pool=db"), f, narrow)
	golden(t, "daemonsets", DaemonSets(""), f, narrow)
	golden(t, "daemonsets-wide", DaemonSets(""), f, wide)
}

func TestTheMapShowsStatesOrRevisions(t *testing.T) {
	f := frametest.Frame(t, frametest.BadNight)
	golden(t, "map", Map(watch.Ref{}), f, narrow)
	golden(t, "map-by-version", Map(watch.Ref{}), f, narrow, "o", "down", "right")
	golden(t, "map-by-version-wide", Map(watch.Ref{}), f, wide, "o")
	golden(t, "map-daemonset", Map(agent), f, narrow)
}

func TestTheStatusPageListsEverySource(t *testing.T) {
	golden(t, "status", Status(), frametest.Frame(t, frametest.BadNight), narrow)
}

func TestTheUndoLogListsEachChange(t *testing.T) {
	undoLog := &apply.UndoLog{Dir: "../../diagnose/apply/testdata/format-1-ac4eab6"}
	golden(t, "undo-log", UndoLog(nil, undoLog), frametest.Frame(t, frametest.BadNight), narrow)
}

func TestTheFleetPageGivesEachContextALine(t *testing.T) {
	hub := frametest.Open(t, frametest.StaleNode)
	fleet := Fleet(hub, []string{hub.FirstContext, "other"}, nil)
	golden(t, "fleet", fleet, frametest.Frame(t, frametest.StaleNode), narrow)
}

func TestAPickerMarksTheCurrentName(t *testing.T) {
	picker := Picker("Contexts", Choices{Names: []string{"prod", "staging"}, Current: "staging"}, nil)
	golden(t, "picker", picker, frametest.Frame(t, frametest.StaleNode), narrow)
}

func TestThePagesAboutDrainsSayWhenThereAreNone(t *testing.T) {
	f := frametest.Frame(t, frametest.StaleNode)
	golden(t, "drains-none", Drains(nil), f, narrow)
	golden(t, "quit", Quit(func() []*session.Session { return nil }, nil), f, narrow)
}
