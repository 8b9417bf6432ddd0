// Package shell words the commands that advice prints: those that run on a node, and those of kubectl.
package shell

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose/facts"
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
	n := v.Node(node)
	switch {
	case n != nil && n.Log != nil && n.Log.Talos:
		return talos
	case n != nil && n.Log != nil && n.Log.Windows && n.Node == nil:
		return windows
	case n == nil || n.Node == nil:
		return linux
	case strings.HasPrefix(n.Node.OS, "Talos"):
		return talos
	case n.Node.Labels[corev1.LabelOSStable] == "windows" || strings.HasPrefix(n.Node.OS, "Windows"):
		return windows
	}
	return linux
}

// On returns a command that runs a Linux program on the node. It is empty for a node that could not run it.
func On(v *facts.View, node string, command ...string) string {
	return Script(v, node, words.Command(command...))
}

// Script is On for a line of shell. It is empty if the script is.
func Script(v *facts.View, node, script string) string {
	if script == "" || systemOf(v, node) != linux {
		return ""
	}
	if !watch.IsRealName(node) { // Only the reader knows which machine that is.
		return script
	}
	return words.Command(reach(v, node, script)...)
}

// A task is one thing to do on a node, in the form that each system needs.
type task struct {
	linux      []string
	talosctl   []string
	powerShell string
}

// on returns the command that does the task on that node.
func (t task) on(v *facts.View, node string) string {
	switch systemOf(v, node) {
	case talos:
		address := node
		if n := v.RegisteredNode(node); n != nil {
			address = cmp.Or(n.Node.Identity.Address, node)
		}
		return words.Command(append([]string{"talosctl", "--nodes=" + address}, t.talosctl...)...)
	case windows:
		return words.Command("ssh", "--", node, "powershell "+t.powerShell)
	}
	return On(v, node, t.linux...)
}

// KernelLog shows the kernel's warnings and errors.
func KernelLog(v *facts.View, node string) string {
	return task{
		linux:      []string{"sudo", "dmesg", "--ctime", "--level=emerg,alert,crit,err,warn"},
		talosctl:   []string{"dmesg"},
		powerShell: "Get-WinEvent -LogName System -MaxEvents 100",
	}.on(v, node)
}

// RestartKubelet restarts the node's kubelet.
func RestartKubelet(v *facts.View, node string) string {
	return task{
		linux:      []string{"sudo", "systemctl", "restart", KubeletUnit(v, node)},
		talosctl:   []string{"service", "kubelet", "restart"},
		powerShell: "Restart-Service -Force kubelet",
	}.on(v, node)
}

// KubeletStatus shows whether the node's kubelet runs, and how it last ended.
func KubeletStatus(v *facts.View, node string) string {
	return task{
		linux:      []string{"systemctl", "status", KubeletUnit(v, node)},
		talosctl:   []string{"service", "kubelet"},
		powerShell: "Get-Service kubelet",
	}.on(v, node)
}

const (
	// rke2Log is the file of RKE2's kubelet, which is a child process and not in the journal.
	rke2Log = "/var/lib/rancher/rke2/agent/logs/kubelet.log"
	// windowsLog reads the places in which kubeadm's scripts and the clouds have the kubelet log.
	windowsLog = `Get-Content -Tail 3000 -ErrorAction Ignore C:/var/log/kubelet/*.log,C:/k/kubelet*.log`
)

// ReadLog pipes the node's kubelet log into kubevitals.
func ReadLog(v *facts.View, node string) string {
	unit := KubeletUnit(v, node)
	read := task{
		linux:      []string{"sudo", "journalctl", "-u", unit, "--since=-1h", "--no-pager"},
		talosctl:   []string{"logs", "kubelet"},
		powerShell: windowsLog,
	}
	if strings.HasPrefix(unit, "rke2") {
		read.linux = []string{"sudo", "cat", rke2Log}
	}
	return read.on(v, node) + " | kubevitals logs -"
}

// FetchLog is a line for the node's own shell. It prints the end of the journal of the kubelet, the runtime, the kernel
// and systemd, or that span of it if the span has an end.
func FetchLog(v *facts.View, node string, span watch.Span) string {
	if systemOf(v, node) == windows {
		return "powershell " + windowsLog
	}
	unit := KubeletUnit(v, node)
	args := []string{"journalctl", "--utc", "-n", "5000"}
	isOfPast := !span.To.IsZero()
	if isOfPast {
		args = append(args, fmt.Sprintf("--since=@%d", span.From.Unix()), fmt.Sprintf("--until=@%d", span.To.Unix()))
	}
	// In journalctl's matches, "+" means "or". Process 1 is systemd.
	read := words.Command(append(args, "_SYSTEMD_UNIT="+unit+".service",
		"_SYSTEMD_UNIT="+RuntimeUnit(v, node)+".service", "+", "_PID=1", "+", "_TRANSPORT=kernel")...)
	// Members of adm or wheel need no sudo, and some machines have none.
	command := "sudo -n " + read + " || " + read
	if strings.HasPrefix(unit, "rke2") && !isOfPast {
		command += "; sudo -n tail -n 3000 " + rke2Log
	}
	return command
}

// KubeletUnit is the systemd unit that runs the node's kubelet. Some distributions embed the kubelet in their own.
func KubeletUnit(v *facts.View, node string) string {
	var version string
	var isServer bool
	if n := v.RegisteredNode(node); n != nil {
		version = n.Node.Kubelet
		isServer = watch.IsControlPlane(n.Node.Labels)
	}
	switch {
	case strings.Contains(version, "+k3s"):
		return words.Either(isServer, "k3s", "k3s-agent")
	case strings.Contains(version, "+rke2"):
		return words.Either(isServer, "rke2-server", "rke2-agent")
	case strings.Contains(version, "+k0s"):
		return words.Either(isServer, "k0scontroller", "k0sworker")
	case v.Server.OpenShift && !AtLeast(v, 12): // This is OpenShift 3.
		return "atomic-openshift-node"
	}
	return "kubelet"
}

// RuntimeUnit is the systemd unit of the node's container runtime.
func RuntimeUnit(v *facts.View, node string) string {
	var runtime string
	if n := v.RegisteredNode(node); n != nil {
		runtime, _, _ = strings.Cut(n.Node.Runtime, ":")
	}
	switch runtime {
	case "cri-o":
		return "crio"
	case "docker":
		return "docker"
	}
	return "containerd"
}

// Examine looks inside the node's machine.
func Examine(v *facts.View, node string) string {
	if systemOf(v, node) != linux || !watch.IsRealName(node) {
		return ""
	}
	way := words.Either(prefersPod(v, v.RegisteredNode(node)), "--pod", "--ssh")
	return strings.TrimSpace(words.Command("kubevitals", "examine", node, way) + " " + string(v.Server.KubectlFlags))
}
