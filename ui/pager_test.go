//go:build linux

package ui_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"kubevitals/watch"
	"kubevitals/watch/lab"
)

// pagedTo is an environment in which alerts are added to that file. The command fails while FILE.down exists.
func pagedTo(t *testing.T, p *lab.Plane, file string) []string {
	const script = `if [ -e "$0.down" ]; then echo the chat is down >&2; exit 1; fi; cat >>"$0"`
	settings := fmt.Sprintf(`contexts: [{match: "*", notifyCommand: [sh, -c, %q, %q]}]`, script, file)
	write(t, file+".yaml", settings)
	return []string{"KUBECONFIG=" + p.Kubeconfig(lab.Admin), "KUBEVITALS_SETTINGS=" + file + ".yaml"}
}

func write(t *testing.T, file, text string) {
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// events gives the kind of each event in the file, and the rule that its alert began with.
func events(file string) (all []string) {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		var e struct{ Event, Alert string }
		if json.Unmarshal([]byte(line), &e) == nil { // the last line may be half written
			rule, _, _ := strings.Cut(e.Alert, "/")
			all = append(all, e.Event+" "+rule)
		}
	}
	return all
}

// awaitEvent waits until the file has an event with that prefix.
func awaitEvent(t *testing.T, file, prefix string) {
	t.Helper()
	lab.Await(t, func() error {
		if !slices.ContainsFunc(events(file), func(e string) bool { return strings.HasPrefix(e, prefix) }) {
			return fmt.Errorf("no %q among %q", prefix, events(file))
		}
		return nil
	})
}

// underNohup starts the program with its output on a terminal, which nohup itself would send to a file.
func underNohup(t *testing.T, home string, env []string, args ...string) screen {
	cmd := program(home, env, args...)
	shell := exec.Command("sh", append([]string{"-c", `trap '' HUP; exec "$@"`, "sh"}, cmd.Args...)...)
	shell.Dir = cmd.Dir
	shell.Env = cmd.Env
	return screen{lab.StartTerminal(t, shell, 200, 24), t}
}

func (s screen) signal(sig os.Signal) {
	if err := s.Process.Signal(sig); err != nil {
		s.t.Fatal(err)
	}
}

// TestADeadNodeIsToldOnce has a command that fails at first, a restart, and the node's fix.
func TestADeadNodeIsToldOnce(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{})
	home := t.TempDir()
	dead := p.Pool("data", 1)[0]
	p.StatefulSet("data", "postgres", 1)
	p.Until(func() bool { return p.Runs("data", "postgres-0") })
	p.Node("data-2")
	p.Node("data-3")
	for _, name := range []string{"logs", "metrics", "proxy"} {
		p.DaemonSet("data", name)
		p.Kubectl("rollout", "status", "daemonset", name, "-n", "data")
	}
	alerts := filepath.Join(home, "alerts")
	env := pagedTo(t, p, alerts)
	write(t, alerts+".down", "")
	recorder := underNohup(t, home, env, "record", home+"/nights/")
	recorder.Expect("ecording")
	recorder.signal(syscall.SIGHUP)

	dead.Die()
	recorder.Expect("CRIT", "the chat is down")
	if err := os.Remove(alerts + ".down"); err != nil {
		t.Fatal(err)
	}
	recorder.Expect("alerts are sent again")
	recorder.signal(syscall.SIGTERM)
	recorder.Wait()

	recorder = launch(t, home, env, "record", home+"/nights/")
	recorder.Expect("CRIT")
	said := output(home, env, "fix", "node/data-1", "--remedy", "out-of-service", "--yes", "--force")
	if !strings.Contains(string(said), "Verified") {
		t.Fatalf("%s", said)
	}
	dead.Resume()
	p.Kubectl("wait", "node", "data-1", "--for=condition=Ready")
	p.Kubectl("taint", "node", "data-1", "node.kubernetes.io/out-of-service-")
	awaitEvent(t, alerts, "end")
	if got := events(alerts); len(got) != 2 || !strings.HasPrefix(got[0], "begin") {
		t.Errorf("got %q", got)
	}
}

func TestTheRecorderTellsOfItsOwnTroubles(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{Bare: true})
	home := t.TempDir()
	p.Pool("shop", 1)
	alerts := filepath.Join(home, "alerts")
	recording := filepath.Join(home, "night.kvr")
	env := pagedTo(t, p, alerts)
	// The command must not inherit the limit that stands for a full disk.
	write(t, alerts+".yaml", fmt.Sprintf(
		`contexts: [{match: "*", notifyCommand: [sh, -c, 'ulimit -S -f unlimited; cat >>"$0"', %q]}]`, alerts))
	recorder := launch(t, home, env, "record", recording)
	recorder.Expect("ecording")
	limitFiles := func(size uint64) {
		limit := unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}
		if err := unix.Prlimit(recorder.Process.Pid, unix.RLIMIT_FSIZE, &limit, nil); err != nil {
			t.Fatal(err)
		}
	}
	lab.Await(t, func() error {
		if content, _ := os.ReadFile(recording); len(content) < 200 {
			return fmt.Errorf("the recording has %d bytes", len(content))
		}
		return nil
	})
	limitFiles(1)
	awaitEvent(t, alerts, "begin recording-fails")
	limitFiles(unix.RLIM_INFINITY)
	awaitEvent(t, alerts, "end recording-fails")

	p.Signal(lab.APIServer, syscall.SIGSTOP)
	awaitEvent(t, alerts, "begin cluster-lost")
	p.Signal(lab.APIServer, syscall.SIGCONT)
	awaitEvent(t, alerts, "end cluster-lost")
	if got := events(alerts); len(got) != 4 {
		t.Errorf("got %q", got)
	}
}

func TestADrainOutlivesAHangupUnderNohup(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.New, lab.Options{})
	p.Pool("shop", 1)
	p.StatefulSet("shop", "web", 1)
	p.Until(func() bool { return p.Runs("shop", "web-0") })
	p.Kubectl("annotate", "pod", "web-0", "-n", "shop", "karpenter.sh/do-not-disrupt=true")
	p.Node("shop-2")
	lab.Watch(t, p.Target(lab.Admin)).Await("the new node takes pods", func(s *watch.Snapshot) bool {
		n := s.Node("shop-2")
		return n.IsRegistered() && len(n.Node.Taints) == 0
	})
	env := []string{"KUBECONFIG=" + p.Kubeconfig(lab.Admin)}
	drain := underNohup(t, t.TempDir(), env, "fix", "node/shop-1", "--remedy", "drain", "--yes")
	drain.Expect("it has the annotation")
	drain.signal(syscall.SIGHUP)
	p.Kubectl("annotate", "pod", "web-0", "-n", "shop", "karpenter.sh/do-not-disrupt-")
	drain.Expect("Verified: .*StatefulSet shop/web is ready again")
}
