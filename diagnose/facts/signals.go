package facts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

// This file finds what a node and its pods complained of, whether or not any rule understands it.

type signalsByNode map[string][]*watch.Signal

// SignalsNear lists the warnings about the node's pods and the errors in its log that came in
// the minutes around the onset of its trouble, those that tell most first.
func SignalsNear(v *View, n *watch.NodeRecord, onset time.Time) []*watch.Signal {
	all := slices.Clone(Once(v, func(v *View) signalsByNode {
		index := signalsByNode{}
		for _, s := range v.Signals {
			index[s.Node] = append(index[s.Node], s)
		}
		return index
	})[n.Name])
	for _, t := range LogTroubles(n.Log) {
		if !t.StartUp && (t.Row == nil || t.Row.Part != catalog.Workload) {
			all = append(all, t.Signal)
		}
	}
	all = slices.DeleteFunc(all, func(s *watch.Signal) bool {
		return onset.Sub(s.Last) > JoinPatience || SignalStart(s).Sub(onset) > JoinPatience
	})
	RankSignals(v, n, all, onset.Add(-JoinPatience))
	return all
}

// SignalStart is the start of a signal's latest run.
func SignalStart(s *watch.Signal) time.Time {
	if s.Run != nil {
		return s.Run.Since
	}
	return s.First
}

// RankSignals puts first the errors that healthy nodes lack, then those that began after the quiet time, then the earliest.
func RankSignals(v *View, n *watch.NodeRecord, all []*watch.Signal, quiet time.Time) {
	common := Once(v, commonErrors)
	dull := func(s *watch.Signal) int {
		elsewhere := slices.ContainsFunc(common[signalTemplate(s)], func(node string) bool { return node != n.Name })
		return 2*words.Bit(elsewhere) + words.Bit(SignalStart(s).Before(quiet))
	}
	slices.SortStableFunc(all, func(a, b *watch.Signal) int { return cmp.Or(dull(a)-dull(b), SignalStart(a).Compare(SignalStart(b))) })
}

// nodesByError lists up to two nodes for each template.
type nodesByError map[string][]string

// commonErrors gathers those of the Ready nodes whose logs we have. Of logs alone, any other node's count.
func commonErrors(v *View) nodesByError {
	common := nodesByError{}
	for _, n := range v.Nodes {
		if n.Log == nil || n.Node != nil && (n.Readiness() != watch.Ready || v.Late(n)) {
			continue
		}
		for _, s := range n.Log.Signals {
			if key := signalTemplate(s); len(common[key]) < 2 {
				common[key] = append(common[key], n.Name)
			}
		}
	}
	return common
}

func signalTemplate(s *watch.Signal) string { return strings.ReplaceAll(s.Template, s.Node, "#") }

// QuoteSignal gives a signal in its own words.
func QuoteSignal(s *watch.Signal) string {
	text := fmt.Sprintf("%s: %s: %s", s.Object, s.Reason, words.Gist(s.Example))
	if s.Count > 1 {
		text += fmt.Sprintf(" (%d times)", s.Count)
	}
	return text
}
