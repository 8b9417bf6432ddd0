//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"kubevitals/watch/lab"
	"kubevitals/watch/words"
)

// longList opens a list of pods as kubectl get -o json saves it.
func (b *bench) longList() {
	const size = 139e6
	path := filepath.Join(b.t.TempDir(), "pods.json")
	file, err := os.Create(path)
	b.must(err)
	out := bufio.NewWriter(file)
	fmt.Fprint(out, "{\n    \"apiVersion\": \"v1\",\n    \"items\": [")
	pods := 0
	for written := 0; written < size; pods++ {
		p := b.newPod(pods/podsPerNode, "ReplicaSet", "web")
		p.APIVersion = "v1"
		p.Kind = "Pod"
		p.ManagedFields = nil
		item, err := json.MarshalIndent(p, "        ", "    ")
		b.must(err)
		n, _ := fmt.Fprintf(out, "%s\n        %s", words.Either(pods > 0, ",", ""), item) // Flush reports any error
		written += n
	}
	fmt.Fprint(out, "\n    ],\n    \"kind\": \"List\"\n}\n")
	b.must(out.Flush())
	b.must(file.Close())

	cmd := exec.Command(b.binary, "--from", path)
	began := time.Now()
	cmd.Env = []string{"TERM=xterm-256color", "HOME=" + b.t.TempDir()}
	m := lab.StartTerminal(b.t, cmd, 120, 40)
	m.Expect("DUMP")
	show("a JSON list of 139 MB", "%d pods in %v, and %s", pods, time.Since(began).Round(time.Millisecond), peakMemory(m))
	m.Close()
}
