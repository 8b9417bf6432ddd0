package facts

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"kubevitals/watch"
)

// SigningRequests lists a node's pending signing requests, oldest first.
func SigningRequests(v *View, node string) []*watch.CSR {
	// A kubelet that still waits asks again every 15 minutes; abandoned requests stay for a day.
	requests := Once(v, indexRequests)[node]
	if len(requests) == 0 || v.Age(requests[len(requests)-1].Created) > 35*time.Minute {
		return nil
	}
	return requests
}

type pendingRequests map[string][]*watch.CSR

func indexRequests(v *View) pendingRequests {
	pending := pendingRequests{}
	for _, r := range slices.SortedFunc(maps.Values(v.CSRs), func(a, b *watch.CSR) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name))
	}) {
		if r.Pending {
			pending[r.Node] = append(pending[r.Node], r)
		} else { // an answer makes the earlier requests moot
			pending[r.Node] = slices.DeleteFunc(pending[r.Node], func(old *watch.CSR) bool { return old.Serving == r.Serving })
		}
	}
	return pending
}
