package watch

import (
	"math"
	"slices"
	"strings"
	"time"
)

// A Sample is a node's load at one moment.
type Sample struct {
	Node string    `json:"node"`
	At   time.Time `json:"at"`
	Err  string    `json:"err,omitzero"`
	// Denied means that we may not ask nodes: it needs get on nodes/proxy.
	Denied bool `json:"denied,omitzero"`
	// Witness is set if the figures are not from the node's kubelet.
	Witness Witness `json:"witness,omitzero"`
	Load
	// HasDiskRates is false until two readings of the disk counters give a rate.
	HasDiskRates bool `json:"hasDisk,omitzero"`
	// Latency is the mean time of an operation on the kubelet's disk, in seconds, or 0 where the node does not
	// report it. Queue is the mean number of operations under way.
	Latency float64 `json:"latency,omitzero"`
	Queue   float64 `json:"queue,omitzero"`
	// Usual is the disks' mean load since the machine booted.
	Usual      Load    `json:"usual,omitzero"`
	MemoryFree float64 `json:"memoryFree,omitzero"`
	// Uptime is in seconds, and dates the figures too: the kubelet refreshes them only every 10 to 15 s.
	Uptime float64 `json:"uptime,omitzero"`
	// The percentage of the last 10 s in which some task waited, where the node reports it.
	IOWait     float64 `json:"ioWait,omitzero"`
	CPUWait    float64 `json:"cpuWait,omitzero"`
	MemoryWait float64 `json:"memoryWait,omitzero"`
	// Minute holds such percentages for the last minute.
	Minute Waits `json:"minute,omitzero"`
	// Root is the kubelet's filesystem. Images is the runtime's, which is often the same one.
	Root   Filesystem `json:"root,omitzero"`
	Images Filesystem `json:"images,omitzero"`
	// PIDs counts the node's processes and threads, of which it may have MaxPIDs.
	PIDs    float64 `json:"pids,omitzero"`
	MaxPIDs float64 `json:"maxPIDs,omitzero"`
	// AllPods is the load of all pods together. The rest of the node's is the host's own.
	AllPods Load `json:"allPods,omitzero"`
	// Pods holds the heaviest user of each resource, by "namespace/name".
	Pods map[string]Load `json:"pods,omitzero"`
}

// Load is the use of a node, or a pod's part in it.
type Load struct {
	Ops    float64 `json:"ops,omitzero"`   // disk operations per second
	Bytes  float64 `json:"bytes,omitzero"` // disk bytes per second
	CPU    float64 `json:"cpu,omitzero"`   // cores
	Memory float64 `json:"memory,omitzero"`
	// Stored and Inodes are what pods hold on the node's own filesystems: logs, emptyDirs and writable layers.
	Stored float64 `json:"stored,omitzero"`
	Inodes float64 `json:"inodes,omitzero"`
}

// Resources is the load's CPU and memory.
func (l Load) Resources() Resources {
	return Resources{CPU: int64(math.Round(l.CPU * 1000)), Memory: int64(l.Memory)}
}

// Use is what a node and each of its pods use now. It is read while someone looks, and is not kept.
type Use struct {
	// Source says who measured it.
	Source string
	Node   Resources
	Pods   map[Ref]Resources
}

// Waits are percentages of time in which some task waited for a resource.
type Waits struct {
	IO     float64 `json:"io,omitzero"`
	Memory float64 `json:"memory,omitzero"`
	// KubeletCPU is the time in which the kubelet had work and got no CPU. Other tasks wait for CPU on any busy node.
	KubeletCPU float64 `json:"kubeletCPU,omitzero"`
}

// A Filesystem is its size and what is left of it.
type Filesystem struct {
	Bytes      float64 `json:"bytes,omitzero"`
	BytesFree  float64 `json:"bytesFree,omitzero"`
	Inodes     float64 `json:"inodes,omitzero"`
	InodesFree float64 `json:"inodesFree,omitzero"`
	// ImageBytes is the space that container images take.
	ImageBytes float64 `json:"imageBytes,omitzero"`
}

// MemoryLow reports whether less than the given share of the node's memory is available.
func (s *Sample) MemoryLow(share float64) bool {
	return s.MemoryFree > 0 && s.MemoryFree < share*(s.Memory+s.MemoryFree)
}

// keepSamples is how long a sample is kept once there is a newer one.
const keepSamples = time.Hour

// applySample keeps a node's sample for an hour, or notes why it failed. ProxyDenied tracks whether we may ask nodes.
func (h *History) applySample(s *Sample) {
	n := h.node(s.Node)
	if s.Witness != "" {
		n.addSecondHandSample(s)
		return
	}
	n.SampleErr = s.Err
	if s.Denied || s.Err == "" {
		h.next.ProxyDenied = s.Denied
	}
	if !s.Denied && !s.At.IsZero() { // Older recordings do not date a failure.
		n.noteCall(s.At, s.Err)
	}
	if s.Err != "" {
		return
	}
	n.addSample(s)
}

// addSecondHandSample puts a sample of another witness than the kubelet in its place. Such samples may come late, and
// more than once. They fill only the times of which the kubelet has told nothing.
func (n *NodeRecord) addSecondHandSample(s *Sample) {
	const near = 30 * time.Second
	isKnown := slices.ContainsFunc(n.Samples, func(old *Sample) bool {
		return old.At.Equal(s.At) || (old.Witness == "" && old.At.Sub(s.At).Abs() < near)
	})
	if isKnown {
		return
	}
	i := slices.IndexFunc(n.Samples, func(old *Sample) bool { return old.At.After(s.At) })
	if i < 0 {
		n.addSample(s)
	} else if len(n.Samples) < maxSamples {
		n.Samples = slices.Insert(slices.Clone(n.Samples), i, s)
	}
}

// addSample appends the newest sample, and forgets those that are too old beside it.
func (n *NodeRecord) addSample(s *Sample) {
	n.Samples = appendBounded(n.Samples, s, maxSamples)
	firstRecent := slices.IndexFunc(n.Samples, func(old *Sample) bool { return s.At.Sub(old.At) < keepSamples })
	n.Samples = n.Samples[firstRecent:]
}

// LastSample returns the newest sample, or nil.
func (n *NodeRecord) LastSample() *Sample {
	if len(n.Samples) == 0 {
		return nil
	}
	return n.Samples[len(n.Samples)-1]
}

// The figures at which a sample shows that its node may soon be starved.
const (
	strainedIOWait         = 40 // percent
	strainedMemoryWait     = 10
	strainedKubeletCPUWait = 60
	strainedMemoryShare    = 0.05
	// A sample says nothing about the present once it is strainSampleAge old.
	strainSampleAge = 5 * time.Minute
)

func (s *Sample) showsStrain() bool {
	return s.IOWait >= strainedIOWait || s.MemoryWait >= strainedMemoryWait ||
		s.Minute.KubeletCPU >= strainedKubeletCPUWait || s.MemoryLow(strainedMemoryShare)
}

// Strained reports whether the node reports pressure, or its last sample shows that it may soon be starved.
func (s *Snapshot) Strained(n *NodeRecord) bool {
	if last := n.LastSample(); last != nil && s.Now.Sub(last.At) < strainSampleAge && last.showsStrain() {
		return true
	}
	return slices.ContainsFunc(n.Node.Conditions, func(c Condition) bool {
		return c.Status == "True" && strings.HasSuffix(c.Type, "Pressure")
	})
}

// ReportsWaits reports whether the sample has the times for which tasks waited. Kubelets before 1.34 give none.
func (s *Sample) ReportsWaits() bool { return s.IOWait+s.Minute.IO+s.CPUWait > 0 }
