package node

import (
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/rule"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "kubelet-frozen", Object: watch.KindNode, Needs: rule.NeedsNodes,
		Holds: "a silent node's machine accepts connections to the kubelet's port, and the kubelet never answers them",
		Do:    "Look at the process: stopped, waiting for a disk, or short of memory or CPU. Then restart it.",
		Shows: effect.KubeletFrozen, Causes: effect.LostHeartbeats,
		Many:  "the kubelets of %d nodes are frozen",
		Judge: rule.EachNode(kubeletFrozen),
	})
}

// kubeletFrozen reports a silent node whose probe got a connection and no TLS handshake. As hints at the cause, it adds
// the node's last load and any pod that was created just before.
func kubeletFrozen(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	f := foundByProbe(v, n, watch.NoHandshake,
		"its kubelet is frozen: the machine accepts connections, and the kubelet does not answer")
	if f == nil {
		return nil
	}
	if s := n.LastSample(); s != nil && f.Since.Sub(s.At) < facts.LeadTime {
		f.AddEvidence(s.At, "its last statistics: %s", facts.DescribeSample(s))
	}
	if p := facts.PodLandedOn(n, f.Since); p != nil {
		f.AddEvidence(p.Created, "pod %s landed %s before%s",
			p.Ref(), words.Duration(f.Since.Sub(p.Created)), words.Either(p.MemoryLimited, "", ", with no memory limit"))
	}
	const mayBeOff = false // The machine answered the probe.
	f.Offer(fixes.OffersForSilentNode(v, n, mayBeOff)...)
	f.AddAlternative("the whole machine is starved of memory or disk", "ssh hangs too, or the load is very high",
		shell.On(v, n.Name, "uptime"))
	f.Advise("See its state: T is stopped, and D waits for a disk",
		shell.On(v, n.Name, "ps", "-o", "stat,wchan,pcpu,rss,cmd", "-C", "kubelet"))
	f.Advise("Restart it", shell.RestartKubelet(v, n.Name))
	return f
}
