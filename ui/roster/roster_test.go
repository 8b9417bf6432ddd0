package roster

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/watch"
)

func sampleNodes() []*Node {
	s := &watch.Snapshot{}
	for _, n := range []struct{ name, zone, version, role string }{
		{"cp-1", "eu-west-1a", "v1.33.5", "control-plane"}, {"web-10", "eu-west-1a", "v1.3.0", "worker"},
		{"web-9", "eu-west-1b", "v1.33.1-eks-1", "worker"},
	} {
		s.Nodes = append(s.Nodes, &watch.NodeRecord{Name: n.name, Node: &watch.Node{
			Kubelet: n.version, Unschedulable: n.name == "web-9",
			Labels: map[string]string{"topology.kubernetes.io/zone": n.zone, "node-role.kubernetes.io/" + n.role: ""},
		}})
	}
	return Nodes(s, time.Hour, nil, nil, nil)
}

func labels(nodes []*Node) string {
	var all []string
	for _, n := range nodes {
		all = append(all, n.Label)
	}
	return strings.Join(all, " ")
}

func TestEveryWordOfASearchMustMatch(t *testing.T) {
	for pattern, want := range map[string]string{
		"": "cp-1 web-10 web-9", "cordoned": "web-9", "v1.33": "cp-1 web-9", "v1.3": "web-10", "control-plane": "cp-1",
		"zone=eu-west-1a": "cp-1 web-10", "zone!=eu-west-1a": "web-9", "eu-west-1a worker": "web-10",
		"topology.kubernetes.io/zone=eu-west-1b": "web-9", "wb9": "web-9", "web-1": "web-10", "late": "", "v1.34": "",
	} {
		if got := labels(SearchNodes(pattern, sampleNodes())); got != want {
			t.Errorf("/%s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestASearchFindsKindsOfMachineAndPods(t *testing.T) {
	nodes := sampleNodes()
	nodes[0].Node.Labels["type"] = "user"
	nodes[1].Node.Labels["node.kubernetes.io/instance-type"] = "m6i.xlarge"
	nodes[1].Node.Labels["karpenter.sh/capacity-type"] = "spot"
	nodes[2].Pods = []*watch.Pod{{Namespace: "shop", Name: "ledger-0"}}
	for pattern, want := range map[string]string{
		"spot": "web-10", "m6i": "web-10", "type=m6i.xlarge": "web-10", "type=m6i.large": "", "type=user": "cp-1",
		"pod=ledger": "web-9", "pod=shop/ledger-0": "web-9", "pod!=ledger": "cp-1 web-10",
	} {
		if got := labels(SearchNodes(pattern, nodes)); got != want {
			t.Errorf("/%s: got %q, want %q", pattern, got, want)
		}
	}
}

func TestNumbersSortAsNumbers(t *testing.T) {
	for key, want := range map[string]string{"name": "cp-1 web-9 web-10", "version": "web-10 web-9 cp-1"} {
		nodes := sampleNodes()
		by, _ := NodeColumns(&watch.Snapshot{}, time.Hour).ByKey(key)
		by.Sort(nodes, false)
		if labels(nodes) != want {
			t.Errorf("by %s: got %s", key, labels(nodes))
		}
	}
	if got := NaturalOrder([]string{"n10", "n2", "n1"}); !slices.Equal(got, []int{2, 1, 0}) {
		t.Errorf("got %v", got)
	}
}

func TestReusedRowsEqualFreshRows(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 1))
		h := watch.NewHistory()
		now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		var last []*Node
		for range 200 {
			now = now.Add(time.Second)
			name := fmt.Sprint("n", r.IntN(4))
			o := watch.Observation{At: now, Op: []watch.Op{watch.Changed, watch.Changed, watch.Deleted}[r.IntN(3)]}
			switch r.IntN(3) {
			case 0:
				o.Lease = &watch.Lease{Node: name, Renewed: now}
			case 1:
				o.Pod = &watch.Pod{UID: fmt.Sprint(r.IntN(6)), Node: name, Bound: true, Requests: watch.Resources{CPU: r.Int64N(9)}}
			default:
				o.Node = &watch.Node{
					Name: name, Unschedulable: r.IntN(2) == 0, Labels: map[string]string{"pool": fmt.Sprint(r.IntN(2))},
					Conditions: []watch.Condition{{Type: "Ready", Status: []string{"True", "Unknown"}[r.IntN(2)]}},
				}
			}
			h.Apply(o)
			s := h.Snapshot(now)
			last = Nodes(s, time.Minute, nil, nil, last)
			if !reflect.DeepEqual(last, Nodes(s, time.Minute, nil, nil, nil)) {
				t.Fatalf("seed %d: they differ after %+v", seed, o)
			}
		}
	}
}

func TestAWordOfAZoneOrAPoolFindsJustThat(t *testing.T) {
	nodes := []*Node{
		{Label: "ip-10-0-1-5.eu-west-1.compute.internal", Zone: "eu-west-1a", Pool: "prod-general"},
		{Label: "i-01a2b", Zone: "eu-west-1b", Pool: "prod-gpu-20261012"},
		{Label: "ip-10-0-3-7.eu-west-1.compute.internal", Zone: "eu-west-1c", Pool: "prod-general"},
	}
	for _, n := range nodes {
		n.NodeRecord = &watch.NodeRecord{}
	}
	for pattern, want := range map[string][]*Node{
		"1a": nodes[:1], "1b": nodes[1:2], "west-1C": nodes[2:], "gpu": nodes[1:2],
		"gp": nodes[1:2], "1d": nil, "a2": nodes[1:2],
	} {
		if got := SearchNodes(pattern, nodes); labels(got) != labels(want) || IsGuess(pattern, watch.KindNode, nodes, nil) {
			t.Errorf("/%s: got %q, want %q", pattern, labels(got), labels(want))
		}
	}
	if !IsGuess("west1c", watch.KindNode, nodes, nil) {
		t.Error("a fuzzy match is taken for an exact one")
	}
}

func TestExcludingWhatNoNodeHasIsTakenForATypo(t *testing.T) {
	nodes := []*Node{{Label: "a", Pool: "general"}, {Label: "b", Pool: "gpu"}}
	for _, n := range nodes {
		n.NodeRecord = &watch.NodeRecord{}
	}
	for pattern, typo := range map[string]bool{
		"pool!=genral": true, "evn!=prod": true, "state!=cordonned": true,
		"pool!=general": false, "state!=cordoned": false, "pool==gpu,pool!=general": false,
	} {
		if IsGuess(pattern, watch.KindNode, nodes, nil) != typo || len(SearchNodes(pattern, nodes)) == 0 {
			t.Errorf("/%s: want typo %v, and found %q", pattern, typo, labels(SearchNodes(pattern, nodes)))
		}
	}
}
