// Package foresee tells what applying some manifests would do to DaemonSets.
//
// [NewChange] reduces the manifests to a [Change], to which package apply adds what dry runs on a live cluster show.
// [Predict] then goes the way of each daemon pod on each node: the controller's choice, admission, and the scheduler.
//
// The package reads only a snapshot.
package foresee

import (
	"fmt"
	"slices"

	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A Forecast is what a change would do. Its JSON form is a contract.
type Forecast struct {
	// DaemonSets has those of the manifests, and then any others that the change touches.
	DaemonSets []*DaemonSet `json:"daemonSets"`
	// Problems are those that are of no DaemonSet.
	Problems []Problem `json:"problems"`
	// Unchecked names what the forecast could not take into account. Blind is set if that may well hide a problem.
	Unchecked []string `json:"unchecked"`
	Blind     bool     `json:"blind"`
	// PassedOver counts the manifests' objects of other kinds.
	PassedOver map[string]int `json:"passedOver"`
}

// A DaemonSet is the forecast for one.
type DaemonSet struct {
	Object watch.Ref `json:"object"`
	// Manifest is its file and line. It is empty for one that only a changed Node or Namespace touches.
	Manifest string `json:"manifest,omitzero"`
	New      bool   `json:"new"`
	// NewTemplate is set if its template changes.
	NewTemplate bool      `json:"newTemplate"`
	Problems    []Problem `json:"problems"`
	Nodes       []Node    `json:"nodes"`
}

// A Node is what becomes of one DaemonSet on one node.
type Node struct {
	Name    string  `json:"node"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitzero"`
	// Preempts lists the pods that the scheduler would remove for it.
	Preempts []watch.Ref `json:"preempts,omitzero"`
}

// An Outcome is what becomes of a DaemonSet on a node.
type Outcome string

// The outcomes. Those that are states of a placement have the same names as in the output of "why".
const (
	Conflict  = Outcome(placement.Conflict)
	Refused   = Outcome(placement.Refused)
	Full      = Outcome(placement.Full)
	PortTaken = Outcome(placement.PortTaken)
	// Exposed is for a pod that goes on running, and whose successor could not start.
	Exposed Outcome = "exposed"
	Loses   Outcome = "loses"
	Gains   Outcome = "gains"
	// Restarts is for a pod that a rollout replaces, and Keeps for one that is left alone.
	Restarts Outcome = "restarts"
	Keeps    Outcome = "keeps"

	NodeDown    = Outcome(placement.NodeDown)
	Tainted     = Outcome(placement.Tainted)
	NotSelected = Outcome(placement.NotSelected)
)

// Outcomes lists them all, the worst first.
var Outcomes = []Outcome{
	Conflict, Refused, Full, PortTaken, Exposed, Loses, Gains, Restarts, Keeps, NodeDown, Tainted, NotSelected,
}

// Fails reports whether the controller would want a pod there that cannot run.
func (o Outcome) Fails() bool { return o == Conflict || o == Refused || o == Full || o == PortTaken }

// Runs reports whether the node would have a pod.
func (o Outcome) Runs() bool { return o == Gains || o == Restarts || o == Keeps || o == Exposed }

// A Problem is a reason not to apply the change as it is. Its Kind is an Outcome, or one of those below.
type Problem struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// The other kinds of problem.
const (
	Invalid   = "invalid"
	Typo      = "typo"
	OverQuota = "quota"
	Preempts  = "preempts"
	Stalls    = "stalls"
	Evicts    = "evicts"
	Unpauses  = "unpauses"
)

func (d *DaemonSet) addProblem(kind, format string, args ...any) {
	d.Problems = append(d.Problems, Problem{Kind: kind, Text: fmt.Sprintf(format, args...)})
}

// Count counts the nodes with an outcome that passes the test.
func (d *DaemonSet) Count(test func(Outcome) bool) int {
	count := 0
	for _, n := range d.Nodes {
		if test(n.Outcome) {
			count++
		}
	}
	return count
}

// Has returns the test for one outcome.
func Has(outcome Outcome) func(Outcome) bool { return func(o Outcome) bool { return o == outcome } }

// Summary says in a clause where it would run.
func (d *DaemonSet) Summary() string {
	if len(d.Problems) > 0 && d.Problems[0].Kind == Invalid {
		return "would be refused"
	}
	text := fmt.Sprintf("would run on %d of %s", d.Count(Outcome.Runs), words.Count(len(d.Nodes), "node"))
	for _, change := range []Outcome{Gains, Loses, Restarts} {
		if count := d.Count(Has(change)); count > 0 && !d.New {
			text += fmt.Sprintf("; %s %d", change, count)
		}
	}
	return text
}

// A Group is the nodes that have one outcome for one reason.
type Group struct {
	Outcome Outcome
	Reason  string
	Nodes   []string
}

// Groups sorts the nodes into groups, the worst first.
func (d *DaemonSet) Groups() []Group {
	var groups []Group
	index := map[[2]string]int{}
	for _, n := range d.Nodes {
		key := [2]string{string(n.Outcome), n.Reason}
		if _, known := index[key]; !known {
			index[key] = len(groups)
			groups = append(groups, Group{Outcome: n.Outcome, Reason: n.Reason})
		}
		groups[index[key]].Nodes = append(groups[index[key]].Nodes, n.Name)
	}
	slices.SortStableFunc(groups, func(a, b Group) int {
		return slices.Index(Outcomes, a.Outcome) - slices.Index(Outcomes, b.Outcome)
	})
	return groups
}

// ProblemCount counts all the problems.
func (f *Forecast) ProblemCount() int {
	count := len(f.Problems)
	for _, d := range f.DaemonSets {
		count += len(d.Problems)
	}
	return count
}

// Verdict is the forecast in a clause.
func (f *Forecast) Verdict() string {
	switch count := f.ProblemCount(); {
	case count > 0:
		return "do not apply it yet: " + words.Count(count, "problem")
	case f.Blind:
		return "no problem in what could be checked, which is too little to tell"
	case len(f.DaemonSets) == 0:
		return "it changes no DaemonSet"
	}
	return "no problem foreseen"
}
