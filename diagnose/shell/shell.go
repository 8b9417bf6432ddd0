// Package shell words the commands that advice prints.
package shell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
	"kubevitals/diagnose/placement"
	"kubevitals/watch"
	"kubevitals/watch/words"
)

// A system is what a node runs, as far as that changes the commands.
type system int

const (
	linux system = iota
	talos
	windows
)

func systemOf(v *facts.View, node string) system {
	switch n := v.Node(node); {
	case n == nil || n.Node == nil:
	case strings.HasPrefix(n.Node.OS, "Talos"):
		return talos
	case n.Node.Labels[corev1.LabelOSStable] == "windows" || strings.HasPrefix(n.Node.OS, "Windows"):
		return windows
	}
	return linux
}

// On runs a Linux command on the node. It is empty for a node that could not run it.
func On(v *facts.View, node string, command ...string) string {
	return Script(v, node, words.Command(command...))
}

// Script is On for a line of shell.
func Script(v *facts.View, node, script string) string {
	if systemOf(v, node) != linux {
		return ""
	}
	return words.Command("ssh", "--", node, script)
}

// inItsWay picks the node's own form of a command: for Linux, for talosctl, or for PowerShell.
func inItsWay(v *facts.View, node, onLinux string, talosctl []string, powerShell string) string {
	switch systemOf(v, node) {
	case talos:
		address := cmp.Or(v.Node(node).Node.Identity.Address, node)
		return words.Command(append([]string{"talosctl", "--nodes=" + address}, talosctl...)...)
	case windows:
		return words.Command("ssh", "--", node, "powershell "+powerShell)
	}
	return onLinux
}

// KernelLog shows the kernel's warnings and errors.
func KernelLog(v *facts.View, node string) string {
	return inItsWay(v, node, On(v, node, "sudo", "dmesg", "--ctime", "--level=emerg,alert,crit,err,warn"),
		[]string{"dmesg"}, "Get-WinEvent -LogName System -MaxEvents 100")
}

// Unit is the systemd unit that runs the node's kubelet. Some distributions embed it in their own.
func Unit(v *facts.View, node string) string {
	n := &watch.Node{}
	if record := v.Node(node); record != nil && record.Node != nil {
		n = record.Node
	}
	switch server := watch.ControlPlane(n.Labels); {
	case strings.Contains(n.Kubelet, "+k3s"):
		return words.Either(server, "k3s", "k3s-agent")
	case strings.Contains(n.Kubelet, "+rke2"):
		return words.Either(server, "rke2-server", "rke2-agent")
	case strings.Contains(n.Kubelet, "+k0s"):
		return words.Either(server, "k0scontroller", "k0sworker")
	case v.Server.OpenShift && v.Server.Minor > 0 && v.Server.Minor <= 11:
		return "atomic-openshift-node"
	}
	return "kubelet"
}

// RKE2's kubelet is a child process, with a file of its own.
const rke2Log = "/var/lib/rancher/rke2/agent/logs/kubelet.log"

// windowsLog reads the places in which kubeadm's scripts and the clouds have the kubelet log.
const windowsLog = `Get-Content -Tail 3000 -ErrorAction Ignore C:/var/log/kubelet/*.log,C:/k/kubelet*.log`

// ReadLog pipes the node's kubelet log into kubevitals.
func ReadLog(v *facts.View, node string) string {
	command := []string{"sudo", "journalctl", "-u", Unit(v, node), "--since=-1h", "--no-pager"}
	if strings.HasPrefix(Unit(v, node), "rke2") {
		command = []string{"sudo", "cat", rke2Log}
	}
	return inItsWay(v, node, On(v, node, command...), []string{"logs", "kubelet"}, windowsLog) + " | kubevitals logs -"
}

// RestartKubelet restarts the node's kubelet.
func RestartKubelet(v *facts.View, node string) string {
	return inItsWay(v, node, On(v, node, "sudo", "systemctl", "restart", Unit(v, node)),
		[]string{"service", "kubelet", "restart"}, "Restart-Service -Force kubelet")
}

// Since reports whether the cluster, and so its kubectl, is of that minor version or later. A dump may not say.
func Since(v *facts.View, minor int) bool { return v.Server.Minor == 0 || v.Server.Minor >= minor }

// Kubectl is a command on the DaemonSet.
func Kubectl(v *facts.View, verb string, t *placement.Table, flags ...string) string {
	return v.Server.Command(append([]string{verb, "daemonset", t.Name, "-n", t.Namespace}, flags...)...)
}

// Rollout is a kubectl rollout command on the DaemonSet.
func Rollout(v *facts.View, verb string, t *placement.Table) string {
	return v.Server.Command("rollout", verb, "daemonset/"+t.Name, "-n", t.Namespace)
}

// Health lists the API server's own checks.
func Health(v *facts.View) string {
	return v.Server.Command("get", "--raw", words.Either(Since(v, 16), "/readyz?verbose", "/healthz?verbose"))
}

// Managers prints an object with its managed fields, which kubectl hides from 1.21.
func Managers(v *facts.View, object ...string) string {
	flags := words.Either(Since(v, 21), []string{"-o", "yaml", "--show-managed-fields"}, []string{"-o", "yaml"})
	return v.Server.Command(slices.Concat([]string{"get"}, object, flags)...)
}

// Evict removes one pod. kubectl has no verb for that, and cannot post a request of one's own before 1.10.
func Evict(v *facts.View, p *watch.Pod) string {
	if !Since(v, 10) {
		return v.Server.Command("delete", "pod", p.Name, "-n", p.Namespace)
	}
	eviction := fmt.Sprintf(`{"apiVersion":%q,"kind":"Eviction","metadata":{"name":%q}}`,
		words.Either(Since(v, 22), "policy/v1", "policy/v1beta1"), p.Name)
	return words.Command("echo", eviction) + " | " +
		v.Server.Command("create", "--raw", "/api/v1/namespaces/"+p.Namespace+"/pods/"+p.Name+"/eviction", "-f", "-")
}

// UnitStatus shows whether the node's kubelet runs, and how it last ended.
func UnitStatus(v *facts.View, node string) string {
	return inItsWay(v, node, On(v, node, "systemctl", "status", Unit(v, node)), []string{"service", "kubelet"},
		"Get-Service kubelet")
}

// FetchLog is the shell command that prints, on the node, the end of the journal of its kubelet, runtime, kernel and
// systemd. Members of adm or wheel need no sudo, and some machines have none.
func FetchLog(v *facts.View, node string) string {
	if systemOf(v, node) == windows {
		return "powershell " + windowsLog
	}
	unit := Unit(v, node)
	read := words.Command("journalctl", "--utc", "-n", "5000", "_SYSTEMD_UNIT="+unit+".service",
		"_SYSTEMD_UNIT="+RuntimeUnit(v, node)+".service", "+", "_PID=1", "+", "_TRANSPORT=kernel")
	command := "sudo -n " + read + " || " + read
	if strings.HasPrefix(unit, "rke2") {
		command += "; sudo -n tail -n 3000 " + rke2Log
	}
	return command
}

// RuntimeUnit is the systemd unit of the node's container runtime.
func RuntimeUnit(v *facts.View, node string) string {
	var runtime string
	if n := v.Node(node); n != nil && n.Node != nil {
		runtime, _, _ = strings.Cut(n.Node.Runtime, ":")
	}
	return cmp.Or(map[string]string{"cri-o": "crio", "docker": "docker"}[runtime], "containerd")
}

// PreviousLog shows a container's last run. With --all-containers, kubectl gives up at the first that has had none.
func PreviousLog(v *facts.View, p *watch.Pod, container string) string {
	if container == "" {
		return v.Server.Command("logs", p.Name, "-n", p.Namespace, "--previous")
	}
	return v.Server.Command("logs", p.Name, "-n", p.Namespace, "-c", container, "--previous")
}
