// Package watch remembers what happened in a cluster.
//
// Every source, be it a live cluster, the demo, a recording, a dump or a
// kubelet log, produces the same [Observation] values. A [History] folds them,
// in order, into bounded records per node and per DaemonSet, and hands out
// immutable [Snapshot] values. Rules and panes read only snapshots, so they
// cannot tell the sources apart.
//
// The package does no I/O and reads no clock. Times are on the API server's
// clock, which the source carries forward on its own monotonic one.
//
// The JSON form of an observation is part of the recording format: add fields,
// and never rename one.
package watch

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kubevitals/internal/words"
)

// An Observation is one thing learned at one moment. One of the fields after
// Op is set. Nothing it points to is changed once it has been emitted.
type Observation struct {
	At time.Time `json:"-"`
	Op Op        `json:"op,omitzero"`

	Node      *Node      `json:"node,omitzero"`
	Lease     *Lease     `json:"lease,omitzero"`
	Pod       *Pod       `json:"pod,omitzero"`
	DaemonSet *DaemonSet `json:"daemonSet,omitzero"`
	Namespace *Namespace `json:"namespace,omitzero"`
	Event     *Event     `json:"event,omitzero"`
	CSR       *CSR       `json:"csr,omitzero"`

	// ListStart and ListEnd enclose a full list. What a list leaves out is gone.
	ListStart Stream `json:"listStart,omitzero"`
	ListEnd   Stream `json:"listEnd,omitzero"`
	// Alive is proof that a quiet heartbeat stream has missed nothing.
	Alive  bool    `json:"alive,omitzero"`
	Status *Status `json:"status,omitzero"`
	Server *Server `json:"server,omitzero"`

	Log     *Log     `json:"log,omitzero"`
	Sample  *Sample  `json:"sample,omitzero"`
	Metrics *Metrics `json:"metrics,omitzero"`
	Fix     *Fix     `json:"fix,omitzero"`
	// Judged marks a moment at which the findings changed, so that a replay
	// judges at the same moments.
	Judged Judgement `json:"judged,omitzero"`
}

// A Judgement says how the findings changed.
type Judgement string

// Began means that one above info is new.
const (
	Began  Judgement = "began"
	Varied Judgement = "varied"
)

// Op says how an object came to be observed.
type Op string

// A listed object is only a state: when it came about is unknown, so it is
// never counted as churn or as a heartbeat's arrival.
const (
	Changed Op = ""
	Listed  Op = "listed"
	Deleted Op = "deleted"
)

// A Stream is one kind of object, named as in the API.
type Stream string

// The streams that a source may have.
const (
	Nodes      Stream = "nodes"
	Leases     Stream = "leases"
	Pods       Stream = "pods"
	DaemonSets Stream = "daemonsets"
	Namespaces Stream = "namespaces"
	Events     Stream = "events"
	CSRs       Stream = "certificatesigningrequests"
)

// Streams lists them all, the most telling first.
func Streams() []Stream { return []Stream{Nodes, Leases, Pods, DaemonSets, Namespaces, Events, CSRs} }

// State is how far a stream can be trusted.
type State string

// Only Live data is current. Stale data was once.
const (
	Loading   State = "loading"
	Live      State = "live"
	Stale     State = "stale"
	Failed    State = "failed" // never read so far; being retried
	Forbidden State = "forbidden"
	Missing   State = "missing"  // the dump or log does not hold it
	Unserved  State = "unserved" // this server has no such resource
)

// Status is the state of one stream.
type Status struct {
	Stream Stream `json:"stream"`
	State  State  `json:"state"`
	Reason string `json:"reason,omitzero"`
	// Since is when the state began; for Stale, when the data was last good.
	Since time.Time `json:"since,omitzero"`
	// Namespace is set when the stream covers only that one.
	Namespace string `json:"namespace,omitzero"`
}

// Server describes where the observations come from.
type Server struct {
	Context string `json:"context,omitzero"`
	// ID is the UID of kube-system where that can be read, else the server's URL.
	ID        string `json:"id,omitzero"`
	Version   string `json:"version,omitzero"`
	Minor     int    `json:"minor,omitzero"`
	OpenShift bool   `json:"openShift,omitzero"`
	// Grace is set when a flag or the cluster's configuration states it.
	Grace Grace `json:"grace,omitzero"`
	// DefaultSelector is OpenShift 4's cluster-wide node selector.
	DefaultSelector string `json:"defaultSelector,omitzero"`
	// Kubectl holds the flags, quoted, that point kubectl at this cluster.
	Kubectl string `json:"kubectl,omitzero"`
	// Still marks a dump or a log: one picture, with nothing seen to arrive.
	Still bool `json:"still,omitzero"`
}

// Command returns a kubectl command line for this cluster, safe to paste.
func (s Server) Command(args ...string) string {
	return strings.Join(slices.DeleteFunc([]string{"kubectl", s.Kubectl, words.Command(args...)}, func(s string) bool { return s == "" }), " ")
}

// Grace is how long a node may be silent before it is marked Unknown.
type Grace struct {
	Period time.Duration `json:"period"`
	Source string        `json:"source"`
	// Assumed is set while nothing in the cluster has shown it.
	Assumed bool `json:"assumed,omitzero"`
}

// Metrics is the API server's own count of writes per second, by "VERB resource".
type Metrics struct {
	Writes map[string]float64 `json:"writes,omitzero"`
	Err    string             `json:"err,omitzero"`
}

// A Fix is a change that the operator made through kubevitals.
type Fix struct {
	At      time.Time `json:"at"`
	Title   string    `json:"title"`
	Outcome string    `json:"outcome"`
}

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitzero"`
	Name      string `json:"name"`
}

// The kinds that findings are about.
const (
	KindNode      = "Node"
	KindPod       = "Pod"
	KindDaemonSet = "DaemonSet"
	KindNamespace = "Namespace"
	KindCluster   = "Cluster"
)

// NodeRef names a node.
func NodeRef(name string) Ref { return Ref{Kind: KindNode, Name: name} }

// Resource is where the API serves its kind.
func (r Ref) Resource() schema.GroupVersionResource {
	group := map[string]string{KindDaemonSet: "apps", "Lease": "coordination.k8s.io"}[r.Kind]
	return schema.GroupVersionResource{Group: group, Version: "v1", Resource: strings.ToLower(r.Kind) + "s"}
}

// String is "namespace/name", or the name alone.
func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}
