package apply

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// An Entry is one fix.
type Entry struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	At      time.Time `json:"at"`
	User    string    `json:"user"`
	Cluster struct {
		ID      string `json:"id"`
		Context string `json:"context"`
	} `json:"cluster"`
	Remedy   string   `json:"remedy"`
	Title    string   `json:"title"`
	Commands []string `json:"commands"`
	Undoes   string   `json:"undoes,omitzero"`
	// Restores lists the UIDs of deleted Nodes whose labels it puts back.
	Restores []string `json:"restores,omitzero"`
	Steps    []*step  `json:"steps"`

	outcome string
	undone  bool
}

type state string

// A step with no state was never sent. One left as sent is uncertain.
const (
	stateSent     state = "sent"
	stateDone     state = "done"
	stateNotDone  state = "not-done"
	stateNeedless state = "needless"
)

func (e *Entry) any(test func(*step) bool) bool { return slices.ContainsFunc(e.Steps, test) }

// uncertain reports whether a write was sent and its fate is not known.
func (e *Entry) uncertain() bool { return e.any(func(s *step) bool { return s.state == stateSent }) }

// Undoable reports whether an undo would have something to reverse.
func (e *Entry) Undoable() bool {
	return !e.undone && e.any(func(s *step) bool {
		return s.written() && s.Object.Kind != watch.KindPod && s.Verb != create && !s.Final && s.finality() == "" &&
			!e.tidied(s)
	})
}

func (e *Entry) changed() bool { return e.any((*step).written) }

func (e *Entry) complete() bool {
	return !e.any(func(s *step) bool { return s.state != stateDone && s.state != stateNeedless })
}

func (e *Entry) stands() bool { return e.changed() && !e.undone && e.Undoes == "" }

// Status says what became of it.
func (e *Entry) Status() string {
	done := len(slices.DeleteFunc(slices.Clone(e.Steps), func(s *step) bool { return s.state != stateDone }))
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

// Fates says what became of each step.
func (e *Entry) Fates() (lines []string) {
	fates := map[state]string{
		"": "not begun", stateSent: "uncertain", stateDone: "done", stateNotDone: "not done", stateNeedless: "already gone",
	}
	for _, s := range e.Steps {
		lines = append(lines, fmt.Sprintf("%s: %s", s, fates[s.state]))
	}
	return lines
}

// drained says in what state a drain that stopped has left its nodes.
func (e *Entry) drained(nodes []string) string {
	byState, order := map[string][]string{}, []string(nil)
	for _, node := range nodes {
		cordoned, pods, gone := true, 0, 0
		for _, s := range e.Steps {
			over := s.state == stateDone || s.state == stateNeedless
			cordoned = cordoned && (over || s.Object != watch.NodeRef(node))
			pods, gone = pods+words.Bit(s.Node == node), gone+words.Bit(s.Node == node && over)
		}
		state := fmt.Sprintf("Cordoned, with %d of %s evicted", gone, words.Count(pods, "pod"))
		switch {
		case !cordoned:
			state = "Not touched"
		case gone == pods:
			state = "Cordoned, with all pods evicted"
		case gone == 0:
			state = "Cordoned, with no pod evicted"
		}
		byState[state], order = append(byState[state], node), once(order, state)
	}
	for i, state := range order {
		order[i] += ": " + strings.Join(byState[state], ", ")
	}
	return strings.Join(order, ". ")
}
