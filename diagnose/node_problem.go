package diagnose

import (
	"cmp"
	"slices"

	"kubevitals/internal/words"
	"kubevitals/watch"
)

func init() {
	register(Rule{
		Name: "node-problem", Object: watch.KindNode, needs: needsNodes,
		Holds:    "node-problem-detector or its like reports a fault, such as KernelDeadlock or ReadonlyFilesystem, or the node has no network routes",
		Do:       "Drain the node, then repair or replace the machine.",
		explains: nodeSymptoms,
		many:     "%d nodes report a fault",
		run:      eachNode(nodeProblem),
	})
}

// faulty knows conditions by name, since many vendors' are good when True.
func faulty(c watch.Condition) bool {
	if c.Status == "False" {
		return slices.Contains([]string{"KernelReady", "StorageReady", "NetworkingReady", "ContainerRuntimeReady", "AcceleratedHardwareReady"}, c.Type)
	}
	return c.Status == "True" &&
		containsAny(c.Type, "Deadlock", "Readonly", "ReadOnly", "XfsShutdown", "Frequent", "Unhealthy", "Problem", "Corrupt", "NetworkUnavailable")
}

func nodeProblem(v *view, n *watch.NodeRecord) *Finding {
	i := slices.IndexFunc(n.Node.Conditions, faulty)
	if i < 0 {
		return nil
	}
	c := n.Node.Conditions[i]
	if v.excuse(n) != "" && v.down(n) || c.Type == "NetworkUnavailable" && v.age(c.Since) < joinPatience {
		return nil
	}
	return found(v.ifDown(n), Certain, c.Since, "%s is %s: %s", c.Type, c.Status, words.Clip(cmp.Or(c.Message, c.Reason), 160)).
		saw(c.Since, "%s (%s): %s", c.Type, c.Reason, c.Message).offer(v.drain(n), v.cordon(n)).like(c.Type).
		advise("Read the kernel's log", ssh(n.Name, "sudo", "dmesg", "--ctime", "--level=emerg,alert,crit,err,warn"))
}
