package roster

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"kubevitals/diagnose"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A DaemonSet is a row about one, or the total of some.
type DaemonSet struct {
	// DaemonSetRecord is nil in a total.
	*watch.DaemonSetRecord
	Label string
	// State is ok, or the severity of its worst finding. Rollout is empty unless pods are left to replace.
	State, Rollout   string
	Weight           int
	Running, Targets int
	Updated, Wanted  int
	Rate             float64
}

// What becomes of a DaemonSet's old pods.
const (
	Rolling  = "rolling"
	Paused   = "paused"
	OnDelete = "OnDelete"
)

// DaemonSets lists those of the namespace, or of all, the worst first.
func DaemonSets(d *diagnose.Diagnosis, namespace string, worst map[watch.Ref]int) (rows []*DaemonSet) {
	for _, ds := range d.DaemonSets {
		if namespace != "" && ds.Namespace != namespace {
			continue
		}
		row := &DaemonSet{
			DaemonSetRecord: ds, Label: ds.Ref().String(), Running: ds.Ready, Targets: ds.Desired,
			Updated: min(ds.Updated, ds.Desired), Wanted: ds.Desired, Rate: d.Rate(ds),
		}
		if t := d.Table(ds.Ref()); t != nil { // the status can be stale
			row.Running, row.Targets = t.Running(), t.Targets
		}
		// A node that has just joined lacks its pod too, but leaves no old one.
		switch old := ds.Updated < ds.Current; {
		case ds.Paused:
			row.Rollout = Paused
		case old:
			row.Rollout = words.Either(ds.OnDelete, OnDelete, Rolling)
		}
		row.State = []string{"ok", "ok", "warning", "critical"}[worst[ds.Ref()]]
		row.Weight = 2*max(0, worst[ds.Ref()]-1) + words.Bit(row.Rollout != "")
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b *DaemonSet) int { return b.Weight - a.Weight })
	return rows
}

// DaemonSetTotal sums some DaemonSets under a label.
func DaemonSetTotal(label string, members []*DaemonSet) *DaemonSet {
	total, well := &DaemonSet{Label: label}, 0
	for _, d := range members {
		total.Running, total.Targets, total.Rate = total.Running+d.Running, total.Targets+d.Targets, total.Rate+d.Rate
		total.Weight, well = max(total.Weight, d.Weight), well+words.Bit(d.State == "ok")
	}
	total.State = fmt.Sprintf("%d/%d ok", well, len(members))
	return total
}

// Progress is the share of its pods that are of the present template, or -1 if there is no rollout.
func (d *DaemonSet) Progress() float64 {
	return words.Either(d.Rollout == "", -1, Share(int64(d.Updated), int64(d.Wanted)))
}

// DaemonSetGroupKeys are the keys of the columns that they can be grouped by.
var DaemonSetGroupKeys = []string{"namespace", "state"}

// DaemonSetColumns lists them with the most wanted first.
func DaemonSetColumns(s *watch.Snapshot) Columns[*DaemonSet] {
	own := func(text func(*DaemonSet) string) func(*DaemonSet) string {
		return func(d *DaemonSet) string {
			if d.DaemonSetRecord == nil {
				return ""
			}
			return text(d)
		}
	}
	return Columns[*DaemonSet]{
		{Title: "NAME", Text: func(d *DaemonSet) string { return d.Label }},
		{"STATE", func(d *DaemonSet) string { return d.State }, func(d *DaemonSet) float64 { return float64(d.Weight) }},
		{"READY", func(d *DaemonSet) string { return fmt.Sprintf("%d/%d", d.Running, d.Targets) },
			func(d *DaemonSet) float64 { return float64(d.Targets - d.Running) }},
		{"ROLLOUT", func(d *DaemonSet) string {
			return words.Either(d.Rollout == "", "", fmt.Sprintf("%d/%d %s", d.Updated, d.Wanted, d.Rollout))
		}, (*DaemonSet).Progress},
		{"RATE", func(d *DaemonSet) string { return fmt.Sprintf("%.1f/s", d.Rate) },
			func(d *DaemonSet) float64 { return d.Rate }},
		{"AGE", own(func(d *DaemonSet) string {
			return words.Either(d.Created.IsZero(), "", words.Duration(s.Now.Sub(d.Created)))
		}),
			func(d *DaemonSet) float64 { return s.Now.Sub(d.Created).Seconds() }},
		{Title: "IMAGES", Text: own(func(d *DaemonSet) string {
			var short []string
			for _, image := range d.Images {
				name, _, _ := strings.Cut(path.Base(image), "@")
				short = append(short, name)
			}
			return strings.Join(short, " ")
		})},
		{Title: "SELECTS", Text: own(func(d *DaemonSet) string { return words.Labels(d.Selector) })},
		{Title: "NAMESPACE", Text: own(func(d *DaemonSet) string { return d.Namespace })},
	}
}
