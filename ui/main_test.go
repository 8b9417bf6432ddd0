//go:build linux

package ui_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd/api"
	watchtools "k8s.io/client-go/tools/watch"

	"kubevitals/ui/cli"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
	"kubevitals/watch/words"
)

// The test binary is also the program, so these tests need no build of their own.
func TestMain(m *testing.M) {
	if os.Getenv("BE_KUBEVITALS") != "" {
		os.Exit(cli.Run(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr))
	}
	m.Run()
}

const (
	enter = "\r"
	esc   = "\x1b"
)

// A screen is the dashboard in a real pseudo-terminal of 80x24.
type screen struct {
	*lab.Terminal
	t *testing.T
}

// program is a command that runs kubevitals.
func program(home string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Dir = home
	cmd.Env = append([]string{
		"BE_KUBEVITALS=1", "TERM=xterm-256color", "LANG=C.UTF-8", "HOME=" + home, "PATH=" + os.Getenv("PATH"),
	}, env...)
	return cmd
}

// output is all that a command prints, whatever its exit status.
func output(home string, env []string, args ...string) []byte {
	text, _ := program(home, env, args...).CombinedOutput()
	return text
}

func launch(t *testing.T, home string, env []string, args ...string) screen {
	return screen{lab.StartTerminal(t, program(home, env, args...), 80, 24), t}
}

// press types, then waits for the screen to match.
func (s screen) press(keys string, patterns ...string) string {
	s.t.Helper()
	s.Type(keys)
	return s.Expect(patterns...)
}

// confirm presses y once, as a person does who has read the preview.
func (s screen) confirm(patterns ...string) {
	s.t.Helper()
	s.Expect("y apply")
	time.Sleep(time.Second / 2) // this is part of the input: the program refuses a y that follows at once
	s.press("y", patterns...)
}

func (s screen) quit() {
	s.t.Helper()
	s.Type("q")
	if status := s.Wait(); status != 0 || !s.Restored() {
		s.t.Errorf("status %d, terminal restored %v:\n%s", status, s.Restored(), s.Screen())
	}
}

func TestANightOnTwoClusters(t *testing.T) {
	t.Parallel()
	planes := []*lab.Plane{lab.Start(t, lab.Old, lab.Options{}), lab.Start(t, lab.New, lab.Options{})}
	both := []string{"KUBECONFIG=" + planes[0].Kubeconfig(lab.Admin) + ":" + planes[1].Kubeconfig(lab.Admin)}
	before, _ := os.ReadFile(planes[0].Kubeconfig(lab.Admin))
	var nights sync.WaitGroup
	for i, p := range planes {
		nights.Go(func() { t.Run(p.Version, func(t *testing.T) { night(t, p, fmt.Sprint("only", i), both) }) })
	}
	nights.Wait()

	s := launch(t, t.TempDir(), both)
	s.Expect("lab-1.9.8 live")
	s.press("/only"+enter, "only0-1")
	for i := range 6 {
		to := (i + 1) % 2
		if shown := s.press(":ctx "+planes[to].Version+enter, "^ lab-"+planes[to].Version); strings.Contains(shown,
			fmt.Sprint("only", 1-to)) {
			t.Fatalf("one cluster shows under the other's name:\n%s", shown)
		}
		s.press("/only"+enter, fmt.Sprint("only", to, "-1"), fmt.Sprint("!only", 1-to))
	}
	s.press(":ctx"+enter+"134", "Contexts", "lab-1.34.3", "!current")
	s.press(enter, "^ lab-1.34.3 live")
	s.press(":fleet"+enter, `lab-1.34.3 nodes \d`, `lab-1.9.8 nodes \d`)
	s.press(strings.Repeat("\x1b[<0;5;4M\x1b[<0;5;4m", 2), "^ lab-1.9.8 live", "!Fleet") // a double click
	planes[0].Kubectl("cordon", planes[0].Node("latecomer").Name)
	s.Expect("latecomer")
	s.quit()
	if after, _ := os.ReadFile(filepath.Join(planes[0].Dir, "admin.kubeconfig")); !bytes.Equal(before, after) {
		t.Error("the kubeconfig was rewritten")
	}
}

func night(t *testing.T, p *lab.Plane, pool string, env []string) {
	home, k := t.TempDir(), p.Pool(pool, 1)[0]
	k.Skew(time.Hour)
	s := launch(t, home, env, "--context", p.ContextName())
	s.Expect("All is well", "grace 10s", "clock is 1h ahead")
	p.Signal(lab.Controllers, syscall.SIGSTOP) // or the warning would last only seconds
	k.Stall()
	s.Expect(`WARN only.-1 heartbeat \d+s old: Unknown (in about|at any)`, `s Unknown in \ds|s, overdue`)
	p.Signal(lab.Controllers, syscall.SIGCONT)
	s.Expect(`CRIT only.-1 silent`, `\? Unknown`)
	k.Resume()
	s.Expect("All is well", `\?[■·]+ recovered`)

	var created atomic.Int64
	all, err := p.Client.CoreV1().Pods("logging").List(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	pods, err := watchtools.NewRetryWatcherWithContext(t.Context(), all.ResourceVersion,
		cache.NewListWatchFromClient(p.Client.CoreV1().RESTClient(), "pods", "logging", fields.Everything()))
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for e := range pods.ResultChan() {
			if e.Type == "ADDED" && strings.HasPrefix(e.Object.(*corev1.Pod).Name, "fluentd") {
				created.Add(1)
			}
		}
	}()
	demo.NamespaceSelector.Stage(p.Stage)
	s.Expect("▶ CRIT logging/fluentd its namespace adds type=user", "logging-4, logging-5, logging-6",
		"from the namespace annotation")
	if p.Version == lab.Old {
		s.Expect(`recreating [\d.]+ pods/s`)
	}
	s.press("f", "restarts 3 pods", "kubectl")
	s.confirm("Verified: .*3 of 3 ready")
	s.press(esc, "1 Findings")
	s.Type("4")
	lab.Await(t, func() error {
		if want := fmt.Sprint(" ", created.Load(), " created"); !strings.Contains(s.Screen(), want) {
			return fmt.Errorf("no %q on:\n%s", want, s.Screen())
		}
		return nil
	})
	s.press("1", "All is well")

	demo.RenamedMachine.Stage(p.Stage)
	s.Expect("same machine is now app-new")
	s.press("gf", "Delete the Node app-1")
	s.confirm("Verified: app-1 is gone")
	s.press(esc, "BACK app-new")

	// Our own process is suspended, and then the connection drops.
	if err := s.Process.Signal(syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	time.Sleep(lab.Grace * 7 / 10) // the fault itself
	if err := s.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	s.press(":status"+enter, "nothing seen for", "nodes live", "^ lab-\\S+ live")
	s.HangUp()
	s.Wait()
	s = launch(t, home, env, "--context", p.ContextName())
	s.Expect("live")
	s.press("2/only"+enter, `\?[■·]+ recovered`, "·", "q quit")
	s.press("J", "Delete the Node app-1", "Verified")
	s.quit()
}

func TestEveryScreenOfTheDemo(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	s := launch(t, home, nil, "--demo")
	s.Expect("DEMO", "recreating")
	s.press("/fluentd"+enter, "▶ CRIT logging/fluentd")
	s.press(enter, "Evidence", "Fixes")
	s.press(enter, "DaemonSet logging/fluentd", "logging-4 selector-conflict")
	s.press("y", "kind: DaemonSet")
	s.press(esc+esc, "Evidence") // as a slow link delivers them
	s.press(enter, "DaemonSet logging/fluentd", "logging-4 selector-conflict")
	s.press("f", "y apply")
	s.press(esc+"y", "kind: DaemonSet")
	s.press(esc, `\[DaemonSet logging`)
	s.press("d", "Node-Selector")
	s.press(esc, `\[DaemonSet logging`)
	s.press("/logging-1"+enter, "▶ logging-1")
	s.press(enter, "Node logging-1", "Transitions")
	s.press("/fluentd"+enter, "▶ logging/fluentd-")
	s.press("\x04", "Delete the pod logging/fluentd-", "!Delete the Node")
	s.press(esc, "▶ logging/fluentd-")
	s.press(enter, "Phases")
	s.press("\x04", "Delete the pod logging/fluentd-", "!Delete the Node")
	s.press(esc, "Phases")
	s.press(":ns all"+enter, "1 Findings")

	// Neither a paste nor a held key applies a fix, and nor do enter and esc.
	s.press("f", "y apply")
	s.press("\x1b[200~y\x1b[201~", "Pasted text is ignored")
	s.Type("yyyy" + enter) // the journal will show that it did nothing
	s.press("C", "Sent to the clipboard")
	if !bytes.Contains(s.Output(),
		[]byte("\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte("kubectl --context"))[:20])) {
		t.Error("nothing was sent by OSC 52")
	}
	s.press("\t", `Clear the node selector`, "nothing has been changed")
	s.press(esc, "1 Findings")
	s.press("J", "Nothing has been changed")
	s.press(esc, "1 Findings")
	s.press("m", "muted")
	s.press("M/\x15web-1"+enter, "paused")
	s.press("l", "key lines")
	s.press("jjj", "409 Conflict")
	s.press(esc, "1 Findings")

	// A Ready node needs its name, and marked rows share one plan.
	s.press("2/\x15worker"+enter, "▶ worker-")
	s.press("  \x04", `Type "2 nodes" to unlock`, "is Ready")
	s.press("y", `unlock y: y_`)
	s.press(esc, "2 Readiness")
	s.press("c", "Cordon worker-., and the same for worker-.")
	s.confirm("Verified: worker-. is cordoned; worker-. is cordoned")
	s.press("U", "Undo: Cordon")
	s.confirm("Verified")
	s.press(":ns all"+enter, "2 Readiness", "!cordoned")
	s.press("\x1b[<0;5;7M\x1b[<0;5;7m", `(?m)^▶ worker-4`) // a click

	s.press("2/\x15"+enter+"{", "PAST")
	s.press("f", "this is the past")
	s.press("[[[[[[p", "Playing")
	s.Expect("^ DEMO demo live")
	s.press("\x13", `Saved kubevitals-demo-.*\.kvr`)
	s.press("R", `Saved kubevitals-demo-.*\.md`)
	s.press("?", "open the selection")
	drawn := len(s.Output())
	s.Resize(1, 1)
	lab.Await(t, func() error {
		if !bytes.Contains(s.Output()[drawn:], []byte("\x1b[1;1H")) { // only a resize redraws the corner
			return errors.New("it has not drawn on one cell")
		}
		return nil
	})
	s.Resize(20, 5)
	s.Expect("Help")
	s.press(esc, "!Help")
	s.Resize(200, 60)
	s.Expect("5 Selector mismatches")
	s.quit()

	saved, _ := filepath.Glob(filepath.Join(home, "kubevitals-demo-*"))
	slices.SortFunc(saved, func(a, b string) int { return cmp.Compare(filepath.Ext(a), filepath.Ext(b)) })
	if text, _ := os.ReadFile(saved[1]); !bytes.Contains(text, []byte("changed: Cordon worker-")) {
		t.Errorf("the report says:\n%s", text)
	}
	s = launch(t, home, nil, "--from", saved[0])
	s.Expect("RECORDING", "logging/fluentd")
	s.press("f", "this is a file")
	s.quit()
}

func TestPoorTerminals(t *testing.T) {
	t.Parallel()
	for _, env := range []string{
		"LANG=C", "LANG=en_US.ISO-8859-1", "NO_COLOR=1", "TERM=vt100", "TERM=linux", "TERM=screen", "TERM=unheard-of",
		"HOME=/proc/none", "HOME=",
	} {
		s := launch(t, t.TempDir(), []string{env}, "--demo", "--context", "demo-healthy")
		shown := s.Expect("All is well", `[>▶] INFO`, "q quit")
		if ascii := strings.HasPrefix(env, "LANG") ||
			env == "TERM=vt100"; ascii && (strings.Count(shown, "?") > 1 || len(shown) != utf8.RuneCountInString(shown)) {
			t.Errorf("%s:\n%s", env, shown)
		}
		if env == "NO_COLOR=1" && regexp.MustCompile(`\x1b\[[\d;]*3[1-8][;m]`).Match(s.Output()) {
			t.Error("there is colour under NO_COLOR")
		}
		if err := s.Process.Signal(syscall.SIGTERM); err != nil || s.Wait() != 0 || !s.Restored() {
			t.Errorf("%s: SIGTERM did not end it cleanly: %v", env, err)
		}
	}
}

func TestOnAMaster(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.Middle, lab.Options{Bare: true})
	p.Pool("n", 1)[0].Condition(corev1.NodeReady, corev1.ConditionFalse, "Odd",
		"[red]\x1b[2J\x1b]0;owned\x07[:::http://x]text")
	const finding = `\[red\]\[:::http://x\]text`

	t.Run("a plugin that prompts gets the terminal and gives it back", func(t *testing.T) {
		// Prompts are numbered, because earlier ones show again while the terminal is still raw.
		const script = `[ -t 0 ] && echo >>"$0" && printf "Token $(wc -l <"$0"): " >&2 && read t && echo ` +
			`'{"status":{"token":"'$t'"}}'`
		kubeconfig := p.Kubeconfig("prompt", func(_ *api.Cluster, user *api.AuthInfo) {
			user.Exec = &api.ExecConfig{APIVersion: "client.authentication.k8s.io/v1",
				InteractiveMode: api.IfAvailableExecInteractiveMode, Command: "sh",
				Args: []string{"-c", script, filepath.Join(t.TempDir(), "prompts")}}
		})
		s := launch(t, t.TempDir(), nil, "--kubeconfig", kubeconfig)
		s.Expect("asks you to log in", "Token 1:")
		s.press("\x03", "NOT CONNECTED", "login plugin sh failed.* Token 1:")
		s.press(":login"+enter, "Token 2:")
		time.Sleep(3 * time.Second / 2) // the fault itself: this prompt outlasts the allowance for the first one's interrupt
		s.press("\x03", "NOT CONNECTED", "login plugin sh failed.* Token 2:")
		s.press(":login"+enter, "Token 3:")
		s.press(p.Config(lab.Admin).BearerToken+enter, "live", finding)
		s.quit()
	})
	t.Run("production, a user with one namespace, and no place to write", func(t *testing.T) {
		home := t.TempDir()
		settings := filepath.Join(home, "settings.yaml")
		if err := os.WriteFile(settings, []byte("contexts: [{match: lab-*, production: true}]"), 0o600); err != nil {
			t.Fatal(err)
		}
		s := launch(t, home, []string{"KUBEVITALS_SETTINGS=" + settings, "HOME=/proc/none"}, "--kubeconfig",
			p.Kubeconfig(lab.Admin))
		s.Expect("PRODUCTION", finding, "only in memory")
		s.press("f", `Type "n-1"`)
		s.Type("n-1")
		s.confirm("nothing was changed: cannot write the journal")
		s.quit()

		p.DaemonSet("n", "agent")
		p.Kubectl("-n", "n", "create", "role", "own", "--verb=list,watch", "--resource=pods,daemonsets")
		p.Kubectl("-n", "n", "create", "rolebinding", "own", "--role=own", "--user="+lab.Alice)
		p.AwaitRight(lab.Alice, "list", "pods", "n")
		s = launch(t, home, nil, "--kubeconfig", p.Kubeconfig(lab.Alice))
		s.Expect("type :ns NAME", "nodes forbidden")
		s.press(":ns n"+enter, "n/agent")
		s.quit()
	})
	t.Run("over ssh, with the server freezing and the connection dropping", func(t *testing.T) {
		home := t.TempDir()
		pid := filepath.Join(home, "pid")
		program, _ := filepath.Abs(os.Args[0])
		remote := "echo $$ >" + pid + "; exec " +
			words.Command("env", "BE_KUBEVITALS=1", "HOME="+home, program, "--kubeconfig", p.Kubeconfig(lab.Admin))
		s := screen{lab.StartTerminal(t, overSSH(t, home, remote), 80, 24), t}
		s.Expect("live", finding)
		s.press("c", "Cordon n-1")
		s.confirm("Verified")
		s.press(esc, "1 Findings")
		p.Signal(lab.APIServer, syscall.SIGSTOP)
		s.Expect("STALE", "no answer")
		s.press("f", "no fix is offered while the data is stale")
		p.Signal(lab.APIServer, syscall.SIGCONT)
		s.Expect("!STALE", "live")
		s.Close()
		lab.Await(t, func() error {
			text, _ := os.ReadFile(pid)
			if stat, err := os.ReadFile("/proc/" + strings.TrimSpace(string(text)) + "/stat"); err == nil &&
				!bytes.Contains(stat, []byte(") Z ")) {
				return errors.New("it outlives its connection")
			}
			return nil
		})
		launch(t, home, nil, "undo", "--list").Expect("Cordon n-1 Verified")
	})
}

// overSSH starts an sshd on loopback that admits one throwaway key, and returns a client's command.
func overSSH(t *testing.T, dir, remote string) *exec.Cmd {
	const sshd = "/usr/sbin/sshd"
	if _, err := os.Stat(sshd); err != nil ||
		exec.Command(sshd, "-t", "-f", os.DevNull).Run() != nil && os.Geteuid() == 0 {
		lab.Missing(t, "sshd is not installed, or lacks /run/sshd; install openssh-server")
	}
	key := filepath.Join(dir, "key")
	if out, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	host := fmt.Sprintf("127.%d.%d.2", 1+rand.IntN(250), 1+rand.IntN(250))
	server := lab.StartTerminal(t,
		exec.Command(sshd, "-D", "-e", "-f", os.DevNull, "-h", key, "-o", "ListenAddress="+host+":2222", "-o", "PidFile=none",
			"-o", "AuthorizedKeysFile="+key+".pub", "-o", "StrictModes=no", "-o",
			"AuthenticationMethods=publickey", "-o", "UsePAM=no"), 200, 24)
	server.Expect("Server listening")
	client := exec.Command("ssh", "-t", "-F", os.DevNull, "-i", key, "-p", "2222", "-o", "IdentitiesOnly=yes", "-o",
		"StrictHostKeyChecking=no", "-o", "UserKnownHostsFile="+os.DevNull, host, remote)
	client.Env = []string{"TERM=xterm"}
	return client
}
