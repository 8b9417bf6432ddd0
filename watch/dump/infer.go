package dump

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

// noteTemplate keeps the spec of a DaemonSet's first pod, which tells what a table or a description leaves out.
func (p *picture) noteTemplate(object source.Object, pod *watch.Pod) {
	if pod.OwnerKind != watch.KindDaemonSet || p.templates[pod.Workload()] != nil {
		return
	}
	d := &appsv1.DaemonSet{}
	d.Spec.Template.Spec = object.(*corev1.Pod).Spec
	d.Spec.Template.Spec.NodeName, d.Spec.Template.Spec.Affinity = "", nil
	p.templates[pod.Workload()] = source.Named(watch.DaemonSets).Observe(d).DaemonSet
}

// An inference fills in what follows from the picture as a whole.
type inference struct {
	*picture
	daemonSets map[watch.Ref]*watch.DaemonSet
	pods       []*watch.Pod
	events     []*watch.Event
	nodes      []string
}

func (p *picture) infer() {
	in := inference{picture: p, daemonSets: map[watch.Ref]*watch.DaemonSet{}}
	var daemonSets []*watch.DaemonSet
	for _, o := range p.seen {
		switch {
		case o.Pod != nil:
			in.pods = append(in.pods, o.Pod)
		case o.DaemonSet != nil:
			daemonSets = append(daemonSets, o.DaemonSet)
		case o.Event != nil:
			in.events = append(in.events, o.Event)
		case o.Node != nil:
			in.nodes = append(in.nodes, o.Node.Name)
		}
	}
	if p.paste.Len() > 0 {
		in.shareNamespaces(daemonSets)
	}
	var desired, current int
	for _, d := range daemonSets {
		in.daemonSets[d.Ref()] = d
		desired, current = desired+d.Desired, current+d.Current+d.Ready
	}
	if desired > 0 && current == 0 { // a list of no pods leaves no other trace
		p.kinds.Insert(watch.Pods)
	}
	in.implyByEvents()
	in.guessOwners()
	in.completeDaemonSets()
}

// generated matches a name that a controller made: its own, and five characters that can spell no word.
var generated = regexp.MustCompile(`^(.+)-[0-9bcdfghjklmnpqrstvwxz]{5}$`)

func stem(pod string) string {
	if m := generated.FindStringSubmatch(pod); m != nil {
		return m[1]
	}
	return ""
}

// namespaced finds a namespace in the events of a DaemonSet.
var namespaced = regexp.MustCompile(`(?:daemon pod|service account) ([a-z0-9-]+)/`)

// shareNamespaces gives a workload's objects the namespace that one of them names, if they name only one.
func (in *inference) shareNamespaces(daemonSets []*watch.DaemonSet) {
	type member struct {
		workload  string
		namespace *string
	}
	var members []member
	for _, d := range daemonSets {
		members = append(members, member{d.Name, &d.Namespace})
	}
	for _, p := range in.pods {
		members = append(members, member{cmp.Or(stem(p.Name), p.Name), &p.Namespace})
	}
	for _, e := range in.events {
		switch e.Object.Kind {
		case watch.KindPod:
			members = append(members, member{cmp.Or(stem(e.Object.Name), e.Object.Name), &e.Object.Namespace})
		case watch.KindDaemonSet:
			if m := namespaced.FindStringSubmatch(e.Message); m != nil && e.Object.Namespace == "" {
				e.Object.Namespace = m[1]
			}
			members = append(members, member{e.Object.Name, &e.Object.Namespace})
		}
	}
	named := map[string]sets.Set[string]{}
	for _, m := range members {
		if *m.namespace != "" {
			named[m.workload] = named[m.workload].Union(sets.New(*m.namespace))
		}
	}
	for _, m := range members {
		if *m.namespace == "" && named[m.workload].Len() == 1 {
			*m.namespace = named[m.workload].UnsortedList()[0]
		}
	}
}

// imply adds a DaemonSet that the dump shows only by its traces. If it has them all, such traces are of a deleted one.
func (in *inference) imply(ref watch.Ref) *watch.DaemonSet {
	if in.daemonSets[ref] == nil && ref.Name != "" && (in.paste.Len() > 0 || !in.kinds.Has(watch.DaemonSets)) {
		d := &watch.DaemonSet{Namespace: ref.Namespace, Name: ref.Name, Form: watch.Implied}
		in.daemonSets[ref] = d
		in.seen = append(in.seen, watch.Observation{Op: watch.Listed, DaemonSet: d})
	}
	return in.daemonSets[ref]
}

func (in *inference) implyByEvents() {
	for _, e := range in.events {
		if e.Object.Kind == watch.KindDaemonSet {
			in.imply(e.Object)
		}
	}
}

var (
	ofReplicaSet  = regexp.MustCompile(`-(?:[0-9bcdfghjklmnpqrstvwxz]{7,10}|\d+)$`) // or of a CronJob, or of OpenShift's
	ofStatefulSet = regexp.MustCompile(`^(.+)-\d{1,3}$`)
	static        = regexp.MustCompile(`^(?:etcd|kube-apiserver|kube-controller-manager|kube-scheduler)-(.+)$`)
	ofSystem      = regexp.MustCompile(`^(?:kube|openshift)-|-system$|^(?:logging|monitoring)$`)
	jobWord       = regexp.MustCompile(
		`(?:^|-)(?:install|job|hook|migrat\w+|patch|create|init|setup|backup|cleanup)(?:-|$)`)
	daemonWord = regexp.MustCompile(`(?:^|-)(?:ds|daemon|daemonset|node|agent|proxy|cni|net)(?:-|$)`)
)

// guessOwners goes by the names of pods in a table, which does not show their owners.
func (in *inference) guessOwners() {
	unexplained := map[watch.Ref][]*watch.Pod{}
	for _, p := range in.pods {
		if !in.tabled.Has(p) {
			continue
		}
		ref := watch.Ref{Kind: watch.KindDaemonSet, Namespace: p.Namespace, Name: stem(p.Name)}
		host := static.FindStringSubmatch(p.Name)
		switch ordinal := ofStatefulSet.FindStringSubmatch(p.Name); {
		case p.OwnerKind != "":
		case in.daemonSets[ref] != nil:
			p.OwnerKind, p.OwnerName = ref.Kind, ref.Name
		case host != nil && slices.Contains(in.nodes, host[1]):
			p.OwnerKind, p.OwnerName, p.Node = watch.KindNode, host[1], host[1]
		case p.Node != "" && strings.HasSuffix(p.Name, "-"+p.Node):
			p.OwnerKind, p.OwnerName = watch.KindNode, p.Node
		case ofReplicaSet.MatchString(ref.Name):
			p.OwnerKind, p.OwnerName = "ReplicaSet", ref.Name
		case ref.Name != "":
			unexplained[ref] = append(unexplained[ref], p)
		case ordinal != nil:
			p.OwnerKind, p.OwnerName = "StatefulSet", ordinal[1]
		}
		// Only a pod that is Pending, and nothing more, may still wait for the scheduler.
		p.Bound = p.Node != "" || p.Phase != corev1.PodPending || p.Rare != nil
	}
	for _, ref := range slices.SortedFunc(maps.Keys(unexplained), compareRefs) {
		if pods := unexplained[ref]; daemonLike(ref, pods) && in.imply(ref) != nil {
			in.guessed = append(in.guessed, ref.String())
			for _, p := range pods {
				p.OwnerKind, p.OwnerName = ref.Kind, ref.Name
			}
		}
	}
}

func compareRefs(a, b watch.Ref) int { return strings.Compare(a.String(), b.String()) }

// daemonLike tells a DaemonSet's pods from a Job's or a ReplicationController's, which are named alike.
// A daemon never completes, has one pod on a node, and is the only one that is sent to a node that must refuse it.
func daemonLike(ref watch.Ref, pods []*watch.Pod) bool {
	nodes, refused := sets.New[string](), 0
	for _, p := range pods {
		switch {
		case p.Ended() && p.Detail().Reason == "":
			return false
		case p.Ended():
			refused++
		case p.Deleting || p.Node == "":
		case nodes.Has(p.Node):
			return false
		default:
			nodes.Insert(p.Node)
		}
	}
	namedSo := ofSystem.MatchString(ref.Namespace) || daemonWord.MatchString(ref.Name) ||
		strings.HasPrefix(ref.Name, "kube-")
	return refused >= 3 || nodes.Len() >= 3 || namedSo && !jobWord.MatchString(ref.Name)
}

// completeDaemonSets takes from their pods what the dump does not say of the DaemonSets themselves.
func (in *inference) completeDaemonSets() {
	counted := sets.New[watch.Ref]()
	for _, p := range slices.Backward(in.pods) {
		if p.OwnerKind != watch.KindDaemonSet || counted.Has(p.Ref()) {
			continue
		}
		counted.Insert(p.Ref())
		d := in.imply(p.Workload())
		if d == nil || d.Form == watch.Whole {
			continue
		}
		d.Generation = max(d.Generation, p.Generation)
		if d.Form == watch.Implied && !p.Ended() && !p.Deleting {
			d.Desired, d.Current, d.Updated, d.Ready = d.Desired+1, d.Current+1, d.Updated+1, d.Ready+words.Bit(p.Ready)
		}
	}
	for _, p := range in.pods {
		if d := in.daemonSets[p.Workload()]; d != nil && in.tabled.Has(p) {
			p.Generation = d.Generation
		}
	}
	for ref, d := range in.daemonSets {
		from := in.templates[ref]
		if from == nil || d.Form == watch.Whole {
			continue
		}
		d.HostNetwork, d.InstallsCNI, d.KubeletPlugin = from.HostNetwork, from.InstallsCNI, from.KubeletPlugin
		if d.RuntimeClass = from.RuntimeClass; len(d.Tolerations) == 0 {
			d.Tolerations = from.Tolerations
		}
		if d.Form == watch.Implied {
			d.Selector, d.Images = from.Selector, from.Images
		}
	}
}
