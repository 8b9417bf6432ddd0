//go:build linux

package vm

import (
	"os"
	"path/filepath"
	"time"

	"kubevitals/watch/lab"
)

// certificateLifetime outlasts any use of the lab.
const certificateLifetime = 30 * 24 * time.Hour

// A Cluster is a real control plane that machines can join.
type Cluster struct {
	*lab.Plane

	t         lab.T
	authority *authority
}

// Start returns once the control plane answers. It authenticates and restricts
// nodes as kubeadm's does. A network has room for one at a time.
func (n *Network) Start(t lab.T) *Cluster {
	t.Helper()
	c := &Cluster{t: t, authority: newAuthority(t)}
	dir := t.TempDir()
	clients := filepath.Join(dir, "clients.crt")
	login := filepath.Join(dir, "apiserver.pem")
	must(t, os.WriteFile(clients, c.authority.pem(), 0o600))
	must(t, os.WriteFile(login,
		c.authority.issue("kube-apiserver-kubelet-client", "system:masters", certificateLifetime), 0o600))
	c.Plane = lab.Start(t, lab.New, lab.Options{Host: n.address(1), APIFlags: []string{
		"--client-ca-file=" + clients, "--kubelet-client-certificate=" + login, "--kubelet-client-key=" + login,
		"--enable-admission-plugins=NodeRestriction",
	}})
	return c
}
