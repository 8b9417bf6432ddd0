package facts_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

func TestOnlyPodsOfARecentRolloutAreChanges(t *testing.T) {
	now := time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC)
	joined := now.Add(-16 * time.Minute)
	lately := now.Add(-time.Minute)
	n := &watch.NodeRecord{Name: "n1", Node: &watch.Node{Name: "n1", Created: joined}, NewestDaemonCreated: now}
	s := &watch.Snapshot{Now: now, Nodes: []*watch.NodeRecord{n}}
	s.Fixes = []watch.Fix{
		{At: lately, Title: "Delete the pod ns/web", Objects: []watch.Ref{watch.NodeRef("n2")}},
		{At: now, Title: "Cordon n1", Objects: []watch.Ref{watch.NodeRef("n1")}},
	}
	for _, c := range []struct { // by name, as in any snapshot
		name, ownerKind  string
		generation       int64
		written, created time.Time
	}{
		{"came-with-the-node", watch.KindDaemonSet, 2, lately, joined.Add(facts.JoinPatience)},
		{"itself", watch.KindDaemonSet, 2, lately, lately},
		{"long-ago", watch.KindDaemonSet, 2, now.Add(-7 * time.Hour), lately},
		{"namesake", "ReplicaSet", 2, lately, lately},
		{"never-placed", watch.KindDaemonSet, 2, lately, lately},
		{"not-until-afterwards", watch.KindDaemonSet, 2, lately, now.Add(20 * time.Second)},
		{"outdated", watch.KindDaemonSet, 1, lately, lately},
		{"rolled", watch.KindDaemonSet, 2, lately, lately},
		{"rolled-too", watch.KindDaemonSet, 2, lately, lately},
	} {
		s.DaemonSets = append(s.DaemonSets, &watch.DaemonSetRecord{
			DaemonSet: &watch.DaemonSet{Namespace: "ns", Name: c.name, Generation: 2, Written: c.written},
		})
		n.Pods = append(n.Pods, &watch.Pod{
			Namespace: "ns", Name: c.name + "-x", OwnerKind: c.ownerKind, OwnerName: c.name,
			Generation: c.generation, Created: c.created, Bound: c.name != "never-placed",
		})
	}
	slices.Reverse(n.Pods) // the order in which they arrived must not show

	f := &finding.Finding{
		Object: watch.Ref{Kind: watch.KindDaemonSet, Namespace: "ns", Name: "itself"}, Nodes: []string{"n1"}, Since: now,
	}
	var got []string
	for _, c := range facts.ChangesBefore(&facts.View{Snapshot: s}, f) {
		got = append(got, c.What)
	}
	want := []string{
		"DaemonSet ns/itself got a new template",
		"n1 got the new pod of DaemonSet ns/rolled",
		"n1 got the new pod of DaemonSet ns/rolled-too",
		"Cordon n1",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestATaintIsAChangeUnlessTheNodeControllerSetIt(t *testing.T) {
	now := time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC)
	n := &watch.NodeRecord{Name: "n1", Node: &watch.Node{Name: "n1"}}
	for _, key := range []string{"node.kubernetes.io/unreachable", "node.kubernetes.io/out-of-service"} {
		n.Changes = append(n.Changes, watch.NodeChange{At: now, Kind: watch.Tainted, Subject: key})
	}
	v := &facts.View{Snapshot: &watch.Snapshot{Now: now, Nodes: []*watch.NodeRecord{n}}}
	got := facts.ChangesBefore(v, &finding.Finding{Object: watch.NodeRef("n1"), Nodes: []string{"n1"}, Since: now})
	if len(got) != 1 || !strings.Contains(got[0].What, "out-of-service") {
		t.Errorf("got %v", got)
	}
}
