package placement

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// This file says why a node that should run the DaemonSet's pod does not. examine is the entry, and goes on to withPod
// or withoutPod. t.Added is the node selector that admission adds to the pods, and t.ByNode holds each node's churn:
// the pods that have come and gone there. known(n) is false if a dump lacks the node's labels and resources.

// maxBackoff is the longest that the controller waits to replace a failed pod.
const maxBackoff = 16 * time.Minute

// examine fills in the row of a target node that has no ready pod.
func (t *Table) examine(n *watch.NodeRecord, row *Row) {
	churn := t.ByNode[n.Name]
	if last := churn.Last; row.Pod == nil && last != nil {
		// The controller is slow to replace a rejected pod, so the last pod still explains the node.
		backsOff := rejected(last) && t.snapshot.Now.Sub(churn.LastAt) < maxBackoff
		if backsOff && last.Generation == t.Generation {
			row.Pod = last
		}
	}
	if row.Pod == nil {
		row.Since = slices.MaxFunc([]time.Time{
			// The pod has been missing since the latest change that could have called for one. Written is when the
			// template was last written, and Progress is when the rollout last moved.
			t.Created, t.Written, t.Progress, n.Node.Created, n.Since(), churn.LastAt, n.PlacementChangedAt,
		}, time.Time.Compare)
		row.State, row.Reason = t.withoutPod(n)
		return
	}
	t.examinePod(n, row)
}

// examinePod fills in the row from the state of row.Pod. The record's Node may be nil.
func (t *Table) examinePod(n *watch.NodeRecord, row *Row) {
	row.Since = row.Pod.Created
	row.State, row.Reason = t.withPod(n, row.Pod)
	switch row.State {
	case Terminating:
		row.Since = row.Pod.Detail().DeleteBy
	case Crashing:
		containers := row.Pod.Detail().Containers
		loops := func(c watch.Container) bool { return row.Pod.InCrashLoop(c, t.snapshot.Now) }
		if i := slices.IndexFunc(containers, loops); i >= 0 {
			row.Container = containers[i].Name
		}
	case Starting:
		row.Since = slices.MaxFunc([]time.Time{row.Since, row.Pod.ReadyChanged, n.Since()}, time.Time.Compare)
	}
}

// rejected reports whether the kubelet refused or evicted the pod. A pod that failed as it was stopped does not count.
func rejected(p *watch.Pod) bool {
	reason := p.Detail().Reason
	return p.Phase == corev1.PodFailed && reason != "" && reason != "Terminated" && !strings.Contains(reason, "Shutdown")
}

// withoutPod says why a target node has no pod.
func (t *Table) withoutPod(n *watch.NodeRecord) (State, string) {
	a := t.Added
	lacks := Lacking(a.Selector, n.Node.Labels)
	switch {
	case len(a.Contradicts) > 0:
		return Conflict, fmt.Sprintf("%s adds %s, but the template says %s", t.adder(),
			words.Labels(pick(a.Selector, a.Contradicts)), words.Labels(pick(t.Selector, a.Contradicts)))
	case t.RefusedForSelector():
		return Conflict, "admission adds a selector that the pod contradicts: " + Refusal(t.Refusal)
	case len(lacks) > 0 && a.Source != Leftover && known(n):
		return Conflict, fmt.Sprintf("it lacks %s, which %s adds", words.Labels(lacks), t.adder())
	case t.Refusal != nil:
		return Refused, Refusal(t.Refusal)
	}
	// Before 1.12 the controller itself held back a pod that would not fit.
	if minor := t.snapshot.Server.Minor; minor > 0 && minor < 12 {
		if state, why := t.fit(n, nil, t.Requests, t.HostPorts); state != "" {
			return state, why
		}
	}
	return Missing, "no pod has been created for it"
}

// withPod says why the pod on a target node is not ready.
func (t *Table) withPod(n *watch.NodeRecord, p *watch.Pod) (State, string) {
	detail := p.Detail()
	// The checks follow a pod's life: its selector, then scheduling and the kubelet's admission, then its containers.
	nodeLacksLabels := known(n) && !matches(detail.Selector, n.Node.Labels)
	isCurrentAndNotRunning := !t.Outdated(p) && p.Phase != corev1.PodRunning
	if nodeLacksLabels && isCurrentAndNotRunning {
		lacks := Lacking(detail.Selector, n.Node.Labels)
		if t.Leftover(p) {
			return Conflict, fmt.Sprintf("it lacks %s, which its pod keeps from an earlier namespace selector",
				words.Labels(lacks))
		}
		return Conflict, fmt.Sprintf("it lacks %s, which %s adds", words.Labels(lacks), t.adder())
	}
	said := strings.TrimSuffix(detail.Reason+": "+detail.Message, ": ")
	schedulerRefused := !p.Bound && detail.Reason != ""
	switch {
	case rejected(p) && detail.Reason == "Evicted":
		return Evicted, said
	case p.Deleting && !rejected(p):
		return Terminating, "its pod " + p.Name + " is still terminating"
	case schedulerRefused && t.awaitsPodsOf(p.Node) && stateOfRefusal(detail.Message) != "":
		return stateOfRefusal(detail.Message), "the scheduler says " + said
	case rejected(p), schedulerRefused:
		if state, why := t.fit(n, p, p.Requests, detail.HostPorts); state != "" {
			return state, why
		}
		if strings.HasPrefix(detail.Reason, "OutOf") {
			return Full, said
		}
		if p.Bound {
			return Failed, "the kubelet rejected its pod: " + said
		}
		return Unschedulable, "the scheduler says " + said
	case !p.Bound && t.dump.objectsIncomplete: // The dump lacks a part of the template or of some node.
		return Starting, "its pod " + p.Name + " is Pending"
	case !p.Bound:
		return Starting, "its pod " + p.Name + " has not been looked at by the scheduler"
	}
	return t.withAdmittedPod(p)
}

// stateOfRefusal returns Full or PortTaken if the scheduler's message gives a reason that fit would find, or else "".
func stateOfRefusal(message string) State {
	says := func(reason string) bool { return strings.Contains(message, reason) }
	switch {
	case says("free ports"):
		return PortTaken
	case says("Insufficient cpu"), says("Insufficient memory"), says("Too many pods"):
		return Full
	}
	return ""
}

// withAdmittedPod says why a pod that its kubelet has admitted is not ready: by its containers, or else by its events.
func (t *Table) withAdmittedPod(p *watch.Pod) (State, string) {
	for _, c := range p.Detail().Containers {
		switch {
		case c.AwaitsImage():
			return NoImage, fmt.Sprintf("cannot pull %s: %s", cmp.Or(c.Image, "its image"), cmp.Or(c.Message, c.Waiting))
		case p.InCrashLoop(c, t.snapshot.Now):
			return Crashing, c.DescribeExit()
		case strings.HasSuffix(c.Waiting, "Error"):
			return Crashing, fmt.Sprintf("%s cannot start: %s", c.Mention(), cmp.Or(c.Message, c.Waiting))
		}
	}
	// Why a pod cannot be set up, or fails its probe, shows only in an event.
	// One that ended over a minute before the pod's readiness last changed does not count.
	oldest := p.ReadyChanged.Add(-time.Minute)
	if e := t.snapshot.Warnings[p.UID]; e != nil && e.Reason != "FailedScheduling" && !e.Last.Before(oldest) {
		return Starting, fmt.Sprintf("its pod is not ready: %s: %s", e.Reason, e.Message)
	}
	return Starting, fmt.Sprintf("its pod %s is %s, not ready", p.Name, p.Phase)
}

// adder names the added selector's source in a sentence about a node.
func (t *Table) adder() string {
	if t.Added.Source == Annotation {
		return "namespace " + t.Namespace
	}
	return t.Added.From()
}

// Leftover reports whether the pod carries a selector that admission no longer adds.
func (t *Table) Leftover(p *watch.Pod) bool {
	if p == nil {
		return false
	}
	if t.Added.Source == Leftover { // The added selector is one that only older pods still carry.
		return true
	}
	addedToPod := Lacking(p.Detail().Selector, t.Selector)
	return !matches(addedToPod, t.Added.Selector)
}

// fit checks whether a pod with the given needs fits on the node. If not, it names what the node is short of, or the
// pod that holds a port. Otherwise the state is "". The pod is self, or nil if it has not been created.
func (t *Table) fit(n *watch.NodeRecord, self *watch.Pod, need watch.Resources, ports []watch.Port) (State, string) {
	if !known(n) {
		return "", ""
	}
	if key, value, virtual := n.Node.Virtual(); virtual {
		return Full, fmt.Sprintf("it is a virtual node (%s=%s), which runs no daemon pods", key, value)
	}
	// If the scheduler's message names the resources that are short, we add figures for those and blame no others.
	schedulerAgrees := func(resource string) bool {
		return self == nil || !strings.Contains(self.Detail().Message, "Insufficient ") ||
			strings.Contains(self.Detail().Message, "Insufficient "+resource)
	}
	free := n.Node.Allocatable
	count := 0
	if t.dump.objectsIncomplete && free == (watch.Resources{}) {
		// The node's description was cut short. With no need, the checks of CPU and memory below are skipped.
		need = watch.Resources{}
	}
	for _, p := range n.Pods {
		takesRoom := p.Bound && !p.Ended() && !p.Deleting
		isOwn := p == self || (self == nil && p.Workload() == t.Ref())
		if !takesRoom || isOwn {
			continue
		}
		for _, held := range p.Detail().HostPorts {
			if slices.ContainsFunc(ports, held.Clashes) {
				return PortTaken, fmt.Sprintf("port %d/%s is held by pod %s", held.Number, held.Protocol, p.Ref())
			}
		}
		free.CPU -= p.Requests.CPU
		free.Memory -= p.Requests.Memory
		count++
	}
	var short []string
	if need.CPU > 0 && need.CPU > free.CPU && schedulerAgrees("cpu") {
		short = append(short, fmt.Sprintf("%dm of CPU is missing (needs %dm, %dm free)", need.CPU-free.CPU, need.CPU,
			max(0, free.CPU)))
	}
	if need.Memory > 0 && need.Memory > free.Memory && schedulerAgrees("memory") {
		short = append(short, fmt.Sprintf("%s of memory is missing (needs %s)", words.Bytes(float64(need.Memory-free.Memory)),
			words.Bytes(float64(need.Memory))))
	}
	if limit := n.Node.MaxPods; limit > 0 && count >= limit {
		short = append(short, fmt.Sprintf("all %d of its pod slots are taken", limit))
	}
	if len(short) == 0 {
		return "", ""
	}
	return Full, strings.Join(short, "; ")
}

// whyNotSelected names the part of the template that rules the node out.
func (t *Table) whyNotSelected(n *watch.Node) string {
	if t.NodeName != "" && t.NodeName != n.Name {
		return "the template's nodeName is " + t.NodeName
	}
	if lacks := Lacking(t.Selector, n.Labels); len(lacks) > 0 {
		return "it lacks " + words.Labels(lacks) + ", which the template selects"
	}
	var unmet []string
	for _, term := range t.Affinity.NodeSelectorTerms {
		if requirement, found := firstUnmet(term, n); found {
			text := fmt.Sprintf("%s %s %s", requirement.Key, requirement.Operator, words.List(requirement.Values, 4))
			unmet = append(unmet, strings.TrimSpace(text))
		}
	}
	return "the template's affinity requires " +
		cmp.Or(strings.Join(unmet, ", or "), "an empty term, which no node matches")
}

// firstUnmet returns the first requirement of the term that the node does not meet.
func firstUnmet(term corev1.NodeSelectorTerm, n *watch.Node) (corev1.NodeSelectorRequirement, bool) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels}}
	meets := func(part corev1.NodeSelectorTerm) bool {
		selector := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{part}}
		ok, _ := nodeaffinity.NewLazyErrorNodeSelector(selector).Match(node) // a malformed term matches nothing
		return ok
	}
	for i, requirement := range term.MatchExpressions {
		if !meets(corev1.NodeSelectorTerm{MatchExpressions: term.MatchExpressions[i : i+1]}) {
			return requirement, true
		}
	}
	for i, requirement := range term.MatchFields {
		if !meets(corev1.NodeSelectorTerm{MatchFields: term.MatchFields[i : i+1]}) {
			return requirement, true
		}
	}
	return corev1.NodeSelectorRequirement{}, false
}

// refusal returns the latest FailedCreate, unless a pod or an edit has come since.
func refusal(d *watch.DaemonSetRecord) *watch.Event {
	for _, e := range slices.Backward(d.Events) {
		aboutNamesake := e.About != "" && e.About != d.UID
		if e.Reason != "FailedCreate" || aboutNamesake {
			continue
		}
		// A quota admits some pods of a batch and refuses the rest in the same moment.
		after := e.Last.Add(2 * time.Second)
		if d.Written.After(after) || slices.ContainsFunc(d.Pods, func(p *watch.Pod) bool { return p.Created.After(after) }) {
			return nil
		}
		return e
	}
	return nil
}

// Refusal is a FailedCreate event's message without its preamble.
func Refusal(e *watch.Event) string {
	text := e.Message
	for _, preamble := range []string{"Error creating: ", "is forbidden: ", "Internal error occurred: "} {
		if _, rest, ok := strings.Cut(text, preamble); ok {
			text = rest
		}
	}
	return text
}

// RefusedForSelector reports whether admission refuses the DaemonSet's pods for contradicting the added selector.
func (t *Table) RefusedForSelector() bool {
	return t.Refusal != nil && strings.Contains(t.Refusal.Message, "node label selector")
}
