package daemonset

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/effect"
	"kubevitals/watch/words"
)

// This rule catches a daemon pod that harms its node, such as a bad version of a network plugin. troubleOnsets dates
// each node's failure, tollOf compares that with when the node got the new pod, and blamesRollout decides.

func init() {
	rule.Register(rule.Rule{
		Name:   "rollout-breaks-nodes",
		Object: watch.KindDaemonSet,
		Holds: "nodes fail soon after they get a DaemonSet's new pod, in the order in which they get it, " +
			"while those that do not have it yet stay healthy; of a canary, one node is enough",
		Do:     "Roll back or pause at once, before it reaches more nodes.",
		Many:   "a rollout breaks %d nodes",
		Needs:  rule.NeedsPlacement,
		Causes: effect.MachineFailure | effect.CallsFail | effect.RuntimeFails | effect.PodsFailing | effect.Reboot,
		Judge:  rolloutsBreakNodes,
	})
}

const (
	minVictims = 2
	// A node's failure is put down to its new pod if it comes between these delays after it. The shortest is negative,
	// since a silence is dated by the last heartbeat, which may come before the pod.
	shortestDelay = -20 * time.Second
	longestDelay  = 10 * time.Minute
)

func rolloutsBreakNodes(v *facts.View) []*rule.Candidate {
	onsets := troubleOnsets(v)
	if !anyHasNewDaemon(v, onsets) {
		return nil
	}
	judge := rule.EachDaemonSet(func(v *facts.View, t *placement.Table) *rule.Candidate {
		if len(onsets) < minVictims && !t.Paused {
			return nil
		}
		return rolloutBreaksNodes(v, t, onsets)
	})
	return judge(v)
}

// anyHasNewDaemon reports whether any sick node got a daemon pod late enough to be its victim.
func anyHasNewDaemon(v *facts.View, onsets map[string]time.Time) bool {
	for name, onset := range onsets {
		if onset.Sub(v.Node(name).NewestDaemonCreated) < longestDelay {
			return true
		}
	}
	return false
}

// troubleOnsets gives the start of each sick node's trouble.
func troubleOnsets(v *facts.View) map[string]time.Time {
	onsets := map[string]time.Time{}
	for n := range v.Registered() {
		if failing := facts.PodsFailingOn(v, n.Name); failing != nil {
			onsets[n.Name] = failing.Since()
			continue
		}
		if !facts.IsDown(v, n) {
			continue
		}
		if onset, unplanned := facts.OutageOnset(v, n); unplanned {
			onsets[n.Name] = onset
		}
	}
	return onsets
}

// A victim is a node that failed after it got the new pod.
type victim struct {
	pod *watch.Pod
	// delay is the time from the pod's creation to the failure.
	delay time.Duration
}

func byDelay(a, b victim) int { return cmp.Compare(a.delay, b.delay) }

// A rolloutToll sorts a DaemonSet's nodes by whether they have the new pod, and how they fare.
type rolloutToll struct {
	// The victims are in the order in which they got the pod.
	victims []victim
	// The survivors have had the new pod for long enough, and did not fail soon after it came.
	survivors int
	// These count the nodes that still have the old pod.
	wellWithOld, sickWithOld int
	// ofCanary is set if a victim got its pod while the rollout was paused, and so on trial.
	ofCanary bool
}

// tollOf sorts the nodes by the DaemonSet's pod on each. onsets holds the start of each sick node's trouble.
func tollOf(v *facts.View, t *placement.Table, onsets map[string]time.Time) rolloutToll {
	var toll rolloutToll
	var young []*watch.Pod
	for _, p := range t.Pods {
		n := v.RegisteredNode(p.Node)
		if n == nil || !p.Bound {
			continue
		}
		onset, sick := onsets[p.Node]
		delay := onset.Sub(p.Created)
		// A silent node cannot report that its pod has started.
		mayHaveRun := p.Ready || p.ContainersReady || n.Readiness() == watch.Unknown
		isCanary := t.Paused && !p.Created.Before(t.PausedAt) && n.Node.Created.Before(t.PausedAt)
		switch {
		case t.Outdated(p) && sick:
			toll.sickWithOld++
		case t.Outdated(p):
			toll.wellWithOld++
		case p.Created.Sub(n.Node.Created) < facts.JoinPatience && !isCanary:
			// The pod came with its node, and not with a rollout.
		case sick && mayHaveRun && delay > shortestDelay && delay < longestDelay:
			toll.victims = append(toll.victims, victim{pod: p, delay: delay})
			toll.ofCanary = toll.ofCanary || isCanary
		case sick || v.Age(p.Created) > facts.PodFailurePatience:
			toll.survivors++
		default:
			young = append(young, p)
		}
	}
	slices.SortFunc(toll.victims, func(a, b victim) int { return a.pod.Created.Compare(b.pod.Created) })
	// A healthy node whose pod is young still counts as a survivor if it got that pod no later than the last victim.
	for _, p := range young {
		if len(toll.victims) > 0 && !p.Created.After(toll.lastCreated()) {
			toll.survivors++
		}
	}
	return toll
}

func (t rolloutToll) lastCreated() time.Time { return t.victims[len(t.victims)-1].pod.Created }

// span is how long the rollout took to reach the victims.
func (t rolloutToll) span() time.Duration { return t.lastCreated().Sub(t.victims[0].pod.Created) }

// blamesRollout reports whether failure goes with the new pod, and follows it from node to node.
func (t rolloutToll) blamesRollout() bool {
	count := len(t.victims)
	if t.ofCanary { // Canaries are few and of different pools, so it is enough that they fare worse than the rest.
		sickShare := float64(count) / float64(count+t.survivors)
		return t.wellWithOld > 0 && float64(t.sickWithOld)/float64(t.sickWithOld+t.wellWithOld) < sickShare/2
	}
	// There must be at least two victims for each node that the new pod left well, and for each that failed without it.
	if count < minVictims || t.survivors*2 > count || t.sickWithOld*2 > count {
		return false
	}
	// A single other fault that hit all those nodes after the rollout would give delays as spread out as the rollout
	// itself.
	spread := slices.MaxFunc(t.victims, byDelay).delay - slices.MinFunc(t.victims, byDelay).delay
	const usualSpread = 45 * time.Second
	return spread <= max(usualSpread, t.span()/2)
}

func rolloutBreaksNodes(v *facts.View, t *placement.Table, onsets map[string]time.Time) *rule.Candidate {
	toll := tollOf(v, t, onsets)
	if !toll.blamesRollout() {
		return nil
	}
	within := max(time.Second, slices.MaxFunc(toll.victims, byDelay).delay)
	f := rule.Found(finding.Critical, finding.Likely, toll.victims[0].pod.Created,
		"its rollout breaks nodes: %d failed within %s of getting its new pod, in that order",
		len(toll.victims), words.Duration(within))
	if toll.ofCanary {
		f.Summary = fmt.Sprintf("its canary breaks nodes: %s failed within %s of getting its new pod",
			words.Either(len(toll.victims) == 1, toll.victims[0].pod.Node, fmt.Sprint(len(toll.victims))),
			words.Duration(within))
	}
	// Without a healthy node to compare with, the rollout must be slow enough to show an order, and the pod able to do
	// harm.
	showsOrder := toll.span() >= v.Grace.Period
	canHarmNodes := t.HostNetwork || t.InstallsCNI || t.KubeletPlugin
	if well := toll.wellWithOld; well > 0 {
		f.AddEvidence(v.Now, "%s with the old pod %s well", words.Count(well, "node"), words.Plural(well, "is", "are"))
	} else if !showsOrder || !canHarmNodes {
		f.Confidence = finding.Possible
	}
	for _, victim := range toll.victims {
		f.CoverNode(victim.pod.Node)
	}
	slices.Sort(f.Nodes)
	for _, victim := range facts.First(toll.victims, rule.MaxListed) {
		p := victim.pod
		f.AddEvidence(p.Created, "%s got pod %s, and failed %s later", p.Node, p.Name, words.Duration(victim.delay))
	}
	// The first template has none before it to roll back to.
	if t.Generation <= 1 {
		f.Offer(fixes.OfferDisable(v, t.DaemonSetRecord, t.Troubles))
		return f
	}
	offerRollback(v, f, t, nil) // nil names no older pod as one that works.
	f.Advise("A node that is cut off keeps the new pod until you stop it there", "")
	return f
}
