package facts

import (
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A probe asks the API server to call a node's kubelet. Its outcome tells whether the machine and the kubelet answer.
// If it fails, we also try another port and, after a failed handshake, a request small enough for one packet
// (SmallRequest). An answer to either shows that the machine itself is there.
//
// v.ProbeOfSilence is a node's latest probe since it went silent, or nil. v.Heard is when our view of the heartbeats
// last proved to be alive.

// healthyProbeAge is how long a healthy node's answer still counts as evidence that the API server can reach kubelets.
const healthyProbeAge = 2 * time.Minute

// A ProbeComparison is what the probes of healthy nodes show: whether the API server can reach any kubelet.
type ProbeComparison struct {
	// AnyHealthy is false if there is no node to compare with.
	AnyHealthy bool
	// Probe is a recent probe of a healthy node, or nil. It is an answered one if there is any.
	Probe *watch.Probe
}

// Answers reports whether a healthy node can be reached.
func (c ProbeComparison) Answers() bool { return c.Probe != nil && c.Probe.Outcome == watch.Answered }

// HealthyNodeProbes looks at the probes of healthy nodes.
func HealthyNodeProbes(v *View) ProbeComparison { return Once(v, compareProbes) }

func compareProbes(v *View) ProbeComparison {
	var c ProbeComparison
	for n := range v.Registered() {
		if n.Readiness() != watch.Ready || v.MissedHeartbeat(n) {
			continue
		}
		c.AnyHealthy = true
		if p := n.LastProbe(); p != nil && v.Heard.Sub(p.At) < healthyProbeAge && !c.Answers() {
			c.Probe = p
		}
	}
	return c
}

// ProbedSince reports whether any probe of the node since then had one of the outcomes.
func ProbedSince(n *watch.NodeRecord, since time.Time, outcomes ...watch.Outcome) bool {
	return slices.ContainsFunc(n.Probes, func(p *watch.Probe) bool {
		return p.At.After(since) && slices.Contains(outcomes, p.Outcome)
	})
}

// MachineUp reports whether a silent node's own machine has answered.
func MachineUp(v *View, n *watch.NodeRecord) bool {
	p := v.ProbeOfSilence(n)
	return p != nil && machineAnswered(v, n, p) && KubeletOfOtherName(v, n) == nil
}

func machineAnswered(v *View, n *watch.NodeRecord, p *watch.Probe) bool {
	return p.OtherPortResponds() || (p.Outcome.MachineUp() && !TunnelHidesCause(v, n, p))
}

// TunnelHidesCause reports whether a failed probe tells nothing of the node, since it went through a tunnel. A tunnel
// may give one error for a closed port and a dead machine, and may accept connections for a machine that has died.
func TunnelHidesCause(v *View, n *watch.NodeRecord, p *watch.Probe) bool {
	if p.Witness != "" && p.Outcome != watch.ProxyFailed {
		return false // Scrapes do not go through the tunnel.
	}
	alwaysTunnels := n.IsRegistered() && words.ContainsAny(n.Node.Kubelet, "+k3s", "+rke2")
	isUnclear := p.Outcome == watch.NoHandshake || p.Outcome == watch.ProxyFailed
	return (v.Tunnel || alwaysTunnels) && isUnclear && !p.OtherPortResponds() && p.SmallRequest != watch.Answered
}

// SilentKubeletAnswers reports whether a silent node's own kubelet has answered.
func SilentKubeletAnswers(v *View, n *watch.NodeRecord) bool {
	p := v.ProbeOfSilence(n)
	return p != nil && p.Outcome == watch.Answered && KubeletOfOtherName(v, n) == nil
}

// MachineRuns is a stricter MachineUp, for fixes that would do harm if the machine still ran its pods. It also rules
// out that the answer came from another machine, which has taken the node's name or address.
func MachineRuns(v *View, node string) bool {
	n := v.RegisteredNode(node)
	if n == nil || !MachineUp(v, n) {
		return false
	}
	if successor, _ := SuccessorNode(v, n); successor != nil {
		return false
	}
	// A kubelet that answers may be that of a Node which has taken over the address.
	// Only its failing calls show that it is this one's.
	return v.ProbeOfSilence(n).Outcome != watch.Answered || CallsFail(v, n)
}

// An Answer is a time at which a node's kubelet gave us its statistics or its metrics.
type Answer struct {
	Node string
	At   time.Time
}

// LastAnswer returns the latest answer of any kubelet. It is zero if none has answered.
func LastAnswer(v *View) Answer {
	return Once(v, func(v *View) Answer {
		var last Answer
		for n := range v.Registered() {
			if n.LastAnswer.After(last.At) {
				last = Answer{n.Name, n.LastAnswer}
			}
		}
		return last
	})
}
