package roster

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"kubevitals/diagnose"
	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/finding"
	"kubevitals/diagnose/placement"
	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A DaemonSet is a row about one DaemonSet, or the total of several.
type DaemonSet struct {
	// DaemonSetRecord is nil in a total.
	*watch.DaemonSetRecord
	// Label is namespace/name, or the name of a total's group.
	Label string
	// State is "ok", the severity of the worst finding, or "failing" before there is one. In a total, it counts the
	// members that are ok.
	State string
	// Rollout is Rolling, Paused or OnDelete. It is empty if no rollout is under way.
	Rollout string
	// Weight sorts the worst first. A warning or a critical finding gives most of it, and a rollout adds 1.
	Weight int
	// Running counts the nodes that it runs on, out of the Targets that it should run on.
	Running, Targets int
	// Updated counts the pods of the present template, out of the Wanted. Both come from the DaemonSet's status.
	Updated, Wanted int
	// Rate is the pods that it creates per second.
	Rate float64
}

// The states of a rollout.
const (
	Rolling  = "rolling"
	Paused   = "paused"
	OnDelete = "OnDelete"
)

const (
	stateOK = "ok"

	daemonSetWarningWeight  = 2
	daemonSetCriticalWeight = 4
)

// DaemonSets lists the DaemonSets of the namespace, the worst first. An empty namespace means all.
func DaemonSets(d *diagnose.Diagnosis, namespace string, worst WorstFindings) []*DaemonSet {
	var rows []*DaemonSet
	for _, ds := range d.DaemonSets {
		if namespace == "" || ds.Namespace == namespace {
			rows = append(rows, newDaemonSet(d, ds, worst[ds.Ref()]))
		}
	}
	slices.SortStableFunc(rows, func(a, b *DaemonSet) int { return b.Weight - a.Weight })
	return rows
}

func newDaemonSet(d *diagnose.Diagnosis, ds *watch.DaemonSetRecord, worst finding.Severity) *DaemonSet {
	row := &DaemonSet{
		DaemonSetRecord: ds, Label: ds.Ref().String(), State: stateOK, Rollout: rolloutState(ds),
		Running: ds.Ready, Targets: ds.Desired,
		Updated: min(ds.Updated, ds.Desired), Wanted: ds.Desired,
		Rate: d.PodCreationRate(ds),
	}
	// The DaemonSet's own status can be stale, so our count of its pods comes first.
	if table := d.PlacementTable(ds.Ref()); table != nil {
		row.Running = table.Running()
		row.Targets = table.TargetCount
		if worst.Rank() < finding.Warning.Rank() && newPodFails(d, table) {
			row.State = "failing"
			row.Weight = daemonSetWarningWeight
		}
	}
	switch worst {
	case finding.Warning:
		row.State = "warning"
		row.Weight = daemonSetWarningWeight
	case finding.Critical:
		row.State = "critical"
		row.Weight = daemonSetCriticalWeight
	}
	if row.Rollout != "" {
		row.Weight++
	}
	return row
}

// newPodFails reports whether a pod that a rollout has just made has failed. A finding waits for it to fail again.
func newPodFails(d *diagnose.Diagnosis, t *placement.Table) bool {
	return t.Generation > 1 && slices.ContainsFunc(t.Pods, func(p *watch.Pod) bool {
		isNew := p.Details != nil && p.Generation == t.Generation && d.Now.Sub(p.Created) < facts.NearOnset
		if !isNew {
			return false
		}
		// Many daemons fail once on a new node, while what they need comes up.
		n := d.Node(p.Node)
		cameWithNode := !n.IsRegistered() || n.Node.Created.After(facts.Latest(t.Written, t.Created))
		return !cameWithNode && (workload.FailedLately(p, d.Now) != nil || workload.PodFails(p, d.Now))
	})
}

func rolloutState(ds *watch.DaemonSetRecord) string {
	// This compares with Current and not Desired, since a node that has just joined lacks an updated pod too.
	hasOldPods := ds.Updated < ds.Current
	switch {
	case ds.Paused:
		return Paused
	case !hasOldPods:
		return ""
	case ds.OnDelete:
		return OnDelete
	}
	return Rolling
}

// DaemonSetTotal sums some DaemonSets under a label.
func DaemonSetTotal(label string, members []*DaemonSet) *DaemonSet {
	total := &DaemonSet{Label: label}
	ok := 0
	for _, d := range members {
		total.Running += d.Running
		total.Targets += d.Targets
		total.Rate += d.Rate
		total.Weight = max(total.Weight, d.Weight)
		if d.State == stateOK {
			ok++
		}
	}
	total.State = fmt.Sprintf("%d/%d ok", ok, len(members))
	return total
}

// IsTotal reports whether the row sums several DaemonSets.
func (d *DaemonSet) IsTotal() bool { return d.DaemonSetRecord == nil }

// Troubled reports whether the DaemonSet, or a member of the total, has a warning or a critical finding.
func (d *DaemonSet) Troubled() bool { return d.Weight >= daemonSetWarningWeight }

// Critical reports whether the DaemonSet, or a member of the total, has a critical finding.
func (d *DaemonSet) Critical() bool { return d.Weight >= daemonSetCriticalWeight }

// Progress is the share of its pods that have the present template. It is negative if there is no rollout.
func (d *DaemonSet) Progress() float64 {
	if d.Rollout == "" {
		return unknown
	}
	return Share(int64(d.Updated), int64(d.Wanted))
}

// DaemonSetGroupKeys are the keys of the columns that DaemonSets can be grouped by.
var DaemonSetGroupKeys = []string{"namespace", "state"}

// DaemonSetColumns lists the columns of the table of DaemonSets, the most useful first. A column's Value is the
// number that it sorts by.
func DaemonSetColumns(s *watch.Snapshot) Columns[*DaemonSet] {
	return Columns[*DaemonSet]{
		{Title: "NAME", Text: func(d *DaemonSet) string { return d.Label }},
		{
			Title: "STATE",
			Text:  func(d *DaemonSet) string { return d.State },
			Value: func(d *DaemonSet) float64 { return float64(d.Weight) },
		},
		{
			Title: "READY",
			Text:  func(d *DaemonSet) string { return fmt.Sprintf("%d/%d", d.Running, d.Targets) },
			Value: func(d *DaemonSet) float64 { return float64(d.Targets - d.Running) },
		},
		{Title: "ROLLOUT", Text: rolloutText, Value: (*DaemonSet).Progress},
		{
			Title: "RATE",
			Text:  func(d *DaemonSet) string { return fmt.Sprintf("%.1f/s", d.Rate) },
			Value: func(d *DaemonSet) float64 { return d.Rate },
		},
		{
			Title: "AGE",
			Text: blankInTotals(func(d *DaemonSet) string {
				if d.Created.IsZero() {
					return ""
				}
				return words.Duration(s.Now.Sub(d.Created))
			}),
			Value: func(d *DaemonSet) float64 { return s.Now.Sub(d.Created).Seconds() },
		},
		{Title: "IMAGES", Text: blankInTotals(imagesText)},
		{Title: "SELECTS", Text: blankInTotals(func(d *DaemonSet) string { return words.Labels(d.Selector) })},
		{Title: "NAMESPACE", Text: blankInTotals(func(d *DaemonSet) string { return d.Namespace })},
	}
}

// blankInTotals wraps the text of a column that needs the DaemonSet's record.
func blankInTotals(text func(*DaemonSet) string) func(*DaemonSet) string {
	return func(d *DaemonSet) string {
		if d.IsTotal() {
			return ""
		}
		return text(d)
	}
}

func rolloutText(d *DaemonSet) string {
	if d.Rollout == "" {
		return ""
	}
	return fmt.Sprintf("%d/%d %s", d.Updated, d.Wanted, d.Rollout)
}

// imagesText lists the images without their registries and digests.
func imagesText(d *DaemonSet) string {
	var names []string
	for _, image := range d.Images {
		name, _, _ := strings.Cut(path.Base(image), "@")
		names = append(names, name)
	}
	return strings.Join(names, " ")
}
