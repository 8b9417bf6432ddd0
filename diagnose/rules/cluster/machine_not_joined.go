package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/rule"
	"kubevitals/watch"
	"kubevitals/watch/source"
	"kubevitals/watch/words"
)

func init() {
	rule.Register(rule.Rule{
		Name: "machine-not-joined", Object: watch.KindCluster, Needs: rule.NeedsNodes,
		Holds: "a NodeClaim or a Machine has not become a node in time, or pods wait while an autoscaler " +
			"reports that it gets none; says whether it was launched, and quotes its controller",
		Do:    "If it was not launched, look at the cloud's capacity, quota and rights. If it was, read its console.",
		Judge: machineNotJoined,
	})
}

// How long a machine may take. Karpenter gives one up after 15 minutes, and others may install a whole system.
const (
	claimPatience   = 8 * time.Minute
	machinePatience = 20 * time.Minute
)

func machineNotJoined(v *facts.View) []*rule.Candidate {
	late := slices.DeleteFunc(slices.Clone(facts.MachinesInTransit(v)), func(m source.Item[source.Machine]) bool {
		patience := words.Either(m.Object.Kind == "NodeClaim", claimPatience, machinePatience)
		return !m.Value.Deleted.IsZero() || !m.Value.Failed && v.Age(m.Value.Created) < patience
	})
	if len(late) == 0 {
		if f := cmp.Or(scaleUpFails(v), promisedInVain(v)); f != nil {
			f.Object = finding.Cluster
			return []*rule.Candidate{f}
		}
		return nil
	}
	slices.SortStableFunc(late, func(a, b source.Item[source.Machine]) int {
		return a.Value.Created.Compare(b.Value.Created)
	})
	first := late[0]
	f := rule.Found(finding.Warning, finding.Likely, first.Value.Created, "%s %s %s", first.Object.Kind, first.Object,
		fate(v, first.Value))
	if len(late) > 1 {
		f.Summary = fmt.Sprintf("%d machines have not joined; %s", len(late), f.Summary)
	}
	for _, m := range late[:min(len(late), rule.MaxListed)] {
		f.Saw(m.Value.Created, "%s %s was ordered: %s", m.Object.Kind, m.Object, cmp.Or(m.Value.Says, "no word since"))
	}
	if first.Value.Launched && facts.RemovalEvent(v, first.Value) == nil {
		f.Or("its kubelet is refused: its role, token or certificate", "its log shows Unauthorized or Forbidden", "").
			Or("it cannot reach the API server", "its log shows timeouts", "").
			Or("its boot script failed", "its console shows that, and no kubelet runs", "")
	}
	describe := []string{"describe", strings.ToLower(first.Object.Kind), first.Object.Name}
	if first.Object.Namespace != "" {
		describe = append(describe, "-n", first.Object.Namespace)
	}
	f.Object = finding.Cluster
	return []*rule.Candidate{f.Figure("machines", float64(len(late))).
		Advise("Read its conditions and events", v.Server.Command(describe...))}
}

func fate(v *facts.View, m source.Machine) string {
	text := "has not been launched in " + v.Ago(m.Created)
	switch removal := facts.RemovalEvent(v, m); {
	case removal != nil:
		return "registered as " + removal.Object.Name + ", and that Node was deleted: " + words.Gist(removal.Message)
	case m.Failed:
		text = "has failed"
	case m.Launched:
		text = "was launched " + v.Ago(m.Created) + " ago, and no kubelet has registered"
	}
	return strings.TrimSuffix(text+": "+words.Gist(m.Says), ": ")
}

// noMachine matches the events in which an autoscaler says that it got none. It may keep no object of the attempt.
var noMachine = regexp.MustCompile(`ScaleUp(Group|TimedOut|Failed)$|^FailedScaleUp|Unregistered$|` +
	`InsufficientCapacity|FailedLaunch|LaunchFailed`)

func scaleUpFails(v *facts.View) *rule.Candidate {
	waiting := slices.IndexFunc(v.Unplaced(), func(p *watch.Pod) bool {
		return p.Detail().Reason == corev1.PodReasonUnschedulable && v.Age(p.Created) > claimPatience
	})
	if waiting < 0 {
		return nil
	}
	for _, s := range slices.Backward(v.Signals) {
		if v.Age(s.Last) > facts.Window {
			break
		}
		if p := v.Unplaced()[waiting]; noMachine.MatchString(s.Reason) && s.Last.After(p.Created) {
			return rule.Found(finding.Warning, finding.Likely, s.First, "pods wait, and the autoscaler gets no machine: %s",
				words.Gist(s.Example)).Saw(s.Last, "%s", facts.QuoteSignal(s)).
				Saw(p.Created, "%s is Pending: %s", p.Ref(), p.Detail().Message).
				Advise("Look at the cloud's capacity and quota, or allow other machine types", "")
		}
	}
	return nil
}

// promisedInVain finds machines that are given up too soon for any one of them to be late.
func promisedInVain(v *facts.View) *rule.Candidate {
	promises := map[watch.Ref][]*watch.Signal{}
	for _, s := range v.Signals {
		if watch.MachinePromises(s.Reason) {
			promises[s.Object] = append(promises[s.Object], s)
		}
	}
	for _, p := range v.Unplaced() {
		all := promises[p.Ref()]
		if len(all) == 0 {
			continue
		}
		since, last, count := v.Now, all[len(all)-1], 0
		for _, s := range all {
			since, count = slices.MinFunc([]time.Time{since, s.First}, time.Time.Compare), count+s.Count
		}
		if count < 3 || last.Last.Sub(since) < claimPatience || v.Age(last.Last) > facts.Window ||
			since.Before(p.Created) || joinedSince(v, since) {
			continue
		}
		return rule.Found(finding.Warning, finding.Likely, since,
			"machines are ordered again and again, and none becomes a node: pod %s was nominated for one %d times in %s",
			p.Ref(), count, v.Ago(since)).Saw(last.Last, "%s", facts.QuoteSignal(last)).
			Or("the cloud stops each at launch, as when it may not use its disk's key", "the cloud gives that reason", "").
			Or("their kubelets cannot register", "a machine's console or journal shows that", "").
			Advise("Ask the cloud why the last of them was terminated", "")
	}
	return nil
}

func joinedSince(v *facts.View, since time.Time) bool {
	for n := range v.Registered() {
		if n.Node.Created.After(since) {
			return true
		}
	}
	return false
}
