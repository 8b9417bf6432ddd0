package poll

import (
	"slices"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A round works out which questions are worth asking at one moment.
type round struct {
	*scheduler
	s   *watch.Snapshot
	now time.Time
	// often is the pace for a suspect: several times within the grace period.
	often      time.Duration
	patrolLeft int
}

func (r *round) due(t task, every time.Duration) bool {
	return r.now.Sub(r.asked[t]) >= every-time.Second/2 && !r.busy[t] // ticks are a little early or late
}

func (r *round) add(t task, every time.Duration, u urgency) {
	if r.due(t, every) {
		r.queue = append(r.queue, queuedPoll{t, u, r.asked[t]})
	}
}

func (r *round) addNodes(focus string) {
	var patrol []queuedPoll
	var anyUnheard, anyErrors bool
	for n := range r.s.Registered() {
		anyErrors = anyErrors || n.Log != nil && len(n.Log.Signals) > 0 && n.Readiness() != watch.Ready
		if r.s.Unheard(n) {
			anyUnheard = true
			if !r.addProbe(n) {
				continue // the rest would only wait in vain
			}
		}
		if t := askSummary.of(n.Name); !r.addSuspect(n, n.Name == focus) && r.patrolLeft > 0 && r.due(t, patrolEvery) {
			patrol = r.longestWaiting(patrol, queuedPoll{t, routine, r.asked[t]})
		}
	}
	r.queue = append(r.queue, patrol...)
	if r.now.Sub(r.vitals) >= vitalsGap {
		r.addVitals()
	}
	if anyUnheard {
		r.addWitness()
	}
	if anyErrors {
		r.addComparison()
	}
}

// addVitals asks the Ready node that has waited longest. One with a single reading goes first, since rates need two.
func (r *round) addVitals() {
	var next *queuedPoll
	for n := range r.s.Registered() {
		t := askVitals.of(n.Name)
		every := words.Either(len(n.Vitals) == 1 || n.Relist() > time.Second, patrolEvery, vitalsEvery)
		if n.Readiness() != watch.Ready || !r.due(t, every) || r.s.Late(n) {
			continue
		}
		if every == patrolEvery {
			next = &queuedPoll{t, routine, r.asked[t]}
			break
		}
		if next == nil || r.asked[t].Before(next.asked) {
			next = &queuedPoll{t, routine, r.asked[t]}
		}
	}
	if next != nil {
		r.queue = append(r.queue, *next)
	} else {
		r.vitals = r.now
	}
}

func (r *round) addHealth() {
	suspect := len(r.s.Health.Failed) > 0 || r.s.Frozen()
	r.add(task{question: askHealth}, words.Either(suspect, healthEvery/3, healthEvery), urgent)
}

// suspectsEtcd reports whether the server's metrics are worth their size: a tenth of the heartbeats have just stopped.
func (r *round) suspectsEtcd() bool {
	late, all := 0, 0
	for n := range r.s.Registered() {
		all++
		if r.s.Unheard(n) && r.s.Silence(n) < lately {
			late++
		}
	}
	return late >= 2 && late*10 >= all || r.s.Metrics.Etcd > 0.1
}

// addComparison reads one healthy node's log, since the errors that it has too explain nothing.
func (r *round) addComparison() {
	for n := range r.s.Registered() {
		if n.Readiness() == watch.Ready && !r.s.Late(n) && r.s.Now.Sub(n.Since()) > lately {
			r.add(askLog.of(n.Name), compareEvery, routine)
			return
		}
	}
}

// lately is how long a node stays suspect after its trouble.
const lately = 15 * time.Minute

// shaken returns when the node last rebooted or lost a process to its kernel, either of which it may do while Ready.
func shaken(n *watch.NodeRecord) (at time.Time) {
	for _, e := range n.Events {
		if (e.Reason == "SystemOOM" || e.Reason == "Rebooted") && e.Last.After(at) {
			at = e.Last
		}
	}
	for _, k := range n.Kills {
		if k.Unlimited && k.At.After(at) {
			at = k.At
		}
	}
	return at
}

// longestWaiting adds e to the patrol, and keeps only as many as it can afford now.
func (r *round) longestWaiting(patrol []queuedPoll, e queuedPoll) []queuedPoll {
	i := len(patrol)
	for i > 0 && patrol[i-1].asked.After(e.asked) {
		i--
	}
	most := (r.patrolLeft + patrolBytes - 1) / patrolBytes
	if i >= most {
		return patrol
	}
	patrol = slices.Insert(patrol, i, e)
	return patrol[:min(len(patrol), most)]
}

// addProbe asks a node that sends no heartbeats which part has failed, and reports whether its kubelet answers.
func (r *round) addProbe(n *watch.NodeRecord) bool {
	verdict := r.s.Verdict(n)
	every, u := r.often, urgent
	if n.Readiness() == watch.Unknown && verdict != nil {
		every, u = 2*r.often, troubled
		if r.s.Now.Sub(n.Since()) > 15*time.Minute && len(n.Probes) > 1 {
			every = oldEvery
		}
	}
	r.add(askProbe.of(n.Name), every, u)
	if verdict == nil || verdict.Outcome != watch.Answered {
		return false
	}
	r.add(askCalls.of(n.Name), every, u)
	return true
}

// addWitness probes a healthy node, since a broken tunnel or a firewall makes
// every node look dead. It keeps to one that answers, and else tries another.
func (r *round) addWitness() {
	var witness *watch.NodeRecord
	var lastAsked time.Time
	for n := range r.s.Registered() {
		if n.Readiness() != watch.Ready || r.s.Unheard(n) {
			continue
		}
		t := askWitness.of(n.Name)
		if p := n.LastProbe(); p != nil && p.Outcome == watch.Answered {
			r.add(t, 4*r.often, urgent)
			return
		}
		if r.asked[t].After(lastAsked) {
			lastAsked = r.asked[t]
		}
		if witness == nil || r.asked[t].Before(r.asked[askWitness.of(witness.Name)]) {
			witness = n
		}
	}
	if witness != nil && r.now.Sub(lastAsked) >= 2*r.often {
		r.add(askWitness.of(witness.Name), 4*r.often, urgent)
	}
}

// addSuspect asks a node that shows some sign of trouble, and reports whether it does.
func (r *round) addSuspect(n *watch.NodeRecord, focused bool) bool {
	down, late := n.Readiness() != watch.Ready, r.s.Late(n)
	suspect := down || late || len(n.Transitions) > 1 && r.s.Now.Sub(n.Since()) < lately
	newPod, strained := r.s.Now.Sub(n.Landed) < 2*time.Minute, r.s.Strained(n)
	u := routine
	switch {
	case focused, late && !down, suspect && !down && newPod:
		u = urgent
	case suspect, strained:
		u = troubled
	}
	if log := askLog.of(n.Name); suspect && r.s.Now.Sub(n.Since()) < r.now.Sub(r.asked[log])-time.Second {
		r.add(log, r.often, u) // a stall is logged only once it is over
	} else if suspect {
		r.add(log, logEvery, u)
	} else if age := r.s.Now.Sub(shaken(n)); age < lately && age < r.now.Sub(r.asked[log])+logEvery {
		r.add(log, logEvery, troubled) // once more, if the journal lagged behind the event
	}
	if u == routine && !newPod {
		return false
	}
	every := r.often
	if u == troubled && !newPod {
		every *= 2 // trouble can last for hours, and the kubelet refreshes its figures no faster
	}
	r.add(askStats.of(n.Name), every, u)
	return true
}
