package roster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Pod is a row about one pod of a node, or the total of several.
type Pod struct {
	// Pod is nil in a total.
	*watch.Pod
	// Label is namespace/name, or the name of a total's group.
	Label string
	// State is the pod's phase, or why it is not ready. In a total, it counts the members that are ready.
	State, Namespace, Owner string
	// Troubled is set for a pod that should be ready and is not, and for a total with such a member.
	Troubled                  bool
	Requested, Limited, InUse watch.Resources
	// Measured is set if InUse is known.
	Measured     bool
	RestartCount int
}

// PodGroupKeys are the keys of the columns that pods can be grouped by.
var PodGroupKeys = []string{"namespace", "owner"}

// Pods lists a node's pods: those in trouble first, and then those that use, or else request, the most memory.
func Pods(n *watch.NodeRecord, use watch.Use) []*Pod {
	var rows []*Pod
	for _, p := range n.Pods {
		row := &Pod{
			Pod: p, Label: p.Ref().String(), State: podState(p), Namespace: p.Namespace, RestartCount: p.Restarts(),
			Troubled: !p.Ready && !p.Deleting && p.Phase != corev1.PodSucceeded,
		}
		if owner := workload.OfPod(p); owner.Kind != watch.KindPod {
			row.Owner = cmp.Or(shortKinds[owner.Kind], strings.ToLower(owner.Kind)) + "/" + owner.Name
		}
		if !p.Ended() { // One that has ended holds nothing.
			row.Requested = p.Requests
			row.Limited = p.Limits
			row.InUse, row.Measured = use.Pods[p.Ref()]
		}
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b *Pod) int {
		return cmp.Or(words.CompareBool(b.Troubled, a.Troubled), cmp.Compare(b.InUse.Memory, a.InUse.Memory),
			cmp.Compare(b.Requested.Memory, a.Requested.Memory), strings.Compare(a.Label, b.Label))
	})
	return rows
}

// shortKinds are kubectl's short names.
var shortKinds = map[string]string{
	watch.KindDaemonSet: "ds", workload.Deployment: "deploy", "StatefulSet": "sts", "ReplicaSet": "rs",
}

// podState is one word, as in kubectl's STATUS.
func podState(p *watch.Pod) string {
	if p.Deleting {
		return "Terminating"
	}
	for _, c := range p.Detail().Containers {
		if c.Waiting != "" && !p.Ended() {
			return c.Waiting
		}
	}
	switch {
	case p.Phase == corev1.PodRunning && !p.Ready:
		return "NotReady"
	case p.Phase == corev1.PodRunning:
		return string(p.Phase)
	}
	return cmp.Or(p.Detail().Reason, string(p.Phase))
}

// PodTotal sums some pods under a label.
func PodTotal(label string, members []*Pod) *Pod {
	total := &Pod{Label: label}
	ready := 0
	for _, p := range members {
		total.Requested = total.Requested.Plus(p.Requested)
		total.Limited = total.Limited.Plus(p.Limited)
		total.InUse = total.InUse.Plus(p.InUse)
		total.Measured = total.Measured || p.Measured
		total.Troubled = total.Troubled || p.Troubled
		total.RestartCount += p.RestartCount
		if p.Ready {
			ready++
		}
	}
	total.State = fmt.Sprintf("%d/%d ready", ready, len(members))
	return total
}

// SearchPods returns the pods that have every word of the pattern in their name, owner or state.
func SearchPods(pattern string, pods []*Pod) []*Pod {
	wanted := strings.Fields(strings.ToLower(pattern))
	return slices.DeleteFunc(slices.Clone(pods), func(p *Pod) bool {
		text := strings.ToLower(p.Label + " " + p.Owner + " " + p.State)
		return slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(text, word) })
	})
}

// PodColumns lists the columns of the table of a node's pods, the most useful first.
func PodColumns(now time.Time) Columns[*Pod] {
	requested := func(p *Pod) (watch.Resources, bool) { return p.Requested, false }
	limited := func(p *Pod) (watch.Resources, bool) { return p.Limited, false }
	used := func(p *Pod) (watch.Resources, bool) { return p.InUse, p.Measured }
	age := func(p *Pod) time.Duration {
		if p.Pod == nil || p.Created.IsZero() {
			return unknown
		}
		return now.Sub(p.Created)
	}
	return Columns[*Pod]{
		{Title: "NAME", Text: func(p *Pod) string { return p.Label }},
		{
			Title: "STATE", Text: func(p *Pod) string { return p.State },
			Value: func(p *Pod) float64 { return float64(words.CompareBool(p.Troubled, false)) },
		},
		amountColumn("cpu", "CPU", used, cpuOf, Cores),
		amountColumn("cpu-req", "REQ", requested, cpuOf, Cores),
		amountColumn("cpu-lim", "LIM", limited, cpuOf, Cores),
		amountColumn("mem", "MEM", used, memoryOf, Memory),
		amountColumn("mem-req", "REQ", requested, memoryOf, Memory),
		amountColumn("mem-lim", "LIM", limited, memoryOf, Memory),
		{
			key: "restarts", Title: "RESTART", Text: func(p *Pod) string { return strconv.Itoa(p.RestartCount) },
			Value: func(p *Pod) float64 { return float64(p.RestartCount) },
		},
		{Title: "OWNER", Text: func(p *Pod) string { return p.Owner }},
		{
			Title: "AGE", Text: func(p *Pod) string { return words.Either(age(p) < 0, "", words.Duration(age(p))) },
			Value: func(p *Pod) float64 { return age(p).Seconds() },
		},
		{Title: "NAMESPACE", Text: func(p *Pod) string { return p.Namespace }},
	}
}

// amountColumn shows one resource of a pod. An amount of zero is left blank, unless it was measured.
func amountColumn(
	key, title string, amounts func(*Pod) (r watch.Resources, measured bool), resource func(watch.Resources) int64,
	format func(int64) string,
) Column[*Pod] {
	value := func(p *Pod) float64 {
		r, measured := amounts(p)
		if resource(r) == 0 && !measured {
			return unknown
		}
		return float64(resource(r))
	}
	return Column[*Pod]{key: key, Title: title, Value: value, Text: func(p *Pod) string {
		return words.Either(value(p) < 0, "", format(int64(value(p))))
	}}
}

// Cores writes millicores as Kubernetes does below one core, and else to a tenth of a core.
func Cores(millicores int64) string {
	if millicores < 1000 {
		return fmt.Sprintf("%dm", millicores)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(millicores)/1000), ".0")
}

// Memory writes bytes in the units of Kubernetes, in few cells.
func Memory(bytes int64) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%dMi", bytes>>20)
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(bytes)/(1<<30)), ".0") + "Gi"
}

// PodsJSON is the JSON form of a node's pods.
func PodsJSON(pods []*Pod) any {
	items := []jsonObject{}
	for _, p := range pods {
		o := jsonObject{
			"namespace": p.Namespace, "name": p.Name, "state": p.State, "owner": p.Owner, "restarts": p.RestartCount,
			"requested": resourcesJSON(p.Requested), "limits": resourcesJSON(p.Limited),
		}
		if p.Measured {
			o["used"] = resourcesJSON(p.InUse)
		}
		items = append(items, o)
	}
	return items
}
