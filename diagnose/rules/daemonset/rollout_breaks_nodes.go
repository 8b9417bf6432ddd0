package daemonset

import (
	"cmp"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "rollout-breaks-nodes", Object: watch.KindDaemonSet, Needs: rule.NeedsPlacement,
		Holds: "nodes fail soon after they get a DaemonSet's new pod, in the order in which they get it, " +
			"while those that do not have it yet stay healthy",
		Do:     "Roll back or pause at once, before it reaches more nodes.",
		Causes: effect.MachineFailure | effect.CallsFail | effect.RuntimeFails | effect.PodsFailing | effect.Reboot,
		Many:   "a rollout breaks %d nodes",
		Judge: func(v *facts.View) []*rule.Candidate {
			onsets := onsets(v)
			if len(onsets) < 2 {
				return nil
			}
			return rule.EachDaemonSet(func(v *facts.View, t *placement.Table) *rule.Candidate {
				return rolloutBreaksNodes(v, t, onsets)
			})(v)
		},
	})
}

// onsets gives the start of each sick node's trouble.
func onsets(v *facts.View) map[string]time.Time {
	all := map[string]time.Time{}
	for n := range v.Registered() {
		if g := facts.PodsFailingOn(v, n.Name); g != nil {
			all[n.Name] = g.Since()
		} else if facts.IsDown(v, n) {
			if onset, unplanned := facts.OutageOnset(v, n); unplanned {
				all[n.Name] = onset
			}
		}
	}
	return all
}

// A blow is a node that failed after it got the new pod.
type blow struct {
	pod    *watch.Pod
	failed time.Time
}

func (b blow) delay() time.Duration { return b.failed.Sub(b.pod.Created) }

func rolloutBreaksNodes(v *facts.View, t *placement.Table, onsets map[string]time.Time) *rule.Candidate {
	const (
		soon = 10 * time.Minute
		// early allows for an onset that is the last heartbeat before the failure.
		early = -20 * time.Second
	)
	var blows []blow
	var young []*watch.Pod // on nodes that are well
	var survivors, spared, sickWithout int
	for _, p := range t.Pods {
		n := v.Node(p.Node)
		if n == nil || n.Node == nil || !p.Bound {
			continue
		}
		onset, sick := onsets[p.Node]
		b := blow{p, onset}
		switch {
		case t.Outdated(p):
			spared, sickWithout = spared+words.Bit(!sick), sickWithout+words.Bit(sick)
		case p.Created.Sub(n.Node.Created) < facts.JoinPatience: // it came with its node, not with a rollout
		case sick && b.delay() > early && b.delay() < soon &&
			(p.Ready || p.ContainersReady || n.Readiness() == watch.Unknown):
			blows = append(blows, b)
		case sick || v.Age(p.Created) > 2*time.Minute:
			survivors++
		default:
			young = append(young, p)
		}
	}
	slices.SortFunc(blows, func(a, b blow) int { return a.pod.Created.Compare(b.pod.Created) })
	// A node that got the pod no later than those that failed has had its time too.
	for _, p := range young {
		survivors += words.Bit(len(blows) > 0 && !p.Created.After(blows[len(blows)-1].pod.Created))
	}
	if len(blows) < 2 || survivors*2 > len(blows) || sickWithout*2 > len(blows) || !inStep(blows) {
		return nil
	}
	f := rule.Found(finding.Critical, finding.Likely, blows[0].pod.Created,
		"its rollout breaks nodes: %d failed within %s of getting its new pod, in that order", len(blows),
		words.Duration(max(time.Second, slices.MaxFunc(blows, byDelay).delay())))
	if spared > 0 {
		f.Saw(v.Now, "%s with the old pod %s well", words.Count(spared, "node"), words.Agree(spared, "is", "are"))
	} else if blows[len(blows)-1].pod.Created.Sub(f.Since) < v.Grace.Period ||
		!t.HostNetwork && !t.InstallsCNI && !t.KubeletPlugin {
		f.Confidence = finding.Possible // no contrast, and either no order or no plain way to do harm
	}
	for i, b := range blows {
		f.Nodes, f.Covers = append(f.Nodes, b.pod.Node), append(f.Covers, watch.NodeRef(b.pod.Node))
		if i < rule.MaxListed {
			f.Saw(b.pod.Created, "%s got pod %s, and failed %s later", b.pod.Node, b.pod.Name, words.Duration(b.delay()))
		}
	}
	slices.Sort(f.Nodes)
	if t.Generation <= 1 {
		return f.Offer(fixes.OfferDisable(v, t.DaemonSetRecord, t.Troubles))
	}
	return offerRollback(v, f, t, nil).Advise("A node that is cut off keeps the new pod until you stop it there", "")
}

func byDelay(a, b blow) int { return cmp.Compare(a.delay(), b.delay()) }

// inStep tells failures that follow the pods from one blow that hit all those nodes after the rollout.
func inStep(blows []blow) bool {
	spread := slices.MaxFunc(blows, byDelay).delay() - slices.MinFunc(blows, byDelay).delay()
	return spread <= max(45*time.Second, blows[len(blows)-1].pod.Created.Sub(blows[0].pod.Created)/2)
}
