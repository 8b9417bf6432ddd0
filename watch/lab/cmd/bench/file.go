//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"sigs.k8s.io/yaml"

	"kubevitals/watch/lab"
	"kubevitals/watch/words"
)

// files times check on dumps of the usual size and of ten times that, beside jq's mere count of their items.
func (b *bench) files() {
	jq, err := exec.LookPath("jq")
	b.must(err)
	for _, nodes := range []int{24, 240} {
		asJSON, asYAML := b.writeDumps(nodes)
		count := b.timeCommand(exec.Command(jq, ".items | length", asJSON), fmt.Sprint(nodes*(1+podsPerNode)))
		for _, path := range []string{asJSON, asYAML} {
			env := []string{"TERM=xterm-256color", "HOME=" + b.t.TempDir()}
			check := exec.Command(b.binary, "check", "--from", path)
			check.Env = env
			took := b.timeCommand(check, fmt.Sprintf("%d of %[1]d nodes", nodes)).elapsed

			dashboard := exec.Command(b.binary, "--from", path)
			dashboard.Env = env
			m := lab.StartTerminal(b.t, dashboard, 120, 40)
			m.Expect("DUMP")
			info, err := os.Stat(path)
			b.must(err)
			show(fmt.Sprintf("a dump of %s, %s", words.Bytes(float64(info.Size())), filepath.Ext(path)),
				"%v, %.2fx jq: %v; %s", took, took.Seconds()/count.elapsed.Seconds(), count.elapsed, peakMemory(m))
			m.Close()
		}
	}
}

// writeDumps saves that many nodes with their pods as kubectl get does, in JSON and in YAML. It returns both paths.
func (b *bench) writeDumps(nodes int) (asJSON, asYAML string) {
	var items []any
	for i, stored := range b.nodes[:nodes] {
		n := stored.DeepCopy()
		n.APIVersion = "v1"
		n.Kind = "Node"
		n.ManagedFields = nil
		items = append(items, n)
		for j := range podsPerNode {
			p := b.newPod(i, "ReplicaSet", fmt.Sprint("web-", (i+j)%300))
			p.APIVersion = "v1"
			p.Kind = "Pod"
			p.ManagedFields = nil
			items = append(items, p)
		}
	}
	asJSON = filepath.Join(b.t.TempDir(), "dump.json")
	text, err := json.MarshalIndent(map[string]any{"apiVersion": "v1", "items": items, "kind": "List"}, "", "    ")
	b.must(err)
	b.must(os.WriteFile(asJSON, text, 0o600))

	asYAML = filepath.Join(b.t.TempDir(), "dump.yaml")
	list := bytes.NewBufferString("apiVersion: v1\nitems:\n")
	for i := range items { // One by one takes far less memory.
		item, err := yaml.Marshal(items[i : i+1])
		b.must(err)
		list.Write(item)
	}
	list.WriteString("kind: List\n")
	b.must(os.WriteFile(asYAML, list.Bytes(), 0o600))
	return asJSON, asYAML
}
