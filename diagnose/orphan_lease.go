package diagnose

import (
	"slices"
	"time"

	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "orphan-lease", Object: watch.KindNode,
		Holds: "a kubelet is running but its Node is gone: its Lease is still renewed, or it logs that the Node is not found",
		Do:    "Restart the kubelet, which registers only when it starts.",
		many:  "%d kubelets are running without a Node",
		run:   eachName(orphanLease),
	})
}

func orphanLease(v *view, n *watch.NodeRecord) *Finding {
	if n.Node != nil {
		return nil
	}
	f := found(Critical, Certain, n.Since(), "its kubelet is running, but the Node was deleted and will not come back by itself")
	// A renewal may be in flight as the Node goes, and those of a new one may reach us before it does.
	renewing := slices.ContainsFunc(n.Beats, func(b watch.Beat) bool { return b.At().After(n.Since()) && n.LastBeat.Sub(b.At()) >= 5*time.Second })
	if fact := v.fact(n, watch.NodeMissing); fact != nil && fact.Last.Sub(fact.First) > time.Minute && n.Log.To.Sub(fact.Last) < time.Minute {
		f.Since, f.Confidence = fact.First, Likely
		f.cites(fact)
	} else if v.Has(watch.Nodes) && n.Lease != nil && renewing && !v.Late(n) {
		f.saw(n.LastBeat, "its Lease was renewed, with no Node of that name")
	} else {
		return nil
	}
	return f.advise("Restart the kubelet", v.restartKubelet(n.Name))
}
