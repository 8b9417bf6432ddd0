//go:build linux

package ui_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd/api"

	"kubevitals/watch/lab"
	"kubevitals/watch/words"
)

func TestPoorTerminals(t *testing.T) {
	t.Parallel()
	for _, env := range []string{
		"LANG=C", "LANG=en_US.ISO-8859-1", "NO_COLOR=1", "TERM=vt100", "TERM=linux", "TERM=screen", "TERM=unheard-of",
		"HOME=/proc/none", "HOME=",
	} {
		s := launch(t, t.TempDir(), []string{env}, "--demo", "--context", "demo-healthy")
		shown := s.Expect("All is well", `[>▶] INFO`, "q quit")
		wantASCII := strings.HasPrefix(env, "LANG") || env == "TERM=vt100"
		// The footer has one question mark. Any other stands for a character that the terminal lacks.
		isASCII := strings.Count(shown, "?") <= 1 && len(shown) == utf8.RuneCountInString(shown)
		if wantASCII && !isASCII {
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
		s.press(ctrlC, "NOT CONNECTED", "login plugin sh failed.* Token 1:")
		s.press(":login"+enter, "Token 2:")
		time.Sleep(3 * time.Second / 2) // the fault itself: this prompt outlasts the allowance for the first one's interrupt
		s.press(ctrlC, "NOT CONNECTED", "login plugin sh failed.* Token 2:")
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
			stat, err := os.ReadFile("/proc/" + strings.TrimSpace(string(text)) + "/stat")
			isZombie := bytes.Contains(stat, []byte(") Z "))
			if err == nil && !isZombie {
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
	_, err := os.Stat(sshd)
	lacksRunDir := err == nil && os.Geteuid() == 0 && exec.Command(sshd, "-t", "-f", os.DevNull).Run() != nil
	if err != nil || lacksRunDir {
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
