package watch

import (
	"slices"
	"time"
)

// maxRecollections bounds the recollections that are kept of one node.
const maxRecollections = 20

// A Witness is a source that remembers. Its value is what a person is told.
type Witness string

// The sources of the past, and of a node's figures where its kubelet cannot be asked.
const (
	FromCluster  Witness = "the cluster"
	FromJournal  Witness = "the journal"
	FromMetrics  Witness = "Prometheus"
	FromExporter Witness = "node-exporter"
)

// Metrics servers and node-exporter are listed among the optional sources, under these names.
const (
	PrometheusStream Stream = "prometheus"
	ExporterStream   Stream = "node-exporter"
)

// A Recollection is what one witness told of one node, when asked about a span of the past. It holds the same
// observations that watching the node would have given.
type Recollection struct {
	Node    string  `json:"node"`
	Witness Witness `json:"witness"`
	Span
	Err string `json:"err,omitzero"`

	Log     *Log      `json:"log,omitzero"`
	Samples []*Sample `json:"samples,omitzero"`
	Probes  []*Probe  `json:"probes,omitzero"`
	// Pods are those that the node had, as far as the witness tells.
	Pods []*Pod `json:"pods,omitzero"`
	// Boots are the times within the span at which the machine started.
	Boots []time.Time `json:"boots,omitzero"`
	// Resolution is the time between two samples.
	Resolution time.Duration `json:"resolution,omitzero"`
}

// applyRecollection keeps a recollection, in place of an earlier one of the same span and witness.
func (h *History) applyRecollection(r *Recollection) {
	n := h.node(r.Node)
	others := slices.DeleteFunc(slices.Clone(n.Recollections), func(old *Recollection) bool {
		return old.Witness == r.Witness && old.From.Equal(r.From) && old.To.Equal(r.To)
	})
	n.Recollections = appendBounded(others, r, maxRecollections)
	h.next.PastVersion++
}

// A DiskOutlook lists the filesystems that a metrics server sees filling up.
type DiskOutlook struct {
	At    time.Time     `json:"at"`
	Disks []FillingDisk `json:"disks,omitzero"`
}

// A FillingDisk is a filesystem that has lost free space steadily for half an hour.
type FillingDisk struct {
	Node  string  `json:"node"`
	Mount string  `json:"mount"`
	Free  float64 `json:"free"`
	// BytesPerSecond is the pace at which it fills.
	BytesPerSecond float64 `json:"bytesPerSecond"`
}
