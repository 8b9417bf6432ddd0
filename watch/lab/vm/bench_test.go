//go:build linux

package vm_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"kubevitals/watch/lab"
	"kubevitals/watch/lab/vm"
)

var machines = flag.Int("guests", 0, "run the tests of real nodes, on this many machines at once; each fills a core")

// programVariable holds the path of the built program.
const programVariable = "KUBEVITALS_LAB_PROGRAM"

func TestMain(m *testing.M) {
	flag.Parse()
	if *machines > 0 && os.Getenv(programVariable) == "" { // before Isolate, since modules may have to be fetched
		program := filepath.Join(lab.Dir(), "kubevitals")
		if out, err := exec.Command("go", "build", "-o", program, "kubevitals").CombinedOutput(); err != nil {
			fmt.Fprintf(os.Stderr, "go build: %v\n%s", err, out)
			os.Exit(1)
		}
		_ = os.Setenv(programVariable, program) // the name is a valid one
	}
	vm.Isolate()
	m.Run()
}

// network skips the test unless real nodes can run here, and were asked for.
func network(t *testing.T) *vm.Network {
	n := vm.NewNetwork(t)
	if *machines == 0 {
		t.Skip("real nodes need the cores to themselves; run: go test ./watch/lab/vm -timeout 3h -guests 2")
	}
	return n
}

// A bench is the built program, watching a cluster of real nodes on a screen of 80x24.
type bench struct {
	*testing.T
	cluster *vm.Cluster
	screen  *lab.Terminal
	home    string
}

func newBench(t *testing.T, n *vm.Network) *bench {
	b := &bench{T: t, cluster: n.Start(t, vm.NoTunnel), home: t.ArtifactDir()} // which -artifacts keeps
	b.openDashboard()
	return b
}

func (b *bench) openDashboard() {
	b.screen = lab.StartTerminal(b.T, b.command(), 80, 24)
	b.screen.Expect("live")
}

// useSSH writes settings whose logCommand reaches any machine in the way that it reaches this one.
func (b *bench) useSSH(n *vm.Node) {
	ssh, err := exec.LookPath("ssh")
	if err != nil {
		b.Fatal(err)
	}
	options := n.SSH()[1 : len(n.SSH())-1]
	command, _ := json.Marshal(slices.Concat([]string{ssh}, options, []string{"root@{address}", "{command}"}))
	settings := fmt.Sprintf("contexts: [{match: '*', logCommand: %s, debugImage: %q}]", command, vm.Image)
	b.write(".config/kubevitals/settings.yaml", settings, 0o600)
}

func (b *bench) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Getenv(programVariable), args...)
	cmd.Env = []string{
		"TERM=xterm-256color", "LANG=C.UTF-8", "HOME=" + b.home, "PATH=" + b.home,
		"KUBECONFIG=" + filepath.Join(b.cluster.Dir, lab.Admin+".kubeconfig"),
	}
	return cmd
}

// run returns what a command prints, and demands the exit status.
func (b *bench) run(status int, args ...string) []byte {
	b.Helper()
	cmd := b.command(args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != status {
		b.Fatalf("kubevitals %s: want status %d, got %v\n%s%s", strings.Join(args, " "), status, err, out, &stderr)
	}
	return out
}

// A finding holds the fields of the JSON report that these tests read, as a user's script would.
type finding struct {
	ID, Rule, Severity, Confidence, Summary string
	// Cause is the ID of the finding of which this one is a symptom.
	Cause string
}

// stories returns the findings above info that are no symptom of another.
func (b *bench) stories(status int, args ...string) []finding {
	b.Helper()
	var report struct{ Findings []finding }
	if err := json.Unmarshal(b.run(status, append(args, "-o", "json")...), &report); err != nil {
		b.Fatal(err)
	}
	command := strings.Join(args[:min(2, len(args))], " ")
	var stories []finding
	for _, f := range report.Findings {
		b.Logf("%s: %s %s, %s, under %q: %s", command, f.Severity, f.ID, f.Confidence, f.Cause, f.Summary)
		if f.Severity != "info" && f.Cause == "" {
			stories = append(stories, f)
		}
	}
	return stories
}

// replay quits the dashboard, and returns the stories of all that it saw.
func (b *bench) replay(status int) []finding {
	b.Helper()
	b.screen.Type("q")
	b.screen.Wait()
	history, _ := filepath.Glob(filepath.Join(b.home, ".local/state/kubevitals/history/*"))
	if len(history) != 1 {
		b.Fatalf("the history is in %v", history)
	}
	return b.stories(status, "check", "--from", history[0])
}

// A cause is the rule of a finding, or several joined by |, and a pattern for its summary.
type cause struct{ rule, says string }

// shows waits until the cause heads the screen.
func (b *bench) shows(c cause) {
	b.Helper()
	// A headline names any workloads that are hurt before it names the cause.
	const headline = `\[1 Findings.*\n. (CRIT|WARN) \S+ ([^:]+ (down|short of pods): )?`
	b.Log(b.screen.Expect(headline + strings.ReplaceAll(c.says, ".*", `(?s:.{0,120})`)))
}

// only demands one story, headed by the cause.
func (b *bench) only(c cause, who string, stories []finding) {
	b.Helper()
	if len(stories) != 1 || !slices.Contains(strings.Split(c.rule, "|"), stories[0].Rule) ||
		!regexp.MustCompile(c.says).MatchString(stories[0].Summary) {
		b.Errorf("%s should have one story, of %s, saying %q", who, c.rule, c.says)
	}
}

// names demands the cause on the screen, from an operator who comes only now, and in the report of the whole watch.
func (b *bench) names(c cause) {
	b.Helper()
	b.shows(c)
	b.only(c, "a new check", b.stories(1, "check"))
	b.only(c, "the replay", b.replay(1))
}

func (b *bench) write(name, content string, mode os.FileMode) string {
	b.Helper()
	path := filepath.Join(b.home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), mode)); err != nil {
		b.Fatal(err)
	}
	return path
}

// journalNames gives the logs command the machine's whole journal, as files and as text, and demands the cause.
// An empty cause demands that the command finds nothing.
func (b *bench) journalNames(n *vm.Node, c cause) {
	b.Helper()
	n.Monitor("block_set_io_throttle disk 0 0 0 0 0 0")
	for name, script := range map[string]string{
		"journal.tar": "journalctl --sync; tar -C /var/log -cf - journal || [ $? = 1 ]", // it is being written
		"journal.txt": "journalctl --no-pager",
	} {
		if path := b.write(name, n.Run(script), 0o600); c.rule == "" {
			b.stories(0, "logs", path)
		} else {
			b.only(c, name, b.stories(1, "logs", path))
		}
	}
}
