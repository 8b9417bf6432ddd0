package watch

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// This file adds pods to the History, starting from applyPod. Throughout, was is a pod's last version, or nil for a new
// pod, and now is the version that has just come. h.next is the snapshot that is being built.

// A PhaseStep is a phase that a pod was seen to enter.
type PhaseStep struct {
	At         time.Time
	Phase      corev1.PodPhase
	Deleting   bool
	Containers []Container
}

// String is the phase, and how any containers ended.
func (s PhaseStep) String() string {
	text := string(s.Phase)
	if s.Deleting {
		text += ", while being deleted"
	}
	for _, c := range s.Containers {
		if c.Exit != "" {
			text += fmt.Sprintf("; container %s exited with %d (%s)", c.Name, c.ExitCode, c.Exit)
		}
	}
	return text
}

// A PhaseReversal is a pod that left Succeeded or Failed. It outlives the pod.
type PhaseReversal struct {
	At       time.Time
	From, To corev1.PodPhase
	Pod      *Pod // as last seen, with its PhaseHistory
	Gone     time.Time
}

// applyPod takes a new version of a pod, or its deletion.
func (h *History) applyPod(o Observation) {
	now := o.Pod
	was := h.pods[o.Pod.UID]
	h.confirmListed(Pods, now.UID)
	if was == nil && now.OwnerKind == KindDaemonSet {
		h.claimEarlyWarnings(now) // Warning events about a pod may arrive before the pod does.
	}
	// A Preview and the full list that follows it may come from two servers' caches, so the later one may hold the older
	// state. A difference between them is therefore no change of phase.
	previewed := o.Op == Listed && h.next.Loading(Pods)
	phaseChanged := was != nil && was.Phase != now.Phase && !previewed
	if was != nil && (was.PhaseHistory != nil || phaseChanged) {
		now = withPhaseHistory(was, now, o.At)
		h.noteReversal(was, now, o)
	}
	h.noteKills(now, o.At) // The pod's OOM kills go into its node's record.
	// A controller manager's pod may state the cluster's node grace period in its flags.
	if grace := now.Detail().Grace; grace > 0 && o.Op != Deleted {
		h.grace.flag = grace
		h.grace.flagPod = now.Ref().String()
	}
	if o.Op != Listed {
		h.countPodWrite(was, now, o)
	}
	if o.Op == Deleted {
		if now.Bound && now.Drainable() {
			h.node(now.Node).notePodLeft(now, o.At)
		}
		now = nil
	}
	h.replacePod(was, now)
}

// countPodWrite adds a watched change of a pod to the traffic, and to the churn of its DaemonSet.
func (h *History) countPodWrite(was, now *Pod, o Observation) {
	var w Writes
	switch {
	case o.Op == Deleted:
		w.Deletes = 1
	case was == nil:
		w.Creates = 1
	default:
		w.Updates = 1
	}
	if failedNow(was, now) {
		w.Failures = 1
	}
	h.writes.count(o.At, now.Workload(), w)
	if now.OwnerKind == KindDaemonSet {
		h.editDaemonSet(now.Workload()).countChurn(was, now, o)
	}
}

// notePodLeft records that a pod has left the node.
func (n *NodeRecord) notePodLeft(p *Pod, at time.Time) {
	n.LastPodLeft = at
	if n.IsRegistered() && n.Node.CordonedOrRemoving() {
		n.DepartedPods = appendBounded(n.DepartedPods, p, maxDeparted)
	}
}

// failedNow reports whether this change is the one in which the pod failed, other than by being deleted.
func failedNow(was, now *Pod) bool {
	failedBefore := was != nil && was.Phase == corev1.PodFailed
	return now.Phase == corev1.PodFailed && !failedBefore && !now.Deleting
}

// withPhaseHistory returns a copy of the pod's new version, now, whose PhaseHistory continues that of was.
func withPhaseHistory(was, now *Pod, at time.Time) *Pod {
	p := *now
	p.PhaseHistory = was.PhaseHistory
	if p.PhaseHistory == nil {
		p.PhaseHistory = []PhaseStep{{Phase: was.Phase, Containers: was.Detail().Containers}}
	}
	if was.Phase != now.Phase {
		step := PhaseStep{At: at, Phase: now.Phase, Deleting: now.Deleting, Containers: now.Detail().Containers}
		p.PhaseHistory = appendBounded(slices.Clip(p.PhaseHistory), step, maxChanges)
	}
	return &p
}

// noteReversal records a pod that leaves a final phase, and keeps that record up to date afterwards.
func (h *History) noteReversal(was, now *Pod, o Observation) {
	reversed := was.Ended() && was.Phase != now.Phase && now.Phase != ""
	i := slices.IndexFunc(h.next.Reversals, func(r PhaseReversal) bool { return r.Pod.UID == now.UID })
	if i < 0 {
		if !reversed {
			return
		}
		if len(h.next.Reversals) == maxReversals {
			h.next.Overflow = fmt.Sprintf("only the last %d impossible phases are kept", maxReversals)
		}
		h.next.Reversals = appendBounded(h.next.Reversals, PhaseReversal{At: o.At, From: was.Phase, To: now.Phase},
			maxReversals)
		i = len(h.next.Reversals) - 1
	}
	h.next.Reversals = slices.Clone(h.next.Reversals)
	h.next.Reversals[i].Pod = now
	if o.Op == Deleted {
		h.next.Reversals[i].Gone = o.At
	}
}

// replacePod replaces was by now in every place that lists pods. Either may be nil.
func (h *History) replacePod(was, now *Pod) {
	if was != nil {
		delete(h.pods, was.UID)
		n := h.nodeForPodChange(was.Node)
		n.Pods = removePod(n.Pods, was)
		n.countPod(was, -1)
		if was.OwnerKind == KindDaemonSet {
			d := h.editDaemonSet(was.Workload())
			d.Pods = removePod(d.Pods, was)
		}
	}
	if now != nil {
		h.pods[now.UID] = now
		n := h.nodeForPodChange(now.Node)
		n.Pods = append(n.Pods, now)
		n.countPod(now, 1)
		if now.OwnerKind == KindDaemonSet {
			d := h.editDaemonSet(now.Workload())
			d.Pods = append(d.Pods, now)
			n.NewestDaemonCreated = later(n.NewestDaemonCreated, now.Created)
		} else {
			n.NewestPodCreated = later(n.NewestPodCreated, now.Created)
		}
	}
}

// MarkedUnready reports whether the pod is out of service although its containers are
// ready, as the node controller leaves the pods of a node that was not Ready.
func (p *Pod) MarkedUnready() bool {
	shouldBeReady := p.Phase == corev1.PodRunning && p.ContainersReady && !p.HasReadinessGates && !p.Deleting
	return shouldBeReady && !p.Ready
}

// Drainable reports whether a drain would evict the pod.
func (p *Pod) Drainable() bool { return p.OwnerKind != KindDaemonSet && !p.Static() }

// countPod adds a pod to the node's counts, with a count of 1, or takes it out, with -1. The counts spare rules a walk
// through every pod.
func (n *NodeRecord) countPod(p *Pod, count int) {
	if p.MarkedUnready() {
		n.MarkedUnreadyPods += count
	}
	serving := p.Ready && !p.Deleting
	if p.Bound && !serving && p.Phase != corev1.PodSucceeded {
		n.UnreadyPods += count
	}
}

// nodeForPodChange returns the node's record with a pod list that is safe to change.
func (h *History) nodeForPodChange(name string) *NodeRecord {
	n := h.node(name)
	// A snapshot may share the list, unless it has been copied in the present epoch.
	if n.podEpoch != h.epoch {
		n.Pods = slices.Clone(n.Pods)
		n.podEpoch = h.epoch
	}
	return n
}

// removePod removes p in place. It searches from the end, where the pods that change often are.
func removePod(pods []*Pod, p *Pod) []*Pod {
	for i, q := range slices.Backward(pods) {
		if q == p {
			return slices.Delete(pods, i, i+1)
		}
	}
	return pods
}
