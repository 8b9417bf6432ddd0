//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kubevitals/watch/lab"
)

// A cost is what one run of a command took.
type cost struct {
	elapsed time.Duration
	// server is the API server's processor time meanwhile, which includes the heartbeats.
	server time.Duration
}

func (c cost) String() string { return fmt.Sprintf("%v (server %v)", c.elapsed, c.server) }

// commands times each command beside the nearest that kubectl has.
func (b *bench) commands() {
	home := b.t.TempDir() // kubectl keeps its cache of the API's kinds there.
	run := func(program, expected, args string) cost {
		cmd := exec.Command(program, strings.Fields(args)...)
		cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + b.Kubeconfig(lab.Admin)}
		return b.timeCommand(cmd, expected)
	}
	ours := func(expected, args string) cost { return run(b.binary, expected, args) }
	kubectl := func(expected, args string) cost {
		return run(lab.Program(b.t, b.Version, "kubectl"), expected, args)
	}
	node := nodeName(1)
	kubectl("kube-system", "get namespaces") // This fills its cache.

	compare("daemonsets", ours("daemon-0", "daemonsets"), "get daemonsets", kubectl("daemon-0", "get daemonsets -A"))
	cordon := kubectl("cordoned", "cordon --dry-run=server "+node)
	compare("a cordon's plan", ours("Nothing was changed", "fix --remedy cordon node/"+node), "cordon", cordon)
	compare("why, on one node", ours("runs", "why shop/daemon-0 "+node), "cordon", cordon)
	compare("a label's plan", ours("Nothing was changed", "fix --label team=a node/"+node), "cordon", cordon)
	drain := kubectl("drained", "drain --dry-run=server --ignore-daemonsets --delete-emptydir-data "+node)
	compare("can-drain, one node", ours("it would finish", "can-drain "+node), "drain", drain)

	getAll := kubectl(node, "get pods,nodes -A")
	nodes := ours(node, "nodes")
	compare("nodes", nodes, "get pods,nodes", getAll)
	compare("can-drain, every node", ours("it would finish", "can-drain"), "get pods,nodes", getAll)
	compare("can-apply", ours("no problem foreseen", "can-apply -f "+b.writeManifest()), "nodes", nodes)
	download := cost{elapsed: b.timeDownload(b.Config(lab.Admin))}
	compare("check --for 0s", ours("no problem found", "check --for 0s"), "the download", download)
}

func compare(name string, ours cost, otherName string, other cost) {
	show(name, "%v, %.2fx %s: %v", ours, ours.elapsed.Seconds()/other.elapsed.Seconds(), otherName, other)
}

// proposedManifest is a new DaemonSet that needs room and a port on every node.
const proposedManifest = `apiVersion: apps/v1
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

// writeManifest writes proposedManifest to a file, and returns its path.
func (b *bench) writeManifest() string {
	path := filepath.Join(b.t.TempDir(), "proposed.yaml")
	b.must(os.WriteFile(path, []byte(proposedManifest), 0o600))
	return path
}

// timeCommand returns the run with the median time, of five or as many as begin within 6 s. Each must print that text.
func (b *bench) timeCommand(model *exec.Cmd, expected string) cost {
	var costs []cost
	for first := time.Now(); len(costs) < 5 && time.Since(first) < 6*time.Second; {
		cmd := exec.Command(model.Path, model.Args[1:]...)
		cmd.Env = model.Env
		serverBefore := cpuTime(b.PID(lab.APIServer))
		began := time.Now()
		out, err := cmd.CombinedOutput()
		if !bytes.Contains(out, []byte(expected)) {
			b.t.Fatalf("%s: %v: %.500s", cmd, err, out)
		}
		costs = append(costs, cost{
			elapsed: time.Since(began).Round(time.Millisecond), server: cpuTime(b.PID(lab.APIServer)) - serverBefore,
		})
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.elapsed, b.elapsed) })
	return costs[len(costs)/2]
}
