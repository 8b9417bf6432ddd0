package prom

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	promapi "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
)

// This file makes sure that a server has this cluster's series, and finds the labels that tell them from those of other
// clusters. Names and addresses repeat between clusters, so it goes by the IDs of the nodes' machines.

const (
	// sampledNodes is how many nodes the server is asked about.
	sampledNodes = 5
	// identifySpan is how far back their series are looked for. The server may have been on a node that has died.
	identifySpan = time.Hour
	// identifyLimit is how long a server has to tell, so that one which cannot be reached does not hide the next.
	identifyLimit = 10 * time.Second
	// usualInterval is assumed where the samples do not show the time between two scrapes.
	usualInterval = 30 * time.Second
)

// notOfClusters lists the labels of kube_node_info that describe the node, or the scrape.
var notOfClusters = []string{
	"node", "kernel_version", "os_image", "container_runtime_version", "kubelet_version", "kubeproxy_version",
	"provider_id", "pod_cidr", "system_uuid", "internal_ip", "job", "instance", "pod", "namespace", "service",
	"container", "endpoint", "prometheus_replica", "replica",
}

// identify returns the server at the route's end, if it knows the snapshot's nodes. labels, if any, select them.
func identify(ctx context.Context, name string, r route, labels map[string]string, s *watch.Snapshot) (*Server, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, identifyLimit, transport.Silence(identifyLimit))
	defer cancel()
	server := &Server{
		Name: name, api: promapi.NewAPI(r), scope: matchers(labels), interval: usualInterval,
		turns: make(chan struct{}, queriesAtOnce),
	}
	nodes := sampleOf(s)
	err := server.findObjects(ctx, s, nodes, len(labels) == 0)
	if err == nil {
		err = server.findMachines(ctx, s, nodes)
	}
	if err == nil && !server.HasObjects && !server.HasMachines {
		err = errors.New("it has no series of this cluster's nodes")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return server, nil
}

// sampleOf picks a few nodes from all over the cluster, old ones if it can.
func sampleOf(s *watch.Snapshot) []*watch.Node {
	var old, all []*watch.Node
	for n := range s.Registered() {
		all = append(all, n.Node)
		if s.Now.Sub(n.Node.Created) > 5*time.Minute {
			old = append(old, n.Node)
		}
	}
	if len(old) > 0 {
		all = old
	}
	var sample []*watch.Node
	for i := range min(sampledNodes, len(all)) {
		sample = append(sample, all[i*len(all)/min(sampledNodes, len(all))])
	}
	return sample
}

// findObjects looks for the nodes among the series of kube-state-metrics. If mayBeShared is set, it also finds the
// scope.
func (s *Server) findObjects(ctx context.Context, now *watch.Snapshot, nodes []*watch.Node, mayBeShared bool) error {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	selector := fmt.Sprintf(`kube_node_info{node=~%q}`, oneOf(names...))
	series, err := s.raw(ctx, selector, watch.Span{From: now.Now.Add(-identifySpan), To: now.Now})
	if err != nil {
		return err
	}
	var ours []model.Metric
	for _, info := range series {
		if n := now.Node(string(info.Metric["node"])); n.IsRegistered() && isSameMachine(info.Metric, n.Node.Identity) {
			ours = append(ours, info.Metric)
			s.noteInterval(info.Values)
		}
	}
	if len(ours) == 0 && len(series) > 0 {
		return errors.New("its nodes have the names of this cluster's, and are other machines")
	}
	s.HasObjects = len(ours) > 0
	if !s.HasObjects || !mayBeShared {
		return nil
	}
	return s.findScope(ctx, now, ours)
}

// isSameMachine reports whether a series of kube_node_info has the machine's ID, by the best one that both have.
func isSameMachine(info model.Metric, machine watch.Identity) bool {
	for _, id := range []struct{ scraped, own string }{
		{string(info["system_uuid"]), machine.SystemUUID},
		{string(info["provider_id"]), machine.ProviderID},
		{string(info["internal_ip"]), machine.Address},
	} {
		if id.scraped != "" && id.own != "" {
			return strings.EqualFold(id.scraped, id.own)
		}
	}
	return true
}

// noteInterval takes the time between two scrapes from the last samples of a series.
func (s *Server) noteInterval(samples []model.SamplePair) {
	var pauses []time.Duration
	for i := max(1, len(samples)-10); i < len(samples); i++ {
		pauses = append(pauses, samples[i].Timestamp.Sub(samples[i-1].Timestamp))
	}
	if len(pauses) > 0 {
		slices.Sort(pauses)
		s.interval = max(time.Second, pauses[len(pauses)/2].Round(time.Second))
	}
}

// findScope looks for the nodes of other clusters, and for the labels that tell ours from them.
func (s *Server) findScope(ctx context.Context, now *watch.Snapshot, ours []model.Metric) error {
	// Each row is one sender of the series, with the number of its nodes.
	query := fmt.Sprintf("count without (%s) (last_over_time(kube_node_info{}[%s]))",
		strings.Join(notOfClusters, ","), duration(identifySpan))
	senders, err := s.instant(ctx, query, now.Now)
	if err != nil {
		return err
	}
	shared := labelsInCommon(ours)
	var others []model.Metric
	for _, sender := range senders {
		if !slices.ContainsFunc(ours, func(info model.Metric) bool { return hasLabels(info, sender.Metric) }) {
			others = append(others, sender.Metric)
		}
	}
	if len(others) > 0 {
		s.scope = matchers(distinguishing(shared, others))
	}
	return s.checkOneCluster(ctx, now)
}

// checkOneCluster fails if the scope still holds far more nodes than this cluster has, or two machines under one name.
func (s *Server) checkOneCluster(ctx context.Context, now *watch.Snapshot) error {
	const spare = 2 // Nodes may have left in the last minutes.
	count, err := s.instant(ctx, `count(count by (node, system_uuid, provider_id) (kube_node_info{}))`, now.Now)
	if err == nil && len(count) > 0 && int(count[0].Value) > now.NodeCount()*5/4+spare {
		return errors.New("it has other clusters' series too, and no label tells which are this one's; " +
			"give its labels in the settings")
	}
	return err
}

// labelsInCommon returns the labels that all the series have, and that may be a cluster's.
func labelsInCommon(series []model.Metric) map[string]string {
	common := map[string]string{}
	for name, value := range series[0] {
		differs := slices.ContainsFunc(series, func(m model.Metric) bool { return m[name] != value })
		isUsable := name != model.MetricNameLabel && model.LegacyValidation.IsValidLabelName(string(name))
		if isUsable && !differs && !slices.Contains(notOfClusters, string(name)) {
			common[string(name)] = string(value)
		}
	}
	return common
}

// hasLabels reports whether a series has exactly a sender's labels, apart from those that are of no cluster.
func hasLabels(series, sender model.Metric) bool {
	return maps.Equal(labelsInCommon([]model.Metric{series}), labelsInCommon([]model.Metric{sender}))
}

// distinguishing returns one of our labels that none of the others has, or nothing. One whose name says "cluster" comes
// first, since a label that only kube-state-metrics has, such as its version, would hide the other series.
func distinguishing(ours map[string]string, others []model.Metric) map[string]string {
	names := slices.Sorted(maps.Keys(ours))
	slices.SortStableFunc(names, func(a, b string) int {
		return strings.Count(strings.ToLower(b), "cluster") - strings.Count(strings.ToLower(a), "cluster")
	})
	for _, name := range names {
		hasItToo := func(m model.Metric) bool { return string(m[model.LabelName(name)]) == ours[name] }
		if !slices.ContainsFunc(others, hasItToo) && !describesExporter(name) {
			return map[string]string{name: ours[name]}
		}
	}
	return nil
}

// describesExporter reports whether the label is one that Helm's chart copies from the exporter's own pod.
func describesExporter(name string) bool {
	return strings.HasPrefix(name, "app_kubernetes_io_") || name == "helm_sh_chart" || name == "pod_template_hash"
}

// matchers writes labels as they begin a selector.
func matchers(labels map[string]string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		fmt.Fprintf(&text, "%s=%s,", name, strconv.Quote(labels[name]))
	}
	return text.String()
}

// findMachines looks for the nodes among the series of node-exporter.
func (s *Server) findMachines(ctx context.Context, now *watch.Snapshot, nodes []*watch.Node) error {
	var hosts []string
	for _, n := range nodes {
		hosts = append(hosts, n.Name, n.Identity.Address)
	}
	selector := fmt.Sprintf("node_boot_time_seconds{%s}", instanceOf(hosts...))
	series, err := s.raw(ctx, selector, watch.Span{From: now.Now.Add(-identifySpan), To: now.Now})
	if err != nil {
		return err
	}
	s.HasMachines = len(series) > 0
	booted := map[model.LabelValue]model.SampleValue{}
	for _, boots := range series {
		s.noteInterval(boots.Values)
		last := boots.Values[len(boots.Values)-1]
		if now.Now.Sub(timeOf(last.Timestamp)) > 2*s.interval {
			continue
		}
		const drift = 60 // seconds
		instance := boots.Metric["instance"]
		if other, seen := booted[instance]; seen && (other-last.Value > drift || last.Value-other > drift) {
			return errors.New("it has two machines for " + string(instance) + "; give this cluster's labels in the settings")
		}
		booted[instance] = last.Value
	}
	return nil
}

// instanceOf matches the scrapes of machines. Their instance is a node's name or its address, with or without a port.
func instanceOf(hosts ...string) string {
	return "instance=~" + strconv.Quote(`\[?`+oneOf(hosts...)+`\]?(:[0-9]+)?`)
}
