package diagnose

import "kubevitals/watch"

func init() {
	register(Rule{
		Name: "node-pressure", Object: watch.KindNode, needs: needsNodes,
		Holds: "the kubelet reports that disk space, memory or process IDs are running out",
		Do:    "Free the resource. The kubelet evicts pods, and refuses new ones, until the pressure ends.",
		many:  "%d nodes are under pressure",
		run:   eachNode(nodePressure),
	})
}

func nodePressure(v *view, n *watch.NodeRecord) *Finding {
	for _, c := range n.Node.Conditions {
		if c.Status != "True" {
			continue
		}
		var short, look string
		switch c.Type {
		case "DiskPressure", "OutOfDisk":
			short, look = "disk space or inodes", ssh(n.Name, "df", "--output=target,pcent,ipcent")
		case "MemoryPressure":
			short, look = "memory", ssh(n.Name, "ps", "-eo", "rss,cmd", "--sort=-rss")
		case "PIDPressure":
			short, look = "process IDs", ssh(n.Name, "ps", "-eo", "nlwp,cmd", "--sort=-nlwp")
		default:
			continue
		}
		return found(Warning, Certain, c.Since, "short of %s (%s): it evicts pods and refuses new ones", short, c.Type).
			saw(c.Since, "%s: %s", c.Type, c.Message).advise("See what uses it", look).offer(v.drain(n)).like(c.Type)
	}
	return nil
}
