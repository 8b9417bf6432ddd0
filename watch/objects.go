package watch

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// This file holds our reduced forms of API objects other than the Node. Package source fills them in. Their JSON tags
// are part of the recording format, which is why some differ from the fields' names.

// Resources are millicores and bytes.
type Resources struct {
	CPU    int64 `json:"cpu,omitzero"`
	Memory int64 `json:"memory,omitzero"`
}

// Lease is a node's heartbeat.
type Lease struct {
	Node    string `json:"node"`
	Seconds int    `json:"seconds,omitzero"` // spec.leaseDurationSeconds
	// Renewed is on the node's clock. Stored is the time of the write on the server's clock, if the server keeps that.
	Renewed time.Time `json:"renewed,omitzero"`
	Stored  time.Time `json:"stored,omitzero"`
}

// Pod is what rules and panes need of a Pod.
type Pod struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       string    `json:"uid"`
	Created   time.Time `json:"created,omitzero"`
	OwnerKind string    `json:"ownerKind,omitzero"`
	OwnerName string    `json:"ownerName,omitzero"`
	// Node is the node that the pod is bound to. If Bound is false, it is the one node that the pod may run on, if any.
	Node         string          `json:"node,omitzero"`
	Phase        corev1.PodPhase `json:"phase,omitzero"`
	ReadyChanged time.Time       `json:"readySince,omitzero"` // when Ready last changed
	Requests     Resources       `json:"requests,omitzero"`
	Limits       Resources       `json:"limits,omitzero"` // of the containers that have any
	Priority     int32           `json:"priority,omitzero"`
	// GracePeriodSeconds is the termination grace period, if that is longer than the usual 30.
	GracePeriodSeconds int32 `json:"stopSeconds,omitzero"`

	Bound             bool `json:"bound,omitzero"`
	Ready             bool `json:"ready,omitzero"`
	ContainersReady   bool `json:"containersReady,omitzero"`
	HasReadinessGates bool `json:"gated,omitzero"` // it has readiness gates
	Deleting          bool `json:"deleting,omitzero"`
	MemoryLimited     bool `json:"memoryLimited,omitzero"` // the pod, or each container, has a limit
	HostNetwork       bool `json:"hostNetwork,omitzero"`
	Batch             bool `json:"batch,omitzero"` // it is meant to end
	// These tell which kinds of local data it has. HostData is a hostPath that is not one of the system's own.
	EmptyDir  bool `json:"emptyDir,omitzero"`
	Ephemeral bool `json:"ephemeral,omitzero"`
	HostData  bool `json:"hostData,omitzero"`
	// FullyKnown is set if the pod's local data and constraints are known. Pasted text and older recordings lack them.
	FullyKnown bool `json:"whole,omitzero"`
	// HasNoEvents is set if a pasted description of the pod says so.
	HasNoEvents bool `json:"-"`
	// Constraints is nil if the pod has none. A workload's pods share one copy.
	Constraints *Constraints `json:"constraints,omitzero"`

	// Labels, as a=b,c=d, tell which disruption budgets and which other pods' affinities select it.
	Labels Verbatim `json:"labels,omitzero"`

	// Generation and TemplateHash are those of the DaemonSet template that the pod was made from.
	Generation   int64  `json:"generation,omitzero"`
	TemplateHash string `json:"template,omitzero"`
	// Details is nil for most pods, which keeps 150,000 of them small.
	Details *PodDetail `json:"detail,omitzero"`
	// PhaseHistory lists the phases seen, once there is more than one. History sets it.
	PhaseHistory []PhaseStep `json:"-"`
}

// PodDetail holds what few pods have.
type PodDetail struct {
	// Reason and Message are the status's, or the scheduler's refusal.
	Reason  string `json:"reason,omitzero"`
	Message string `json:"message,omitzero"`
	// Selector is a daemon pod's node selector after admission.
	Selector  map[string]string `json:"selector,omitzero"`
	HostPorts []Port            `json:"hostPorts,omitzero"`
	// Containers lists the containers that wait or have ended.
	Containers []Container `json:"containers,omitzero"`
	// NoSandbox is set while a Pending pod has no sandbox with a network. Kubelets say so since 1.29.
	NoSandbox bool `json:"noSandbox,omitzero"`
	// BoundAt is when the scheduler gave the pod its node. It is kept only until the kubelet reports on the pod.
	BoundAt time.Time `json:"boundAt,omitzero"`
	// DeleteBy is the deletionTimestamp.
	DeleteBy time.Time `json:"deleteBy,omitzero"`
	// Finalizers are kept once the pod is being deleted.
	Finalizers []string `json:"finalizers,omitzero"`
	// Undisruptable is the annotation with which the pod asks Karpenter not to evict it.
	Undisruptable string `json:"undisruptable,omitzero"`
	// UndisruptableUntil is set if that annotation gives a duration.
	UndisruptableUntil time.Time `json:"undisruptableUntil,omitzero"`
	// Claims name its PersistentVolumeClaims.
	Claims []string `json:"claims,omitzero"`
	// MountsNetworkStorage is set if the pod mounts network storage without a claim.
	MountsNetworkStorage bool `json:"disk,omitzero"`
	// UnreachableTolerationSeconds is how many seconds the pod may stay on an unreachable node, or nil for the usual 300.
	// -1 is for ever.
	UnreachableTolerationSeconds *int64 `json:"tolerates,omitzero"`
	// Grace is a controller manager's --node-monitor-grace-period.
	Grace time.Duration `json:"grace,omitzero"`
}

// Detail returns Details, or the zero value.
func (p *Pod) Detail() PodDetail {
	if p.Details == nil {
		return PodDetail{}
	}
	return *p.Details
}

// Restarts adds up the restarts of the pod's containers.
func (p *Pod) Restarts() (count int) {
	for _, c := range p.Detail().Containers { // Each container that has restarted has a last exit, and so is listed.
		count += int(c.Restarts)
	}
	return count
}

// LabelSet returns its labels, for a selector to match.
func (p *Pod) LabelSet() labels.Set {
	set := labels.Set{}
	for pair := range strings.SplitSeq(string(p.Labels), ",") {
		if key, value, found := strings.Cut(pair, "="); found {
			set[key] = value
		}
	}
	return set
}

// Ref names the pod.
func (p *Pod) Ref() Ref { return Ref{KindPod, p.Namespace, p.Name} }

// Workload names the pod's controller, or the pod if it has none.
func (p *Pod) Workload() Ref {
	if p.OwnerKind == "" {
		return p.Ref()
	}
	return Ref{p.OwnerKind, p.Namespace, p.OwnerName}
}

// Ended reports whether the phase is one that no pod may leave.
func (p *Pod) Ended() bool { return p.Phase == corev1.PodFailed || p.Phase == corev1.PodSucceeded }

// A Port is a port on the node itself.
type Port struct {
	Number   int32  `json:"number"`
	Protocol string `json:"protocol"`
	IP       string `json:"ip,omitzero"` // empty for every address
}

// Clashes reports whether two pods on one node cannot have both ports.
func (p Port) Clashes(other Port) bool {
	sharesAddress := p.IP == other.IP || p.IP == "" || other.IP == ""
	return p.Number == other.Number && p.Protocol == other.Protocol && sharesAddress
}

// A Container is the state of a container that is not simply running.
type Container struct {
	Name     string    `json:"name"`
	Image    string    `json:"image,omitzero"`
	Waiting  string    `json:"waiting,omitzero"`
	Message  string    `json:"message,omitzero"`
	Restarts int32     `json:"restarts,omitzero"`
	Exit     string    `json:"exit,omitzero"` // the reason for its last exit, if any
	ExitCode int32     `json:"exitCode,omitzero"`
	ExitedAt time.Time `json:"exitedAt,omitzero"`
	// ShortRun is set if the container's last run ended within a minute of its start.
	ShortRun bool `json:"shortRun,omitzero"`
	// ExitMessage is the key line of a daemon's or a static pod's termination message.
	ExitMessage string `json:"exitMessage,omitzero"`
	// NoMemoryLimit is set if the container was OOM-killed, and neither it nor its pod has a memory limit.
	NoMemoryLimit bool `json:"unlimited,omitzero"`
}

// DaemonSet is what rules and panes need of a DaemonSet.
type DaemonSet struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       string    `json:"uid"`
	Created   time.Time `json:"created,omitzero"`
	Deleting  bool      `json:"deleting,omitzero"`
	// Generation counts changes of the template only.
	Generation int64 `json:"generation,omitzero"`
	// Writer is the manager that last wrote the template, at Written.
	Writer  string    `json:"writer,omitzero"`
	Written time.Time `json:"written,omitzero"`
	// Writers are all the field managers that own a part of the template, each with the time of its last write.
	Writers map[string]time.Time `json:"writers,omitempty"`
	Images  []string             `json:"images,omitzero"`
	// Fields maps parts of the template to digests, to tell which one changed
	// without keeping environment values.
	Fields map[string]Digest `json:"fields,omitzero"`

	NodeName      string               `json:"nodeName,omitzero"`
	Selector      map[string]string    `json:"selector,omitzero"`
	Affinity      *corev1.NodeSelector `json:"affinity,omitzero"`
	Tolerations   []corev1.Toleration  `json:"tolerations,omitzero"`
	HostNetwork   bool                 `json:"hostNetwork,omitzero"`
	HostPorts     []Port               `json:"hostPorts,omitzero"`
	Requests      Resources            `json:"requests,omitzero"`
	PriorityClass string               `json:"priorityClass,omitzero"`
	// InstallsCNI is set when the pods mount the node's CNI directories.
	InstallsCNI bool `json:"installsCNI,omitzero"`
	// KubeletPlugin is set when the pods mount the folders in which storage drivers and device plugins register.
	KubeletPlugin bool   `json:"kubeletPlugin,omitzero"`
	RuntimeClass  string `json:"runtimeClass,omitzero"`

	OnDelete       bool   `json:"onDelete,omitzero"`
	MaxUnavailable string `json:"maxUnavailable,omitzero"`
	MaxSurge       string `json:"maxSurge,omitzero"`
	// Paused means that the update strategy is OnDelete only because of our pause-rollout fix.
	Paused   bool      `json:"paused,omitzero"`
	PausedAt time.Time `json:"pausedAt,omitzero"`

	// RebootLocks are those that kured keeps on its own DaemonSet.
	RebootLocks []RebootLock `json:"rebootLocks,omitzero"`

	// These are the status's counts of nodes. Current is currentNumberScheduled.
	Desired int `json:"desired,omitzero"`
	Current int `json:"current,omitzero"`
	Ready   int `json:"ready,omitzero"`
	Updated int `json:"updated,omitzero"`
	// StatusOutdated is set while the controller has not observed the latest spec, so the counts above describe an
	// older one.
	StatusOutdated bool `json:"unseen,omitzero"`
	// Form says whether the DaemonSet came whole, or from a description, a table or only its pods in a dump.
	Form Form `json:"-"`
}

// RebootLockAnnotation holds kured's locks.
const RebootLockAnnotation = "weave.works/kured-node-lock"

// A RebootLock lets one node reboot, and keeps the others waiting. Its JSON form is kured's own.
type RebootLock struct {
	Node    string    `json:"nodeID"`
	Created time.Time `json:"created,omitzero"`
	// TTL is zero for a lock that never lapses.
	TTL time.Duration `json:"TTL,omitzero"`
}

// A Digest stands for a field's value: Exact as written, Sorted ignoring order.
type Digest struct {
	Exact  uint16 `json:"exact"`
	Sorted uint16 `json:"sorted"`
}

// Ref names the DaemonSet.
func (d *DaemonSet) Ref() Ref { return Ref{KindDaemonSet, d.Namespace, d.Name} }

// The annotations through which admission adds a namespace's node selector.
// OpenShift skips its own when the upstream one is present.
const (
	SelectorAnnotation          = "scheduler.alpha.kubernetes.io/node-selector"
	OpenShiftSelectorAnnotation = "openshift.io/node-selector"
)

// Namespace holds a namespace's selector annotations. An empty annotation differs from an absent one: it turns the
// cluster's default node selector off.
type Namespace struct {
	Name      string            `json:"name"`
	Selectors map[string]string `json:"selectors,omitzero"`
	// Labels tell which pods' affinity terms select this namespace.
	Labels map[string]string `json:"labels,omitzero"`
}

// Event is a Kubernetes Event. A normal event that is about neither a node nor
// a DaemonSet carries only Object and About, so that it can be counted.
type Event struct {
	UID     string `json:"uid,omitzero"`
	Object  Ref    `json:"object"`
	About   string `json:"about,omitzero"` // the object's UID
	Reason  string `json:"reason,omitzero"`
	Message string `json:"message,omitzero"`
	Warning bool   `json:"warning,omitzero"`
	// By is the component that wrote an event about a node.
	By string `json:"by,omitzero"`
	// Host is the node whose kubelet wrote a warning.
	Host  string    `json:"host,omitzero"`
	Count int       `json:"count,omitzero"`
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
}

// CSR is a certificate signing request. Node is empty unless a kubelet made it.
type CSR struct {
	Name    string    `json:"name"`
	Node    string    `json:"node,omitzero"`
	Serving bool      `json:"serving,omitzero"`
	Pending bool      `json:"pending,omitzero"`
	Created time.Time `json:"created,omitzero"`
}

// Plus adds two amounts.
func (r Resources) Plus(more Resources) Resources {
	return Resources{CPU: r.CPU + more.CPU, Memory: r.Memory + more.Memory}
}
