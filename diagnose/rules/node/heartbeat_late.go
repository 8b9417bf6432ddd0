package node

import (
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "heartbeat-late", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "a node has missed a heartbeat and used up half its grace, and is still Ready",
		Do:    "Open the node now: its log and statistics can be read only while its kubelet answers.",
		Shows: effect.LateHeartbeat,
		Judge: rule.EachNode(heartbeatLate),
	})
}

func heartbeatLate(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	if !v.Late(n) || n.Readiness() != watch.Ready || facts.LongUnmarked(v, n) {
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
	f := rule.Found(finding.Warning, finding.Certain, v.Now, "heartbeat %s old: %s", words.Duration(silence), outlook)
	if why := facts.DowntimeReason(v, n); why != "" {
		f.Severity, f.Summary = finding.Info, f.Summary+" ("+why+")"
	}
	return f.Saw(v.Now.Add(-silence), "no heartbeat since; they usually come every %s", words.Duration(v.Interval(n))).
		Saw(v.Now, "the grace period is %s (%s)", words.Duration(v.Grace.Period), v.Grace.Source).
		Figure("lagSeconds", silence.Seconds()).Figure("graceSeconds", v.Grace.Period.Seconds()).
		Advise("Read its kubelet's log", shell.ReadLog(v, n.Name))
}
