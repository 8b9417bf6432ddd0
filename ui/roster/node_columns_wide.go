package roster

import (
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"kubevitals/diagnose/workload"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// LabelPrefix begins the key of the column for a label, as in label:team.
const LabelPrefix = "label:"

// CheckNodeColumn returns an error unless the key is that of a column of nodes, or of a label.
func CheckNodeColumn(key string) error {
	if label, isLabel := strings.CutPrefix(key, LabelPrefix); isLabel {
		if len(validation.IsQualifiedName(label)) > 0 {
			return fmt.Errorf("%q is not the key of a label, such as team or kubernetes.io/arch", label)
		}
		return nil
	}
	all := NodeColumns(nil, 0) // Their keys need no snapshot and no window.
	if _, known := all.ByKey(key); !known {
		return fmt.Errorf("there is no column %q%s; use %sKEY, or one of %s", key, words.Suggest(key, all.Keys()),
			LabelPrefix, strings.Join(all.Keys(), ", "))
	}
	return nil
}

func wideNodeColumns(s *watch.Snapshot) Columns[*Node] {
	columns := Columns[*Node]{
		gpuColumn(s),
		limitColumn("CPU LIM", s, cpuOf),
		limitColumn("MEM LIM", s, memoryOf),
		{Title: "TYPE", Text: func(n *Node) string { return n.machine.kind }},
		{
			Title: "SPOT",
			Text:  func(n *Node) string { return n.machine.spot },
			Value: func(n *Node) float64 { return float64(len(n.machine.spot)) }, // Spot machines sort first.
		},
		{Title: "ADDRESS", Text: func(n *Node) string { return n.machine.address }},
		{Title: "INSTANCE", Text: func(n *Node) string { return n.machine.instance }},
		{Title: "OS", Text: func(n *Node) string { return n.machine.system }},
		{Title: "KERNEL", Text: func(n *Node) string { return n.machine.kernel }},
		{Title: "RUNTIME", Text: func(n *Node) string { return n.machine.runtime }},
	}
	for i := range columns {
		columns[i].Wide = true
	}
	return columns
}

// A machine holds the texts of the columns about a node's machine. It is zero in a total.
type machine struct{ kind, spot, address, instance, system, kernel, runtime string }

func machineOf(n *watch.Node) machine {
	return machine{
		kind: n.InstanceType(), spot: words.Either(n.IsSpot(), Spot, ""), address: n.Identity.Address,
		instance: n.InstanceID(), system: n.OS, kernel: n.Kernel, runtime: n.Runtime,
	}
}

// labelColumn has the title that kubectl's -L gives it. A label with no value shows as "".
func labelColumn(label string) Column[*Node] {
	return Column[*Node]{Title: strings.ToUpper(path.Base(label)), key: LabelPrefix + label, Text: func(n *Node) string {
		if n.IsTotal() || n.LastKnown() == nil {
			return ""
		}
		value, has := n.LastKnown().Labels[label]
		return words.Either(has && value == "", `""`, value)
	}}
}

// limitColumn shows the pods' limits as a share of the node. That may well be over 100%.
func limitColumn(title string, s *watch.Snapshot, resource func(watch.Resources) int64) Column[*Node] {
	return shareColumn(title, func(n *Node) float64 {
		if !workload.SeesAllPods(s) {
			return unknown
		}
		return Share(resource(n.Limits), resource(n.Allocatable))
	})
}

// gpuColumn shows how many GPUs are taken, of how many. It sorts those with the most free first.
func gpuColumn(s *watch.Snapshot) Column[*Node] {
	return Column[*Node]{
		Title: "GPUS",
		Text: func(n *Node) string {
			switch {
			case n.GPUs == 0:
				return ""
			case !workload.SeesAllPods(s):
				return fmt.Sprintf("?/%d", n.GPUs)
			}
			return fmt.Sprintf("%d/%d", n.GPUsTaken, n.GPUs)
		},
		Value: func(n *Node) float64 {
			if n.GPUs == 0 {
				return unknown
			}
			return float64(n.GPUs - n.GPUsTaken)
		},
	}
}
