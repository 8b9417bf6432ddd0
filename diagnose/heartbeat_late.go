package diagnose

import (
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "heartbeat-late", Object: watch.KindNode, needs: needsNodes,
		Holds: "a node has missed a heartbeat and used up half its grace, and is still Ready",
		Do:    "Open the node now: its log and statistics can be read only while its kubelet answers.",
		run:   eachNode(heartbeatLate),
	})
}

func heartbeatLate(v *view, n *watch.NodeRecord) *Finding {
	if !v.Late(n) || n.Readiness() != watch.Ready || v.unmarked(n) {
		return nil
	}
	silence := v.Silence(n)
	if !n.Guessed {
		silence = v.Lag(n)
	}
	outlook := "Unknown in about " + words.Duration(v.Grace.Period-silence)
	if v.Grace.Period-silence < time.Second {
		outlook = "Unknown at any moment"
	}
	f := found(Warning, Certain, v.Now, "heartbeat %s old: %s", words.Duration(silence), outlook)
	if excuse := v.excuse(n); excuse != "" {
		f.Severity, f.Summary = Info, f.Summary+" ("+excuse+")"
	}
	return f.saw(v.Now.Add(-silence), "no heartbeat since; they usually come every %s", words.Duration(v.Interval(n))).
		saw(v.Now, "the grace period is %s (%s)", words.Duration(v.Grace.Period), v.Grace.Source).
		figure("lagSeconds", silence.Seconds()).figure("graceSeconds", v.Grace.Period.Seconds()).
		advise("Read its kubelet's log", v.readLog(n.Name))
}
