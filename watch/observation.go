// Package watch remembers what happened in a cluster.
//
// Every source, be it a live cluster, the demo, a recording, a dump or a
// kubelet log, produces the same [Observation] values. A [History] folds them,
// in order, into bounded records per node and per DaemonSet, and hands out
// immutable [Snapshot] values. Rules and panes read only snapshots, and know
// no more of the source than its [Coverage].
//
// The package does no I/O and reads no clock. Times are on the API server's
// clock, which the source carries forward on its own monotonic one.
//
// The JSON form of an observation is part of the recording format: add fields,
// and never rename one.
package watch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"kubevitals/watch/words"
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
	Item      *Item      `json:"item,omitzero"`

	// ListStart and ListEnd enclose a full list. What a list leaves out is gone.
	ListStart Stream   `json:"listStart,omitzero"`
	ListEnd   Stream   `json:"listEnd,omitzero"`
	Preview   *Preview `json:"preview,omitzero"`
	// Alive is proof that a quiet heartbeat stream has missed nothing.
	Alive  bool    `json:"alive,omitzero"`
	Status *Status `json:"status,omitzero"`
	Server *Server `json:"server,omitzero"`

	Log             *Log             `json:"log,omitzero"`
	Crash           *Crash           `json:"crash,omitzero"`
	Sample          *Sample          `json:"sample,omitzero"`
	Probe           *Probe           `json:"probe,omitzero"`
	KubeletRequests *KubeletRequests `json:"calls,omitzero"`
	Vitals          *Vitals          `json:"vitals,omitzero"`
	Stacks          *Stacks          `json:"stacks,omitzero"`
	Exam            *Exam            `json:"exam,omitzero"`
	Health          *Health          `json:"health,omitzero"`
	Metrics         *Metrics         `json:"metrics,omitzero"`
	Fix             *Fix             `json:"fix,omitzero"`
	Past            *Past            `json:"past,omitzero"`
	Recollection    *Recollection    `json:"recollection,omitzero"`
	DiskOutlook     *DiskOutlook     `json:"diskOutlook,omitzero"`
	// Judged marks a moment at which the rules ran and the findings changed, so that a replay runs the rules at the same
	// moments.
	Judged Judgement `json:"judged,omitzero"`
}

// A Judgement says how the findings changed.
type Judgement string

// Began means that there is a new finding above the severity info. Varied is any other change.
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

// Server describes where the observations come from.
type Server struct {
	Context string `json:"context,omitzero"`
	// Title is set where Context would mislead, because a flag chose another cluster than its own.
	Title string `json:"title,omitzero"`
	// ID is the UID of kube-system where that can be read, else the server's URL.
	ID        string `json:"id,omitzero"`
	Version   string `json:"version,omitzero"`
	Minor     int    `json:"minor,omitzero"`
	OpenShift bool   `json:"openShift,omitzero"`
	// Grace is set when a flag or the cluster's configuration states it.
	Grace Grace `json:"grace,omitzero"`
	// DefaultSelector is OpenShift 4's cluster-wide node selector.
	DefaultSelector string `json:"defaultSelector,omitzero"`
	// KubectlFlags holds the flags, quoted, that point kubectl at this cluster.
	KubectlFlags Verbatim `json:"kubectl,omitzero"`
	// Messages holds the user's own rows of the catalogue, so that a recording replays alike on any machine.
	Messages Verbatim `json:"messages,omitzero"`
	// WayIn is the user's own command that runs a line of shell on a node, if advice may print it. It is never recorded.
	WayIn []string `json:"-"`
	// Still marks a dump or a log: one picture, with nothing seen to arrive. Read it through [Snapshot.Covers].
	Still bool `json:"still,omitzero"`
	// Remembered marks a replay of what sources remember. Read it through [Snapshot.Covers].
	Remembered bool `json:"-"`
	// Dump is set for a dump, which is never recorded.
	Dump *Dump `json:"-"`
	// Lead is set for a pasted text that has a program's output besides any objects.
	Lead *Lead `json:"-"`
}

// Name is what to call the cluster in front of a person.
func (s Server) Name() string { return cmp.Or(s.Title, s.Context) }

// PredatesLeases reports whether the server is known to be older than nodes' Leases.
func (s Server) PredatesLeases() bool { return s.Minor > 0 && s.Minor < 14 }

// DropStaleStamp returns l without its Stored time, if the server does not update that time at each
// renewal. Before 1.25, a managed field keeps the time of its first write.
func (s Server) DropStaleStamp(l *Lease) *Lease {
	if l == nil || l.Stored.IsZero() || s.Minor >= 25 {
		return l
	}
	return &Lease{Node: l.Node, Seconds: l.Seconds, Renewed: l.Renewed}
}

// Command returns a kubectl command line for this cluster, safe to paste.
func (s Server) Command(args ...string) string {
	parts := []string{"kubectl"}
	if s.KubectlFlags != "" {
		parts = append(parts, string(s.KubectlFlags))
	}
	// A paste may not say which namespace an object is in. No namespace can have this name, so it does no harm.
	namesNamespace := func(arg string) bool { return arg == "-n" || arg == "namespace" }
	if i := slices.IndexFunc(args, namesNamespace); i >= 0 && i+1 < len(args) && args[i+1] == "" {
		args = slices.Concat(args[:i+1], []string{"NAMESPACE"}, args[i+2:])
	}
	if len(args) > 0 {
		parts = append(parts, words.Command(args...))
	}
	return strings.Join(parts, " ")
}

// Grace is how long a node may be silent before it is marked Unknown.
type Grace struct {
	Period time.Duration `json:"period"`
	Source string        `json:"source"`
	// Assumed is set while nothing in the cluster has shown the period.
	Assumed bool `json:"assumed,omitzero"`
}

// Metrics is the API server's own count of writes per second, by "VERB resource".
type Metrics struct {
	Writes map[string]float64 `json:"writes,omitzero"`
	Err    string             `json:"err,omitzero"`
	// Etcd is the mean time, in seconds, of the server's calls to etcd for one object, up to At.
	Etcd float64   `json:"etcd,omitzero"`
	At   time.Time `json:"at,omitzero"`
}

// A Fix is a change that the operator made through kubevitals.
type Fix struct {
	At      time.Time `json:"at"`
	Title   string    `json:"title"`
	Outcome string    `json:"outcome"`
	// Objects are the objects that the fix changed, and the nodes that lost pods.
	Objects []Ref `json:"objects,omitzero"`
}
