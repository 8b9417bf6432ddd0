package source

import (
	"testing"
)

func TestOnlyAPoolThatHoldsBackAnUpdateIsKept(t *testing.T) {
	var o poolObject
	o.Status.Machines = 5
	o.Status.Updated = 3
	if got := kept(Pools, &o); got != nil {
		t.Errorf("one that is updating gives %v", got)
	}
	o.Spec.Paused = true
	if got := kept(Pools, &o); len(got) != 1 || got[0].Value.HeldMachines != 2 {
		t.Errorf("a paused one gives %v", got)
	}
}
