package drain

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/watch"
)

func TestSomeoneElsesDrainIsFollowedAndAMereCordonIsNot(t *testing.T) {
	c := newCluster()
	expect := func(want string) {
		t.Helper()
		var got string
		for _, p := range Observe(c.snapshot()) {
			got += fmt.Sprintf("%s by %s: %s; %s", p.Node, p.By, p.CountText(), p.WaitsFor())
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	leave := func(p *watch.Pod) {
		c.history.Apply(watch.Observation{At: c.snapshot().Now, Op: watch.Deleted, Pod: p})
	}
	rolled := c.pod("web", "n1")
	web := c.pod("web", "n1")
	db := c.pod("db", "n1")
	c.budget("db", 1, 1, 1)
	c.node("n1", func(n *watch.Node) {
		n.Unschedulable = true
		n.Cordoner = "kubectl"
	})
	expect("")
	leave(rolled) // a rollout takes one pod off a cordoned node, and leaves the others
	expect("")
	leave(web)
	expect("n1 by kubectl: 2 of 3 pods gone; held by budget db0")
	leave(db)
	c.pod("db", "n2", func(p *corev1.Pod) { p.Status.Conditions = nil })
	expect("n1 by kubectl: 3 of 3 pods gone; waits for new pods")
	c.node("n1", func(*watch.Node) {})
	expect("")
}
