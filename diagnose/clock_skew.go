package diagnose

import (
	"slices"
	"time"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "clock-skew", Object: watch.KindNode, needs: needsNodes,
		Holds:    "heartbeats arrive on time with timestamps over 30 s off; above info only if a step back has made the node Unknown",
		Do:       "Fix time synchronisation on the node. After a step back, the controller ignores its Lease until the clock catches up.",
		explains: nodeSymptoms,
		run:      eachNode(clockSkew),
	})
}

func clockSkew(v *view, n *watch.NodeRecord) *Finding {
	stepped := !n.SteppedBack.IsZero() && v.age(n.SteppedBack) < Window
	if n.Skew.Abs() < 30*time.Second && !stepped || v.Late(n) {
		return nil
	}
	off := words.Duration(n.Skew.Abs()) + either(n.Skew < 0, " behind", " ahead")
	f := found(Info, Certain, v.Now, "its clock is %s; heartbeats arrive on time", off).
		saw(n.LastBeat, "a heartbeat arrived, stamped %s", n.LastBeat.Add(n.Skew).Format(time.RFC3339)).figure("skewSeconds", n.Skew.Seconds())
	if left := n.Departures(n.SteppedBack); stepped && len(left) > 0 && left[0].To == watch.Unknown && beatThrough(v, n, left[0].At) {
		f.Severity, f.Confidence, f.Since = v.ifDown(n), Likely, n.SteppedBack
		f.Summary = "its clock stepped back, so the controller ignores its Lease although it is renewed"
		f.saw(n.SteppedBack, "its Lease's time went backwards")
	} else if n.Skew.Abs() < 30*time.Second {
		return nil
	}
	return f.advise("Check its time synchronisation", ssh(n.Name, "timedatectl"))
}

// beatThrough reports whether the node was still sending heartbeats when it was marked.
func beatThrough(v *view, n *watch.NodeRecord, marked time.Time) bool {
	return slices.ContainsFunc(n.Beats, func(b watch.Beat) bool { return b.At().Before(marked) && marked.Sub(b.At()) < v.Grace.Period/2 })
}
