//go:build linux

package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"kubevitals/watch/lab"
)

// forecasts times can-drain beside kubectl's dry run, can-apply beside loading, and a drain's preview on the screen.
func (b *bench) forecasts() {
	kubectl := lab.Program(b.t, b.Version, "kubectl")
	dryRun := []string{"drain", nodeName(1), "--dry-run=server", "--ignore-daemonsets", "--delete-emptydir-data"}
	b.timeCommand("can-drain, one node", "it would finish", b.binary, "can-drain", nodeName(1))
	b.timeCommand("kubectl's dry run of that", "drained", kubectl, dryRun...)
	b.timeCommand("can-drain, every node", "it would finish", b.binary, "can-drain")

	b.timeCommand("loading, for nodes", nodeName(1), b.binary, "nodes")
	b.timeCommand("can-apply, a DaemonSet for all", "no problem foreseen", b.binary, "can-apply", "-f", b.writeManifest())

	m := b.start(b.binary)
	defer m.Close()
	m.Expect("All is well")
	m.Type(":nodes " + nodeName(1) + "\r")
	m.Expect("▶ " + nodeName(1))
	began := time.Now()
	// The key r opens the preview of a drain.
	m.Type("r")
	m.Expect("Outlook")
	show("a drain's preview", "%v", time.Since(began).Round(time.Millisecond))
}

// writeManifest writes a new DaemonSet that needs room and a port on every node, and returns its path.
func (b *bench) writeManifest() string {
	const manifest = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: proposed}
spec:
  selector: {matchLabels: {app: proposed}}
  template:
    metadata: {labels: {app: proposed}}
    spec:
      containers:
      - {name: main, image: proposed, ports: [{containerPort: 80, hostPort: 8123}], resources: {requests: {cpu: 10m}}}
`
	path := filepath.Join(b.t.TempDir(), "proposed.yaml")
	b.must(os.WriteFile(path, []byte(manifest), 0o600))
	return path
}

// timeCommand shows the median time of three runs, each of which must print the expected text within a minute.
func (b *bench) timeCommand(name, expected, program string, args ...string) {
	var times []time.Duration
	for range 3 {
		ctx, cancel := context.WithTimeout(b.ctx, time.Minute)
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Env = []string{"HOME=" + b.t.TempDir(), "KUBECONFIG=" + b.Kubeconfig(lab.Admin)}
		began := time.Now()
		out, err := cmd.CombinedOutput()
		cancel()
		if !bytes.Contains(out, []byte(expected)) {
			show(name, "no result after %v (%v): %.200s", time.Since(began).Round(time.Second), err, out)
			return
		}
		times = append(times, time.Since(began))
	}
	show(name, "%v", percentile(times, 0.5))
}
