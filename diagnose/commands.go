package diagnose

import (
	"strings"

	"kubevitals/diagnose/placement"
	"kubevitals/internal/words"
	"kubevitals/watch"
)

func ssh(node string, command ...string) string {
	return words.Command("ssh", "--", node, words.Command(command...))
}

// unit is the systemd unit that runs the node's kubelet. Some distributions embed it in their own.
func (v *view) unit(node string) string {
	n := &watch.Node{}
	if record := v.Node(node); record != nil && record.Node != nil {
		n = record.Node
	}
	switch server := watch.ControlPlane(n.Labels); {
	case strings.Contains(n.Kubelet, "+k3s"):
		return either(server, "k3s", "k3s-agent")
	case strings.Contains(n.Kubelet, "+rke2"):
		return either(server, "rke2-server", "rke2-agent")
	case strings.Contains(n.Kubelet, "+k0s"):
		return either(server, "k0scontroller", "k0sworker")
	case v.Server.OpenShift && v.Server.Minor > 0 && v.Server.Minor <= 11:
		return "atomic-openshift-node"
	}
	return "kubelet"
}

func (v *view) readLog(node string) string {
	command := []string{"sudo", "journalctl", "-u", v.unit(node), "--since=-1h", "--no-pager"}
	if strings.HasPrefix(v.unit(node), "rke2") { // its kubelet is a child process, with a file of its own
		command = []string{"sudo", "cat", "/var/lib/rancher/rke2/agent/logs/kubelet.log"}
	}
	return ssh(node, command...) + " | kubevitals logs -"
}

// LogCommand reads the kubelet's log of a node that does not serve it.
func (d *Diagnosis) LogCommand(node string) string {
	return (&view{Snapshot: d.Snapshot}).readLog(node)
}

func (v *view) restartKubelet(node string) string {
	return ssh(node, "sudo", "systemctl", "restart", v.unit(node))
}

// kubectl is a command on the DaemonSet.
func (v *view) kubectl(verb string, t *placement.Table, flags ...string) string {
	return v.Server.Command(append([]string{verb, "daemonset", t.Name, "-n", t.Namespace}, flags...)...)
}
