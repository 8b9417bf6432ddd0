package watch

import (
	"maps"
	"slices"
)

// AsObservations returns observations that bring an empty History to this state,
// though not to its past.
func (s *Snapshot) AsObservations() []Observation {
	// The capacity is a generous guess, since growing the slice by steps would take several times the memory.
	all := make([]Observation, 0, s.PodCount+8*len(s.Nodes)+1000)
	all = append(all, Observation{Server: &s.Server})
	for _, stream := range Streams() {
		all = append(all, Observation{ListStart: stream})
	}
	for _, n := range s.Nodes {
		all = n.appendObservations(all)
	}
	for _, d := range s.DaemonSets {
		all = append(all, Observation{DaemonSet: d.DaemonSet})
		all = appendEvents(all, d.Events...)
	}
	for p := range s.Pods() {
		all = append(all, Observation{Pod: p})
	}
	for _, uid := range slices.Sorted(maps.Keys(s.Crashes)) {
		all = append(all, Observation{Crash: s.Crashes[uid]})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Namespaces)) {
		all = append(all, Observation{Namespace: s.Namespaces[name]})
	}
	all = appendEvents(all, slices.Collect(maps.Values(s.Warnings))...)
	for _, signal := range s.Signals {
		all = appendEvents(all, signal.event)
	}
	for name, source := range s.Optional {
		all = append(all, Observation{ListStart: name})
		for _, item := range source.Items {
			all = append(all, Observation{Item: item})
		}
		all = append(all, Observation{ListEnd: name}, Observation{Status: &source.Status})
	}
	for _, p := range s.Past {
		all = append(all, Observation{Past: p})
	}
	if len(s.DiskOutlook.Disks) > 0 {
		all = append(all, Observation{DiskOutlook: &s.DiskOutlook})
	}
	for _, csr := range s.CSRs {
		all = append(all, Observation{CSR: csr})
	}
	for _, stream := range Streams() {
		status := s.Streams[stream]
		all = append(all, Observation{ListEnd: stream}, Observation{Status: &status})
	}
	for i := range all {
		all[i].At = s.Now
		all[i].Op = Listed
	}
	return all
}

// appendObservations appends what restates the record, except for its pods, and for its samples, which
// belong to the past.
func (n *NodeRecord) appendObservations(all []Observation) []Observation {
	if n.IsRegistered() {
		all = append(all, Observation{Node: n.Node})
	}
	if n.Lease != nil {
		all = append(all, Observation{Lease: n.Lease})
	}
	if n.Log != nil {
		all = append(all, Observation{Log: n.Log})
	}
	for _, p := range n.Probes {
		all = append(all, Observation{Probe: p})
	}
	for _, c := range n.KubeletRequests {
		all = append(all, Observation{KubeletRequests: c})
	}
	for i, v := range n.Vitals {
		if i == 0 { // The reading that had the kubelet's settings may be long gone.
			v = new(*v)
			v.Config = n.KubeletConfig
		}
		all = append(all, Observation{Vitals: v})
	}
	for _, s := range n.Stacks {
		all = append(all, Observation{Stacks: s})
	}
	if n.Exam != nil {
		all = append(all, Observation{Exam: n.Exam})
	}
	if n.LastExam != n.Exam {
		all = append(all, Observation{Exam: n.LastExam})
	}
	for _, r := range n.Recollections {
		all = append(all, Observation{Recollection: r})
	}
	return appendEvents(all, n.Events...)
}

func appendEvents(all []Observation, events ...*Event) []Observation {
	for _, e := range events {
		all = append(all, Observation{Event: e})
	}
	return all
}
