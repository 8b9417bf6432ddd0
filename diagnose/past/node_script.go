package past

import (
	"maps"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
)

// This file writes the script of a scene about nodes: each node's conditions, events and pods, and what witnesses told.

const (
	// lead is how long before its first trouble a scene starts. Causes are looked for that far back.
	lead = 10 * time.Minute
	// aftermath is how long after a trouble its evidence may come, as a kubelet reports a kill only once it is back.
	aftermath = time.Minute
	// instant is the time between an outage's last judgement and its end.
	instant = time.Millisecond
)

func (s *Scene) nodeScript(now *watch.Snapshot) *script {
	sc := newScript(now, s.From.Add(-lead), watch.Nodes, watch.Events)
	// Only a comparison with all the other nodes shows what those that failed together have in common.
	if len(s.records) >= facts.MinTogether {
		for _, n := range now.Nodes {
			if s.records[n.Name] == nil && existedAt(n, s.From) {
				sc.list(watch.Observation{Node: healthyNode(n, sc.start)})
			}
		}
	}
	byNode := map[string][]trouble{}
	for _, t := range s.troubles {
		byNode[t.node] = append(byNode[t.node], t)
	}
	end := s.To.Add(aftermath)
	for _, name := range slices.Sorted(maps.Keys(byNode)) {
		n := s.records[name]
		played := watch.Span{From: facts.Latest(sc.start, byNode[name][0].calmFrom), To: end}
		sc.addConditions(healthyNode(n, sc.start), byNode[name])
		sc.addEvents(n.Events, played)
		sc.addPods(s.podsToPlay(n, sc.start), played)
		for _, r := range s.recollections[name] {
			sc.addRecollection(n, r, byNode[name])
		}
	}
	sc.judge(end)
	return sc
}

// addConditions lists the node, and adds a version of it for each start and end of a trouble.
func (sc *script) addConditions(node *watch.Node, troubles []trouble) {
	sc.list(watch.Observation{Node: node})
	var edges []time.Time
	for _, t := range troubles {
		sc.judge(t.From, t.To.Add(-instant), t.To)
		if t.isSign() {
			sc.judge(t.To.Add(instant))
		} else {
			edges = append(edges, t.From, t.To)
		}
	}
	slices.SortFunc(edges, time.Time.Compare)
	for _, at := range slices.CompactFunc(edges, time.Time.Equal) {
		node = nodeAt(node, troubles, at)
		isDeleted := slices.ContainsFunc(troubles, func(t trouble) bool { return t.deleted && t.To.Equal(at) })
		if isDeleted {
			sc.add(at, watch.Observation{Op: watch.Deleted, Node: node})
		} else {
			sc.add(at, watch.Observation{Node: node})
		}
	}
}

// nodeAt returns the next version of the node, which has the troubles of that moment.
func nodeAt(before *watch.Node, troubles []trouble, at time.Time) *watch.Node {
	node := new(*before)
	ready := before.Condition("Ready")
	if ready.Status != "True" {
		ready = watch.Condition{Type: "Ready", Status: "True", Since: at}
	}
	var others []watch.Condition
	for _, t := range troubles {
		if t.isSign() || at.Before(t.From) || !at.Before(t.To) {
			continue
		}
		c := watch.Condition{Type: string(t.state), Status: "True", Since: t.From, Message: t.account}
		if !t.hasLength() {
			c.Reason = watch.UnknownLength
		}
		switch t.state {
		case watch.WasUnknown:
			c.Status = "Unknown"
		case watch.WasNotReady:
			c.Status = "False"
			c.Message = "its reason is not on record"
		default:
			others = append(others, c)
			continue
		}
		c.Type = "Ready"
		ready = c
	}
	node.Conditions = append(others, ready)
	return node
}

// addEvents adds the events of the span. One that came again is added at its first time too, with a count of 1.
func (sc *script) addEvents(events []*watch.Event, span watch.Span) {
	for _, e := range events {
		if span.Contains(e.First) && e.Last.After(e.First) {
			first := new(*e)
			first.Count = 1
			first.Last = e.First
			sc.add(e.First, watch.Observation{Event: first})
		}
		if span.Contains(e.Last) {
			sc.add(e.Last, watch.Observation{Event: e})
		}
	}
}

// podsToPlay lists the node's pods for a script that starts at that time. A large outage has too many. It keeps those
// that a cause could name: the new ones, those with an exit, and any on a node of which a witness has told.
func (s *Scene) podsToPlay(n *watch.NodeRecord, start time.Time) []*watch.Pod {
	const maxNodesWithAllPods = 100
	if told := s.recollections[n.Name]; len(s.records) <= maxNodesWithAllPods || len(told) > 0 {
		return podsOf(n, told)
	}
	return facts.Filter(n.Pods, func(p *watch.Pod) bool {
		return p.Created.After(start) || len(p.Detail().Containers) > 0
	})
}

// podsOf lists the pods that the node still has, and those that only a witness remembers.
func podsOf(n *watch.NodeRecord, recollections []*watch.Recollection) []*watch.Pod {
	pods := slices.Clone(n.Pods)
	for _, r := range recollections {
		for _, p := range r.Pods {
			if !slices.ContainsFunc(pods, func(known *watch.Pod) bool { return known.Ref() == p.Ref() }) {
				pods = append(pods, p)
			}
		}
	}
	return pods
}

// addPods adds the pods that were created before the span's end, as pods that work, and their kills for memory.
func (sc *script) addPods(pods []*watch.Pod, span watch.Span) {
	for _, p := range pods {
		if p.Created.After(span.To) {
			continue
		}
		sc.add(p.Created, watch.Observation{Op: watch.Listed, Pod: workingPod(p)})
		for _, c := range p.Detail().Containers {
			if c.Exit == "OOMKilled" && span.Contains(c.ExitedAt) {
				killed := workingPod(p)
				killed.Details = &watch.PodDetail{Containers: []watch.Container{c}}
				sc.add(c.ExitedAt, watch.Observation{Op: watch.Listed, Pod: killed})
			}
		}
	}
}

// workingPod returns the pod as it may have been before anything happened to it.
func workingPod(p *watch.Pod) *watch.Pod {
	working := new(*p)
	working.Phase = "Running"
	working.Ready = true
	working.ContainersReady = true
	working.ReadyChanged = p.Created
	working.Deleting = false
	working.Details = nil
	working.PhaseHistory = nil
	return working
}

// addRecollection adds what a witness told of the node, each part at the time at which we would have learned it.
func (sc *script) addRecollection(n *watch.NodeRecord, r *watch.Recollection, troubles []trouble) {
	calmFrom := troubles[0].calmFrom
	for _, s := range facts.Filter(r.Samples, func(s *watch.Sample) bool { return s.At.After(calmFrom) }) {
		sc.add(s.At, watch.Observation{Sample: s})
		sc.judge(s.At)
	}
	for _, p := range facts.Filter(r.Probes, func(p *watch.Probe) bool { return p.At.After(calmFrom) }) {
		sc.add(p.At, watch.Observation{Probe: p})
		sc.judge(p.At)
	}
	for _, booted := range r.Boots {
		sc.addBoot(n, booted, "node_boot_time_seconds changed")
	}
	if r.Log == nil {
		return
	}
	// The rules tie a log's errors only to an outage that goes on or has just ended, so each outage gets the log in time.
	for _, t := range troubles {
		if t.Overlaps(r.Span) {
			at := facts.Earliest(r.To, t.To.Add(-instant))
			sc.add(at, watch.Observation{Log: r.Log.Within(watch.Span{From: calmFrom, To: t.To.Add(aftermath)})})
			sc.judge(at)
		}
	}
	for _, boot := range r.Log.Boots {
		sc.addBoot(n, boot.At, "its journal has a new boot")
	}
}

// addBoot adds the event with which the kubelet told of a reboot, if that has expired.
func (sc *script) addBoot(n *watch.NodeRecord, booted time.Time, message string) {
	isThisBoot := func(e *watch.Event) bool { return e.Reason == "Rebooted" && e.Last.Sub(booted).Abs() < facts.NearOnset }
	if slices.ContainsFunc(n.Events, isThisBoot) {
		return
	}
	sc.add(booted, watch.Observation{Event: &watch.Event{
		UID: "boot/" + booted.String(), Object: watch.NodeRef(n.Name), Reason: "Rebooted", Message: message,
		Count: 1, First: booted, Last: booted,
	}})
	sc.judge(booted)
}
