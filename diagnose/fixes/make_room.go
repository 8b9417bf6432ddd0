package fixes

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	forecast "kubevitals/diagnose/drain"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/shell"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// MakeRoom evicts the least costly pods from nodes on which a daemon pod does not fit.
const MakeRoom = "make-room"

func init() {
	register(Remedy{
		ID: MakeRoom, Rank: 74, Rights: append([]Right{patchNodes}, evicting...),
		Plan: planDaemonSet(planMakeRoom),
	})
}

// One plan covers this many nodes at most, and takes this many pods from each.
const (
	maxRooms   = 10
	maxVictims = 3
)

// OfferMakeRoom returns the zero Offer if no pod that may go would make room.
func OfferMakeRoom(v *facts.View, t *placement.Table, rows []placement.Row) finding.Offer {
	rows = rows[:min(len(rows), maxRooms)]
	var pods []*watch.Pod
	for _, row := range rows {
		pods = append(pods, workload.On(v.Node(row.Node))...)
	}
	census := workload.Count(v.Snapshot, pods)
	var victims []*watch.Pod
	var names, commands []string
	rows = slices.DeleteFunc(slices.Clone(rows), func(row placement.Row) bool {
		picked := pickVictims(v, census, v.Node(row.Node), t.Requests)
		for _, p := range picked {
			replicas := census[workload.Of(p)]
			replicas.Ready -= words.Bit(p.Ready)
			census[workload.Of(p)] = replicas
			names, commands = append(names, p.Ref().String()), append(commands, shell.Evict(v, p))
		}
		victims = append(victims, picked...)
		return len(picked) == 0
	})
	if len(victims) == 0 {
		return finding.Offer{}
	}
	o := placementOffer(t, rows, MakeRoom, "Make room on "+facts.NameNodes(rows),
		"evicts "+words.List(names, 2)+", to start again elsewhere")
	var cordons, uncordons []string
	for _, row := range rows {
		if !v.Node(row.Node).Node.Unschedulable {
			cordons = append(cordons, v.Server.Command("cordon", row.Node))
			uncordons = append(uncordons, v.Server.Command("uncordon", row.Node))
		}
	}
	commands = slices.Concat(cordons, commands, []string{"sleep 5"}, uncordons)
	o.Command, o.Grounds.Pods = strings.Join(commands, " && "), victims
	o.Grounds.Harms = harms(v, victims)
	return o
}

// harms reports whether those pods would have nowhere else to go, or lose data.
func harms(v *facts.View, pods []*watch.Pod) bool {
	removal := forecast.Removal{Pods: sets.New[string](), Quick: true}
	for _, p := range pods {
		removal.Pods.Insert(p.UID)
		if !slices.Contains(removal.Nodes, p.Node) {
			removal.Nodes = append(removal.Nodes, p.Node)
		}
	}
	return len(forecast.Predict(v.Snapshot, removal).Dangers) > 0
}

// pickVictims takes one pod if that is enough, and else the fewest of the least costly.
func pickVictims(v *facts.View, census workload.Census, n *watch.NodeRecord, need watch.Resources) []*watch.Pod {
	free, slots := n.Node.Allocatable, cmp.Or(n.Node.MaxPods, math.MaxInt32)
	for _, p := range n.Pods {
		if p.Bound && !p.Ended() && !p.Deleting {
			free.CPU, free.Memory, slots = free.CPU-p.Requests.CPU, free.Memory-p.Requests.Memory, slots-1
		}
	}
	// lack is the share of the need that is missing without those pods.
	lack := func(gone ...*watch.Pod) float64 {
		room := free
		for _, p := range gone {
			room.CPU, room.Memory = room.CPU+p.Requests.CPU, room.Memory+p.Requests.Memory
		}
		return missing(need.CPU, room.CPU) + missing(need.Memory, room.Memory) + missing(1, int64(slots+len(gone)))
	}
	candidates := slices.DeleteFunc(workload.On(n), func(p *watch.Pod) bool { return !expendable(v, census, p) })
	slices.SortFunc(candidates, func(a, b *watch.Pod) int {
		return cmp.Or(words.Bit(a.Ready)-words.Bit(b.Ready), len(a.LocalData())-len(b.LocalData()),
			cmp.Compare(a.Priority, b.Priority),
			cmp.Compare(a.Requests.CPU, b.Requests.CPU), cmp.Compare(a.Requests.Memory, b.Requests.Memory),
			strings.Compare(a.Name, b.Name))
	})
	var picked []*watch.Pod
	for len(picked) < maxVictims && len(candidates) > 0 && lack(picked...) > 0 {
		next := slices.MinFunc(candidates, func(a, b *watch.Pod) int {
			return cmp.Compare(lack(append(picked, a)...), lack(append(picked, b)...))
		})
		picked = append(picked, next)
		candidates = slices.DeleteFunc(candidates, func(p *watch.Pod) bool { return workload.Of(p) == workload.Of(next) })
	}
	return words.Either(lack(picked...) == 0, picked, nil)
}

func missing(need, free int64) float64 {
	if need == 0 {
		return 0
	}
	return float64(max(0, need-free)) / float64(need)
}

// expendable is true of a replica with no state of its own, that its workload and its budget can spare.
func expendable(v *facts.View, census workload.Census, p *watch.Pod) bool {
	const systemPriority = 2_000_000_000
	spared := !p.Ready || census[workload.Of(p)].Ready > 1
	return spared && p.Bound && !p.Deleting && workload.Replica(p) &&
		p.Priority < systemPriority && p.AsksToStay(v.Now) == "" && !facts.Budgets(v).Judge(p).Holds()
}

func planMakeRoom(d *Draft, _ *placement.Table) {
	d.Evict, d.Reversal = d.Offer.Grounds.Pods, "no: evicted pods do not move back"
	census := workload.Count(d.Snapshot, d.Evict)
	for _, p := range d.Evict {
		d.effect("%s: evicts %s, one of %s of %s", p.Node, p.Ref(), words.Count(census[workload.Of(p)].Ready, "ready pod"),
			workload.Name(workload.Of(p)))
	}
	d.effect("each node is cordoned until its daemon pod is placed, or the evicted pods could take the room back")
}
