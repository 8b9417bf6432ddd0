//go:build unix

package nodelog

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestANodeCannotSmuggleAnythingIntoTheCommand(t *testing.T) {
	template := RemoteCommand{"tool", "core@{address}", "--id={instance}", "{node}", "{command}"}
	target := RemoteTarget{Node: "n1", Address: "2001:db8::1", ProviderID: "aws:///zone/i-0b6f", Command: "echo {node}"}
	if got, err := template.Fill(target); err != nil ||
		!slices.Equal(got, []string{"tool", "core@2001:db8::1", "--id=i-0b6f", "n1", "echo {node}"}) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, target.Address = range []string{"", "-oProxyCommand=x", "a b", "a;b", "$(a)", "a\n"} {
		if got, err := template.Fill(target); err == nil {
			t.Errorf("got %q", got)
		}
	}
}

func TestWhatALogCommandIsGoodFor(t *testing.T) {
	for text, want := range map[string]struct {
		advice bool
		login  string
	}{
		"": {},
		"ssh -J bastion core@{address} {command}":                    {true, "ssh -J bastion core@{address}"},
		"gcloud compute ssh {instance} --command {command}":          {advice: true},
		"on-node {node} {command}":                                   {advice: true},
		"ssh bastion ssh {node} {command}":                           {advice: true},
		"ssh {node} sudo {command}":                                  {advice: true},
		"talosctl -n {address} logs kubelet":                         {},
		"sshpass -p hunter2 ssh {node} {command}":                    {},
		"oc --token sha256~k3Jq9vXw2 debug node/{node} -- {command}": {},
	} {
		command := RemoteCommand(strings.Fields(text))
		if got := command.ForAdvice() != nil; got != want.advice {
			t.Errorf("%q is for advice: %v", text, got)
		}
		if got := strings.Join(command.ForLogin(), " "); got != want.login {
			t.Errorf("%q logs in with %q", text, got)
		}
	}
}

func TestRunSaysWhyItFailed(t *testing.T) {
	for script, want := range map[string]string{
		"echo banner >&2; echo no route >&2; exit 255": "sh failed: no route",
		"exit 3":   "exit status 3",
		"exec yes": "more than 32 MiB",
	} {
		if _, err := RunRemote(t.Context(), []string{"sh", "-c", script}, nil, io.Discard); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", script, err)
		}
	}
}

func TestRunLetsItPrompt(t *testing.T) {
	var terminal strings.Builder
	out, err := RunRemote(t.Context(), []string{"sh", "-c", `echo code: >&2; read code; echo "got $code"`},
		strings.NewReader("42\n"), &terminal)
	if err != nil || string(out) != "got 42\n" || terminal.String() != "code:\n" {
		t.Errorf("got %q, %q, %v", out, &terminal, err)
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeoutCause(t.Context(), 10*time.Millisecond, errors.New("too late"))
	defer cancel()
	_, err := RunRemote(ctx, []string{"sleep", "1000"}, nil, io.Discard)
	if err == nil || err.Error() != "sleep: too late" {
		t.Errorf("got %v", err)
	}
}
