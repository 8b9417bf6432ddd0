package shell

import (
	"encoding/json"
	"regexp"
	"strings"

	"kubevitals/diagnose/facts"
	"kubevitals/watch"
	"kubevitals/watch/nodelog"
)

// This file knows the usual way onto a node in each kind of cluster. Most nodes in a cloud take no ssh to their name.

var (
	// These match providers' IDs, in which each part is a plain name.
	awsInstance = regexp.MustCompile(`^aws:///([a-z]+(?:-[a-z]+)+-\d+)[\w-]*/(i-[0-9a-f]+)$`)
	gceInstance = regexp.MustCompile(`^gce://(\w[\w.:-]*)/(\w[\w-]*)/(\w[\w-]*)$`)
	azureMember = regexp.MustCompile(`(?i)^azure:///subscriptions/([\w-]+)/resourceGroups/([\w.()-]+)/providers/` +
		`Microsoft.Compute/virtualMachineScaleSets/([\w.-]+)/virtualMachines/(\d+)$`)
)

// reach returns the command that runs a line of shell on the node.
func reach(v *facts.View, node, script string) []string {
	n := v.RegisteredNode(node)
	if own := nodelog.RemoteCommand(v.Server.WayIn); own != nil {
		if command, err := own.Fill(Target(v, node, script)); err == nil {
			return command
		}
	}
	if n == nil {
		return []string{"ssh", "--", node, script}
	}
	if id := azureMember.FindStringSubmatch(n.Node.Identity.ProviderID); id != nil && !v.Server.OpenShift {
		return []string{
			"az", "vmss", "run-command", "invoke", "--subscription=" + id[1], "--resource-group=" + id[2], "--name=" + id[3],
			"--instance-id=" + id[4], "--command-id=RunShellScript", "--scripts", script, "--query=value[0].message", "-o=tsv",
		}
	}
	login := Login(v, node)
	switch login[0] {
	case "aws":
		parameters, _ := json.Marshal(map[string][]string{"command": {script}}) // It holds only strings.
		return append(login, "--document-name=AWS-StartInteractiveCommand", "--parameters="+string(parameters))
	case "gcloud":
		return append(login, "--command="+script)
	}
	return append(login, script)
}

// Login returns the command that opens a shell on the node in the way that is usual for its cluster.
func Login(v *facts.View, node string) []string {
	n := v.RegisteredNode(node)
	if n == nil {
		return []string{"ssh", "--", node}
	}
	provider := n.Node.Identity.ProviderID
	if id := awsInstance.FindStringSubmatch(provider); id != nil && strings.Contains(n.Node.Kubelet, "-eks-") {
		return []string{"aws", "ssm", "start-session", "--region=" + id[1], "--target=" + id[2]}
	}
	if id := gceInstance.FindStringSubmatch(provider); id != nil && !v.Server.OpenShift {
		return []string{"gcloud", "compute", "ssh", id[3], "--project=" + id[1], "--zone=" + id[2]}
	}
	if strings.Contains(n.Node.OS, "CoreOS") || strings.Contains(n.Node.OS, "Flatcar") {
		return []string{"ssh", "--", "core@" + node}
	}
	return []string{"ssh", "--", node}
}

// Target is what a command from the settings needs to know of the node.
func Target(v *facts.View, node, script string) nodelog.RemoteTarget {
	target := nodelog.RemoteTarget{Node: node, Command: script}
	if n := v.RegisteredNode(node); n != nil {
		target.Address = n.Node.Identity.Address
		target.ProviderID = n.Node.Identity.ProviderID
	}
	return target
}

// prefersPod reports whether a debug pod is the likelier way in than ssh: the node can start one, and is of a cloud.
func prefersPod(v *facts.View, n *watch.NodeRecord) bool {
	if n == nil || v.Server.WayIn != nil || facts.IsDown(v, n) || facts.PodsFailingOn(v, n.Name) != nil {
		return false
	}
	provider := n.Node.Identity.ProviderID
	isInCloud := awsInstance.MatchString(provider) || gceInstance.MatchString(provider) ||
		azureMember.MatchString(provider)
	return AtLeast(v, 21) && (isInCloud || v.Server.OpenShift)
}
