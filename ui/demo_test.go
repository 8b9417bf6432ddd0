//go:build linux

package ui_test

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"kubevitals/watch/lab"
)

func TestEveryScreenOfTheDemo(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	s := launch(t, home, nil, "--demo", "--context", "demo")
	s.Expect("DEMO", "recreating")
	visitEveryKindOfPage(s)
	failToApplyByAccident(s)
	cordonMarkedRowsAndUndo(s)
	travelAndSave(s)
	resizeToExtremes(s)
	s.quit()

	saved, _ := filepath.Glob(filepath.Join(home, "kubevitals-demo-*"))
	slices.SortFunc(saved, func(a, b string) int { return cmp.Compare(filepath.Ext(a), filepath.Ext(b)) })
	if text, _ := os.ReadFile(saved[1]); !bytes.Contains(text, []byte("done: Cordon worker-")) {
		t.Errorf("the report says:\n%s", text)
	}
	s = launch(t, home, nil, "--from", saved[0])
	s.Expect("RECORDING", "logging/fluentd")
	s.press("f", "this is a file")
	s.quit()
}

func visitEveryKindOfPage(s screen) {
	s.press("/fluentd"+enter, "▶ CRIT logging/fluentd")
	s.press(enter, "Evidence", "Fixes")
	s.press(enter, "DaemonSet logging/fluentd", "logging-4 selector-conflict")
	s.press("y", "kind: DaemonSet")
	s.press(esc+esc, "Evidence") // as a slow link delivers them
	s.press(enter, "DaemonSet logging/fluentd", "logging-4 selector-conflict")
	s.press("f", "y apply")
	s.press(esc+"y", "kind: DaemonSet")
	s.press(esc, `\[DaemonSet logging`)
	s.press("d", "Node-Selector")
	s.press(esc, `\[DaemonSet logging`)
	s.press("/logging-1"+enter, "▶ logging-1")
	s.press(enter, "Node logging-1", "ROOM", "Use is from its kubelet")
	s.press("/fluentd"+enter, "▶ logging/fluentd-")
	s.press(ctrlD, "Delete the pod logging/fluentd-", "!Delete the Node")
	s.press(esc, "▶ logging/fluentd-")
	s.press(enter, "Phases")
	s.press(ctrlD, "Delete the pod logging/fluentd-", "!Delete the Node")
	s.press(esc, "Phases")
	s.press(":ns all"+enter, "1 Findings")
}

func failToApplyByAccident(s screen) {
	// Neither a paste nor a held key applies a fix, and nor do enter and esc.
	s.press("f", "y apply")
	s.press("\x1b[200~y\x1b[201~", "Pasted text is ignored")
	s.Type("yyyy" + enter) // The undo log will show that this did nothing.
	s.press("C", "Sent to the clipboard")
	if !bytes.Contains(s.Output(),
		[]byte("\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte("kubectl --context"))[:20])) {
		s.t.Error("nothing was sent by OSC 52")
	}
	s.press("\t", `Clear the node selector`, "nothing has been changed")
	s.press(esc, "1 Findings")
	s.press("J", "Nothing has been changed")
	s.press(esc, "1 Findings")
	s.press("m", "muted")
	s.press("M/"+ctrlU+"web-1", "paused")
	s.press(enter+"l", "key lines")
	s.press("jjj", "409 Conflict")
	s.press(esc, "1 Findings")
}

func cordonMarkedRowsAndUndo(s screen) {
	// A Ready node needs its name, and marked rows share one plan.
	s.press("2/"+ctrlU+"worker"+enter, "▶ worker-")
	s.press("  "+ctrlD, `Type "2 nodes" to unlock`, "is Ready")
	s.press("y", `unlock y: y_`)
	s.press(esc, "2 Readiness")
	s.press("c", "Cordon worker-., and the same for worker-.")
	s.confirm("Verified: worker-. is cordoned; worker-. is cordoned")
	s.press("U", "Undo: Cordon")
	s.confirm("Verified")
	s.press(":ns all"+enter, "2 Readiness", "!cordoned")
	s.press("\x1b[<0;5;7M\x1b[<0;5;7m", `(?m)^▶ worker-4`) // a click
}

func travelAndSave(s screen) {
	s.press("2/"+ctrlU+enter+"{", "PAST")
	s.press("f", "this is the past")
	s.press("[[[[[[p", "Playing")
	s.Expect("^ DEMO demo live")
	s.press(ctrlS, `Saved kubevitals-demo-.*\.kvr`)
	s.press(":report"+enter, `Saved kubevitals-demo-.*\.md`)
}

func resizeToExtremes(s screen) {
	s.press("?", "open the selection")
	drawn := len(s.Output())
	s.Resize(1, 1)
	lab.Await(s.t, func() error {
		if !bytes.Contains(s.Output()[drawn:], []byte("\x1b[1;1H")) { // only a resize redraws the corner
			return errors.New("it has not drawn on one cell")
		}
		return nil
	})
	s.Resize(20, 5)
	s.Expect("Help")
	s.press(esc, "!Help")
	s.Resize(200, 60)
	s.Expect("5 Selector mismatches")
}

func TestTheTourOpensCalmAndTheCursorFindsItsFirstIncident(t *testing.T) {
	t.Parallel()
	s := launch(t, t.TempDir(), nil, "--demo")
	s.Expect("demo-tour", "All is well, and five incidents are coming", "v1.34", "!RESOLVED")
	s.Expect(`1/5: A build floods`, `▶ (WARN|CRIT) .*disk`)
	s.press(":ctx"+enter, "demo-outage a zone goes silent")
	s.press(esc, "1 Findings")
	s.quit()
}

func TestANodesChoresFromItsPage(t *testing.T) {
	t.Parallel()
	s := launch(t, t.TempDir(), nil, "--demo", "--context", "demo-healthy")
	s.Expect("worker-2")
	s.press("t", `\[Nodes`)
	s.press("/worker-2"+enter, `\[Node worker-2`) // A search with one match opens it.
	s.press("y", "kind: Node")
	s.press(esc+"t", "Pods of worker-2", "node-exporter")
	s.press(esc+"=", "Compare worker-2", "label topology.kubernetes.io/zone eu-west-1b")
	s.press(esc+":label team=payments"+enter, "Label worker-2: team=payments", "no pod starts or stops")
	s.confirm("Verified")
	s.press(esc+":taint dedicated=gpu"+enter, "must end in :NoSchedule")
	s.press(":cordon its fan is loud"+enter, "Cordon worker-2: its fan is loud")
	s.confirm("Verified")
	s.press(esc, "cordoned .*its fan is loud")
	s.press(":columns label:team"+enter, `TEAM`, `worker-2 .*payments`)
	s.quit()
}
