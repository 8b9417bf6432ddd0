package watch

import (
	"slices"
	"time"
)

// A Probe is what came of asking a node's kubelet through the API server, unless it names another Witness.
type Probe struct {
	Node string `json:"node"`
	// At is when the outcome came.
	At      time.Time `json:"at"`
	Outcome Outcome   `json:"outcome"`
	// Witness is set if the outcome was worked out from scrapes of the node. Err then says what those showed.
	Witness Witness `json:"witness,omitzero"`
	// Err is the API server's own account of a failure.
	Err string `json:"err,omitzero"`
	// Skew is the node's clock minus ours, by the date on the kubelet's answer.
	Skew time.Duration `json:"skew,omitzero"`
	// If the kubelet did not answer, OtherPort is what came of asking another port of its machine. After NoHandshake,
	// SmallRequest is what came of asking the kubelet without TLS, which takes no large packet. For these two,
	// NoHandshake stands for any silence, and the empty outcome for not knowing.
	OtherPort    Outcome `json:"otherPort,omitzero"`
	SmallRequest Outcome `json:"smallRequest,omitzero"`
	// Tunnel is set if the probe showed that a tunnel hides from the API server why a connection to a node fails.
	Tunnel bool `json:"tunnel,omitzero"`
}

// OtherPortResponds reports whether the machine's kernel or one of its programs answered, apart from the kubelet.
func (p *Probe) OtherPortResponds() bool { return p.OtherPort == Answered || p.OtherPort == PortClosed }

// An Outcome is how far a probe got.
type Outcome string

// The outcomes, from the probe that got farthest.
const (
	Answered    Outcome = "answered"
	NoHandshake Outcome = "no-handshake" // the machine accepted the connection, and the kubelet said nothing
	PortClosed  Outcome = "port-closed"  // the machine refused the connection
	NoMachine   Outcome = "no-machine"   // nothing answered at its address
	ProxyFailed Outcome = "no-way"       // the API server failed in some other way, as when a tunnel is down
	Denied      Outcome = "denied"       // we may not ask
	OnlyMachine Outcome = "only-machine" // another program of the machine answered, and the kubelet was not asked
)

// MachineUp reports whether the outcome shows that the node's kernel was running.
func (o Outcome) MachineUp() bool {
	return o == Answered || o == NoHandshake || o == PortClosed || o == OnlyMachine
}

// KubeletRequests is what a kubelet's own metrics say of its requests to the API server.
type KubeletRequests struct {
	Node string    `json:"node"`
	At   time.Time `json:"at"`
	Err  string    `json:"err,omitzero"`
	// AuthorizationFailed means that the kubelet refused us its metrics because it could not ask
	// the API server whether we are authorized. Waited is how long the kubelet tried, in seconds.
	AuthorizationFailed bool    `json:"unchecked,omitzero"`
	Waited              float64 `json:"waited,omitzero"`
	// Name is what the kubelet takes its Node to be called.
	Name string `json:"name,omitzero"`
	// Failed counts failed requests since the kubelet started, by HTTP status or NoStatus.
	Failed map[string]int `json:"failed,omitzero"`
}

// NoStatus stands for the status of a request that got no answer.
const NoStatus = "<error>"

// applyProbe keeps the first and the last of each run of probes with the same outcome. A heartbeat ends a run.
func (h *History) applyProbe(p *Probe) {
	if p.Witness == "" {
		h.next.ProxyDenied = p.Outcome == Denied
	}
	h.next.Tunnel = h.next.Tunnel || p.Tunnel
	n := h.node(p.Node)
	// A refusal to let us ask must not hide what another witness has told.
	if last := n.LastProbe(); p.Outcome == Denied && last != nil && last.Witness != "" {
		return
	}
	// If the last two probes and p all belong to one run, p replaces the last.
	if count := len(n.Probes); count >= 2 {
		first := n.Probes[count-2]
		last := n.Probes[count-1]
		continuesRun := first.Outcome == p.Outcome && last.Outcome == p.Outcome && !n.LastBeat.After(first.At)
		if continuesRun {
			n.Probes = slices.Clip(n.Probes[:count-1])
		}
	}
	n.Probes = appendBounded(n.Probes, p, maxChanges)
}

func (h *History) applyCalls(c *KubeletRequests) {
	n := h.node(c.Node)
	n.KubeletRequests = appendBounded(n.KubeletRequests, c, maxCalls)
}

// LastProbe returns the newest probe, or nil.
func (n *NodeRecord) LastProbe() *Probe {
	if len(n.Probes) == 0 {
		return nil
	}
	return n.Probes[len(n.Probes)-1]
}

// MissedHeartbeat reports whether the node has missed a heartbeat, or is Unknown and sends none.
func (s *Snapshot) MissedHeartbeat(n *NodeRecord) bool {
	if n.Readiness() == Unknown {
		// An Unknown node still sends heartbeats if one came after it was marked, and that one is recent.
		// LastBeatGuessed means that LastBeat rests on the node's clock alone.
		beatSinceMarked := !n.LastBeatGuessed && n.LastBeat.After(n.Since())
		return !beatSinceMarked || s.Lag(n) > s.Grace.Period/2
	}
	// This is the quick answer for nearly all nodes. Heard is when our view of the heartbeats last proved to be alive.
	if s.Heard.Sub(n.LastBeat) <= s.Grace.Period/4 {
		return false
	}
	interval := s.HeartbeatInterval(n) // It is 0 if that is not known yet.
	return interval > 0 && s.Silence(n) > interval*3/2
}

// ProbeOfSilence returns the latest probe in the node's present silence, or nil.
func (s *Snapshot) ProbeOfSilence(n *NodeRecord) *Probe {
	p := n.LastProbe()
	if p == nil || !s.MissedHeartbeat(n) {
		return nil
	}
	beatSinceProbe := !n.LastBeatGuessed && p.At.Before(n.LastBeat)
	if beatSinceProbe {
		return nil
	}
	return p
}
