package facts

import (
	"maps"
	"slices"

	"kubevitals/watch"
)

// CommonestFailure returns the status whose count rose most between the first and the last counts of one run of the
// kubelet.
func CommonestFailure(readings []*watch.Calls) (status string, count int) {
	counted := slices.DeleteFunc(slices.Clone(readings), func(c *watch.Calls) bool { return c.Unchecked })
	if len(counted) < 2 {
		return "", 0
	}
	first, last := counted[0], counted[len(counted)-1]
	for _, s := range slices.Sorted(maps.Keys(last.Failed)) {
		if rise := last.Failed[s] - first.Failed[s]; rise > count {
			status, count = s, rise
		}
	}
	return status, count
}

// CallsWhileSilent returns the readings of a silent node's metrics, if its kubelet answers.
func CallsWhileSilent(v *View, n *watch.NodeRecord) []*watch.Calls {
	if p := v.Verdict(n); p == nil || p.Outcome != watch.Answered || !IsDown(v, n) || DowntimeExpected(v, n) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Calls), func(c *watch.Calls) bool {
		return c.Err != "" || !n.Guessed && c.At.Before(n.LastBeat)
	})
}

// KubeletOfOtherName is the node name that the kubelet at a silent node's address goes by, if it is not this one's.
func KubeletOfOtherName(v *View, n *watch.NodeRecord) *watch.Calls {
	for _, c := range slices.Backward(CallsWhileSilent(v, n)) {
		if c.Name == n.Name {
			break
		} else if c.Name != "" {
			return c
		}
	}
	return nil
}

// CallsFail reports whether a silent node's own kubelet runs, and its metrics show that its requests fail.
func CallsFail(v *View, n *watch.NodeRecord) bool {
	readings := CallsWhileSilent(v, n)
	if len(readings) == 0 || KubeletOfOtherName(v, n) != nil {
		return false
	}
	_, failures := CommonestFailure(readings)
	return failures > 0 || readings[len(readings)-1].Unchecked
}
