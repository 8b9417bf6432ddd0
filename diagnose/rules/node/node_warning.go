package node

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"kubevitals/diagnose/effect"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "node-warning", Object: watch.KindNode, Needs: []watch.Stream{watch.Nodes, watch.Events},
		Holds: "a detector's events keep reporting a fault, or the kubelet's that it cannot free its disk; " +
			"info while they are few, or if most nodes have them and work",
		Do:     "Read the event. Most of what detectors find never becomes a condition.",
		Causes: effect.MachineFailure | effect.PodsFailing, Standing: true, Vague: true,
		Settle: "the nodes that stayed healthy lack that event",
		Many:   "%d nodes get the same warning",
		Judge:  nodeWarnings,
	})
}

var (
	detector = regexp.MustCompile(`(?i)monitor|detector|problem|health|check`)
	// routine matches what detectors report of healthy nodes: a start, a change, maintenance, a container at its limit.
	routine = regexp.MustCompile(`^\w+(Start|Scheduled|Changed?): |(?i)memory cgroup|CONSTRAINT_MEMCG|^OOMKilling`)
	cleanUp = []string{"ImageGCFailed", "FreeDiskSpaceFailed", "ContainerGCFailed"}
)

func nodeWarnings(v *facts.View) []*rule.Candidate {
	nodes := map[string]int{}
	found := rule.EachNode(func(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
		f := nodeWarning(v, n)
		if f != nil && !facts.IsDown(v, n) {
			nodes[f.Fault]++
		}
		return f
	})(v)
	ready, _ := v.ReadyNodes()
	for _, f := range found {
		if count := nodes[f.Fault]; count >= facts.MinTogether && count*2 > ready && !slices.Contains(cleanUp, f.Fault) {
			f.Severity, f.Summary = finding.Info, f.Summary+"; most nodes have that, and are Ready"
		}
	}
	return found
}

func nodeWarning(v *facts.View, n *watch.NodeRecord) *rule.Candidate {
	var last *watch.Event
	count, first := 0, v.Now
	for _, e := range slices.Backward(n.Events) {
		if !e.Warning || last == nil && (v.Age(e.Last) > facts.Window || !reportsFault(e)) {
			continue
		}
		if last = cmp.Or(last, e); e.Reason == last.Reason {
			count, first = count+e.Count, slices.MinFunc([]time.Time{first, e.First}, time.Time.Compare)
		}
	}
	if last == nil {
		return nil
	}
	toldByCondition := slices.ContainsFunc(n.Node.Conditions, func(c watch.Condition) bool {
		return faulty(c) || c.Type == "DiskPressure" && c.Status == "True"
	})
	if toldByCondition || facts.DowntimeExpected(v, n) && facts.IsDown(v, n) {
		return nil
	}
	f := rule.Found(finding.Info, finding.Likely, first, "%s: %s", last.Reason, words.Gist(last.Message)).
		Like(last.Reason).Saw(last.Last, "%s says, %s: %s", last.By, words.Count(count, "time"), last.Message)
	f.Fault, f.Acted, f.Incidental = last.Reason, last.Last, slices.Contains(cleanUp, last.Reason)
	if f.Incidental {
		f.Shows = effect.Errors
	}
	if count >= 3 && last.Last.Sub(first) >= time.Minute && contradicted(v, n, last.Reason) == "" {
		f.Severity = finding.Warning
	}
	return f.Advise("Read its events", v.Server.Command("describe", "node", n.Name))
}

func reportsFault(e *watch.Event) bool {
	return slices.Contains(cleanUp, e.Reason) ||
		detector.MatchString(e.By) && !routine.MatchString(e.Reason+": "+e.Message)
}
