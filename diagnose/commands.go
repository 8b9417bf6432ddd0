package diagnose

import "kubevitals/internal/words"

func ssh(node string, command ...string) string {
	return words.Command("ssh", "--", node, words.Command(command...))
}

// Journal is the command that reads a node's kubelet log when the node serves none.
func Journal(node string) string {
	return ssh(node, "sudo", "journalctl", "-u", "kubelet", "--since=-1h", "--no-pager") + " | kubevitals logs -"
}

func restartKubelet(node string) string { return ssh(node, "sudo", "systemctl", "restart", "kubelet") }
