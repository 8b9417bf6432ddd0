//go:build unix

package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/watch"
	"kubevitals/watch/lab"
)

// sampleRecording has a stale node, a selector conflict and a pod in an illegal phase.
const sampleRecording = "../../watch/recording/testdata/format-1.kvr"

func TestMain(m *testing.M) {
	home, _ := os.MkdirTemp("", "home")
	for _, name := range []string{"XDG_STATE_HOME", "XDG_CONFIG_HOME", "KUBECONFIG"} {
		_ = os.Setenv(name, filepath.Join(home, name))
	}
	m.Run()
	_ = os.RemoveAll(home)
}

// run runs a command in this process.
func run(stdin string, args ...string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = Run(context.Background(), append([]string{"kubevitals"}, args...), strings.NewReader(stdin), &out, &errs)
	return status, out.String(), errs.String()
}

// A transcript can be read while a command writes to it.
type transcript struct {
	mu   sync.Mutex
	text string
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text += string(p)
	return len(p), nil
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text
}

// expect runs a command once, and demands its status and that its output matches.
func expect(t *testing.T, status int, pattern string, args ...string) string {
	t.Helper()
	got, stdout, stderr := run("", args...)
	if got != status || !regexp.MustCompile("(?s)"+pattern).MatchString(stdout+stderr) {
		command := strings.Join(args, " ")
		t.Fatalf("kubevitals %s: status %d, want %d and %q\n%s%s", command, got, status, pattern, stdout, stderr)
	}
	return stdout
}

// awaitFindings waits until the cluster is in a state that has findings with these IDs.
// A command that is run afterwards has to be right at its first try.
func awaitFindings(w *lab.Watcher, ids ...string) {
	w.Await(fmt.Sprint("showing ", ids), func(s *watch.Snapshot) bool {
		d := new(diagnose.Engine).Diagnose(s)
		return !slices.ContainsFunc(ids, func(id string) bool { return d.Finding(id) == nil })
	})
}

// awaitReadyPods waits until a DaemonSet has that many ready pods.
func awaitReadyPods(w *lab.Watcher, namespace, name string, want int) {
	w.Await(fmt.Sprint(want, " ready pods of ", name), func(s *watch.Snapshot) bool {
		ready := 0
		for p := range s.Pods() {
			if p.Namespace == namespace && strings.HasPrefix(p.Name, name) && p.Ready {
				ready++
			}
		}
		return ready == want
	})
}

// findings lists the IDs above info in check's JSON, and proves that no list in it is null.
func findings(t *testing.T, args ...string) (ids []string) {
	t.Helper()
	_, stdout, stderr := run("", append([]string{"check", "-o", "json"}, args...)...)
	var r report.Report
	if err := json.Unmarshal([]byte(stdout), &r); err != nil || r.Schema != 1 || strings.Contains(stdout, ": null") {
		t.Fatalf("%v\n%s%s", err, stdout, stderr)
	}
	for _, f := range r.Findings {
		if f.Severity != finding.Info {
			ids = append(ids, f.ID)
		}
	}
	slices.Sort(ids)
	return ids
}
