package apply

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// An Entry is the undo log's record of one fix or undo. Its JSON form is part of the undo log's format.
type Entry struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	At      time.Time `json:"at"`
	User    string    `json:"user"`
	Cluster struct {
		ID      string `json:"id"`
		Context string `json:"context"`
	} `json:"cluster"`
	Fix      string   `json:"remedy"`
	Title    string   `json:"title"`
	Commands []string `json:"commands"`
	// Undoes is the ID of the entry that this one reverses.
	Undoes string `json:"undoes,omitzero"`
	// Restores lists the UIDs of deleted Nodes whose labels it puts back.
	Restores []string `json:"restores,omitzero"`
	Steps    []*step  `json:"steps"`

	// outcome says how the change ended. It is empty while the change runs, or if it was cut off.
	outcome string
	undone  bool
}

// A state is what became of a step.
type state string

// A step with no state was never sent. One left as sent is uncertain.
const (
	stateSent     state = "sent"
	stateDone     state = "done"
	stateNotDone  state = "not-done"
	stateNeedless state = "needless"
)

func (e *Entry) anyStep(test func(*step) bool) bool { return slices.ContainsFunc(e.Steps, test) }

// uncertain reports whether a write was sent and its fate is not known.
func (e *Entry) uncertain() bool {
	return e.anyStep(func(s *step) bool { return s.state == stateSent })
}

// Undoable reports whether an undo would have something to reverse.
func (e *Entry) Undoable() bool {
	return !e.undone && e.anyStep(func(s *step) bool {
		return s.written() && s.reversible() && !e.isTakenBack(s)
	})
}

func (e *Entry) doneSteps() []*step {
	return facts.Filter(e.Steps, func(s *step) bool { return s.state == stateDone })
}

// changed reports whether anything was, or may have been, written.
func (e *Entry) changed() bool { return e.anyStep((*step).written) }

// complete reports whether no step is left to do.
func (e *Entry) complete() bool {
	return !e.anyStep(func(s *step) bool { return !s.finished() })
}

// stands reports whether the entry is a fix, not an undo, that has changed something and has not been undone.
func (e *Entry) stands() bool { return e.changed() && !e.undone && e.Undoes == "" }

// Status says what became of the entry.
func (e *Entry) Status() string {
	done := len(e.doneSteps())
	switch {
	case e.undone:
		return "Undone"
	case e.uncertain():
		return fmt.Sprintf("Uncertain: %d of %d steps done, and no answer to the next; undo checks what happened", done,
			len(e.Steps))
	case e.outcome == "":
		return fmt.Sprintf("Unfinished: %d of %d steps done; it is still running, or was cut off before it was verified",
			done, len(e.Steps))
	}
	return e.outcome
}

// Diff is the change, before and after.
func (e *Entry) Diff() (lines []string) {
	for _, s := range e.Steps {
		lines = append(lines, s.diff()...)
	}
	return lines
}

// Objects names all that it changed, or may have.
func (e *Entry) Objects() (objects []watch.Ref) {
	for _, s := range e.Steps {
		if s.written() && !slices.Contains(objects, s.Object) {
			objects = append(objects, s.Object)
		}
	}
	return objects
}

// StepResults says what became of each step.
func (e *Entry) StepResults() (lines []string) {
	fates := map[state]string{
		"": "not begun", stateSent: "uncertain", stateDone: "done", stateNotDone: "not done", stateNeedless: "already gone",
	}
	for _, s := range e.Steps {
		lines = append(lines, fmt.Sprintf("%s: %s", s, fates[s.state]))
	}
	return lines
}

// describeStoppedDrain says in what state a drain that stopped has left its nodes.
func (e *Entry) describeStoppedDrain(nodes []string) string {
	var states []string
	nodesByState := map[string][]string{}
	for _, node := range nodes {
		state := e.drainState(node)
		states = appendOnce(states, state)
		nodesByState[state] = append(nodesByState[state], node)
	}
	var sentences []string
	for _, state := range states {
		sentences = append(sentences, state+": "+strings.Join(nodesByState[state], ", "))
	}
	return strings.Join(sentences, ". ")
}

// drainState says how far the drain got on one node. The step on the Node itself is its cordon.
func (e *Entry) drainState(node string) string {
	if e.anyStep(func(s *step) bool { return s.Object == watch.NodeRef(node) && !s.finished() }) {
		return "Not touched"
	}
	evictions := facts.Filter(e.Steps, func(s *step) bool { return s.Node == node })
	evicted := len(facts.Filter(evictions, (*step).finished))
	switch evicted {
	case len(evictions):
		return "Cordoned, with all pods evicted"
	case 0:
		return "Cordoned, with no pod evicted"
	}
	return fmt.Sprintf("Cordoned, with %d of %s evicted", evicted, words.Count(len(evictions), "pod"))
}
