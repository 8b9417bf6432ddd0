package prom

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"kubevitals/watch"
)

// addPods adds the pods that the node had, with their kills for memory, from the series of kube-state-metrics.
func (s *Server) addPods(ctx context.Context, r *watch.Recollection) error {
	if !s.HasObjects {
		return nil
	}
	onNode := fmt.Sprintf("node=~%q", oneOf(r.Node))
	// Each series gives the first step at which it was there.
	firstSeen := func(query string) string {
		return fmt.Sprintf("min_over_time((%s * 0 + time())[%s:%s])", query, duration(r.Length()), duration(s.interval))
	}
	info := "max by (namespace, pod, created_by_kind, created_by_name) (kube_pod_info{" + onNode + "})"
	limits := `max by (namespace, pod, container) (kube_pod_container_resource_limits{resource="memory",` + onNode + "})"
	ofContainer := func(query string) string { return "max by (namespace, pod, container) (" + query + ")" }
	ended := ofContainer(`kube_pod_container_status_terminated_reason{reason="OOMKilled"} == 1`)
	// The last exit stays for as long as the container then runs, so it is new only beside a restart.
	lastEnded := ofContainer(`kube_pod_container_status_last_terminated_reason{reason="OOMKilled"} == 1`)
	calm := ofContainer("changes(kube_pod_container_status_restarts_total{}["+duration(3*s.interval)+"])") + " == 0"
	killed := fmt.Sprintf("(%s or (%s unless %s)) and on (namespace, pod) %s", ended, lastEnded, calm, info)
	var parts []string
	for kind, query := range map[string]string{"pod": info, "limit": limits, "kill": "(" + killed + ")"} {
		parts = append(parts, fmt.Sprintf(`label_replace(%s, "kind", %q, "", "")`, firstSeen(query), kind))
	}
	values, err := s.instant(ctx, strings.Join(parts, " or "), r.To)
	r.Pods = podsOf(r, values)
	return err
}

// templateHash finds the hash in the name that a Deployment gives its ReplicaSet.
var templateHash = regexp.MustCompile(`-([0-9bcdfghjklmnpqrstvwxz]{5,10})$`)

// podsOf makes pods of the answer. What was there from the span's first step on began at some earlier time.
func podsOf(r *watch.Recollection, values model.Vector) []*watch.Pod {
	type container struct{ namespace, pod, name model.LabelValue }
	containerOf := func(m model.Metric) container { return container{m["namespace"], m["pod"], m["container"]} }
	began := func(value *model.Sample) (at time.Time, within bool) {
		at = time.Unix(int64(value.Value), 0).UTC()
		// It took half an interval on average until the next scrape, and as long again until the next step.
		return at.Add(-r.Resolution), at.Sub(r.From) > r.Resolution
	}
	pods := map[string]*watch.Pod{}
	limited := map[container]bool{}
	for _, value := range values {
		switch m := value.Metric; m["kind"] {
		case "limit":
			limited[containerOf(m)] = true
		case "pod":
			p := &watch.Pod{
				Namespace: string(m["namespace"]), Name: string(m["pod"]), Node: r.Node, Bound: true,
				Created: r.From.Add(-time.Hour),
			}
			p.UID = p.Ref().String()
			if kind := m["created_by_kind"]; kind != "<none>" {
				p.OwnerKind = string(kind)
				p.OwnerName = string(m["created_by_name"])
			}
			if hash := templateHash.FindStringSubmatch(p.OwnerName); hash != nil && p.OwnerKind == "ReplicaSet" {
				p.Labels = watch.Verbatim("pod-template-hash=" + hash[1])
			}
			if at, within := began(value); within {
				p.Created = at
			}
			pods[p.UID] = p
		}
	}
	for _, value := range values {
		p := pods[string(value.Metric["namespace"]+"/"+value.Metric["pod"])]
		at, within := began(value)
		switch kind := value.Metric["kind"]; {
		case p == nil:
		case kind == "limit":
			p.MemoryLimited = true
		case kind == "kill" && within:
			p.Details = &watch.PodDetail{Containers: []watch.Container{{
				Name: string(value.Metric["container"]), Exit: "OOMKilled", ExitedAt: at,
				// A server that keeps no limits at all does not show that this container had none.
				NoMemoryLimit: len(limited) > 0 && !limited[containerOf(value.Metric)],
			}}}
		}
	}
	var sorted []*watch.Pod
	for _, p := range pods {
		sorted = append(sorted, p)
	}
	slices.SortFunc(sorted, func(a, b *watch.Pod) int { return cmp.Compare(a.UID, b.UID) })
	return sorted
}
