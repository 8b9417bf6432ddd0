package scheduler

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedule "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// rules are the demands that pods with the same constraints and volumes make of a node itself.
// No move changes their answer, so each node is asked once.
type rules struct {
	*watch.Constraints
	volumes  []*corev1.PersistentVolume
	required nodeaffinity.RequiredNodeAffinity
	// answers holds, for each host that has been asked, 1 plus the place of its refusal in refusals.
	answers  []uint16
	refusals []refusal
	// domains holds, for each spread, the hosts that count for it in each domain.
	domains []map[string][]*host
}

type rulesKey struct{ shape, volumes string }

func (c *Cluster) rulesOf(r *resident) *rules {
	if r.rules != nil {
		return r.rules
	}
	demands := r.Demands()
	key := rulesKey{shape: c.shape(demands)}
	volumes := c.volumes.of(r.Pod)
	for _, volume := range volumes {
		key.volumes += volume.Name + " "
	}
	if c.rules[key] == nil {
		affinity := &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: demands.NodeAffinity}
		c.rules[key] = &rules{
			Constraints: demands, volumes: volumes, answers: make([]uint16, len(c.hosts)),
			required: nodeaffinity.NewRequiredNodeAffinity(demands.Selector, &corev1.Affinity{NodeAffinity: affinity}),
		}
	}
	r.rules = c.rules[key]
	return r.rules
}

func (r *rules) refuse(h *host) refusal {
	if r.answers[h.index] == 0 {
		answer := cmp.Or(r.selection(h), r.taints(h), r.reach(h))
		at := slices.Index(r.refusals, answer)
		if at < 0 {
			at = len(r.refusals)
			r.refusals = append(r.refusals, answer)
		}
		r.answers[h.index] = uint16(at + 1)
	}
	return r.refusals[r.answers[h.index]-1]
}

func (h *host) typed() *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: h.Name, Labels: h.Labels}}
}

func (r *rules) selection(h *host) refusal {
	if len(r.Selector) == 0 && r.NodeAffinity == nil {
		return refusal{}
	}
	switch matches, _ := r.required.Match(h.typed()); { // a malformed term matches nothing
	case matches:
		return refusal{}
	case r.NodeAffinity != nil:
		return refusal{reason: outsideAffinity}
	}
	return refusal{reason: notSelected, name: words.Labels(r.Selector)}
}

func (r *rules) taints(h *host) refusal {
	for _, taint := range h.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !r.Tolerates(taint) {
			return refusal{reason: tainted, name: taint.Key}
		}
	}
	return refusal{}
}

// reach also reads a volume's labels, which tied it to its zones before it could have a node affinity.
func (r *rules) reach(h *host) refusal {
	for _, v := range r.volumes {
		reaches := !slices.ContainsFunc(source.ZoneLabels, func(key string) bool {
			zone := h.Labels[key]
			return v.Labels[key] != "" && zone != "" && !slices.Contains(strings.Split(v.Labels[key], "__"), zone)
		})
		if affinity := v.Spec.NodeAffinity; reaches && affinity != nil && affinity.Required != nil {
			reaches, _ = schedule.MatchNodeSelectorTerms(h.typed(), affinity.Required) // as for a pod's
		}
		if !reaches {
			return refusal{reason: volumeElsewhere, name: v.Name}
		}
	}
	return refusal{}
}

// filter returns the test of a host for that pod, with the other pods where they are now.
func (c *Cluster) filter(r *resident) func(*host) refusal {
	rules := c.rulesOf(r)
	nearby := slices.Concat(c.affinityFilters(r), c.spreadFilters(r))
	return func(h *host) refusal {
		why := rules.refuse(h)
		if why.reason == accepted {
			why = h.lack(r)
		}
		for i := 0; why.reason == accepted && i < len(nearby); i++ {
			why = nearby[i](h)
		}
		return why
	}
}
