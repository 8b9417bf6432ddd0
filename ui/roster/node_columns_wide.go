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
		machineColumn("TYPE", (*watch.Node).InstanceType),
		spotColumn(),
		machineColumn("ADDRESS", func(n *watch.Node) string { return n.Identity.Address }),
		machineColumn("INSTANCE", (*watch.Node).InstanceID),
		machineColumn("OS", func(n *watch.Node) string { return n.OS }),
		machineColumn("KERNEL", func(n *watch.Node) string { return n.Kernel }),
		machineColumn("RUNTIME", func(n *watch.Node) string { return n.Runtime }),
	}
	for i := range columns {
		columns[i].Wide = true
	}
	return columns
}

// machineColumn shows a fact of the Node. It is blank for a total.
func machineColumn(title string, fact func(*watch.Node) string) Column[*Node] {
	return Column[*Node]{Title: title, Text: func(n *Node) string {
		if n.IsTotal() || n.LastKnown() == nil {
			return ""
		}
		return fact(n.LastKnown())
	}}
}

// spotColumn sorts the spot machines first.
func spotColumn() Column[*Node] {
	column := machineColumn("SPOT", func(n *watch.Node) string { return words.Either(n.IsSpot(), Spot, "") })
	column.Value = func(n *Node) float64 { return float64(len(column.Text(n))) }
	return column
}

// labelColumn has the title that kubectl's -L gives it. A label with no value shows as "".
func labelColumn(label string) Column[*Node] {
	column := machineColumn(strings.ToUpper(path.Base(label)), func(n *watch.Node) string {
		value, has := n.Labels[label]
		return words.Either(has && value == "", `""`, value)
	})
	column.key = LabelPrefix + label
	return column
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
