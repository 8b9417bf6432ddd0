package login

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	v1 "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"

	"kubevitals/watch/process"
	"kubevitals/watch/words"
)

const (
	// pluginTimeout leaves time for a login in a browser.
	pluginTimeout = 3 * time.Minute
	// pluginRest is the least time between runs whose outcome was of no use. It doubles.
	pluginRest = time.Minute
)

// Options say how a plugin may reach the user.
type Options struct {
	// Terminal, if set, lends the terminal while run runs.
	Terminal func(run func())
	// Turn, if set, has room for one, and keeps several plugins from running at once.
	Turn chan struct{}
}

// A Plugin runs a kubeconfig's exec credential plugin. client-go's own runner
// has no timeout, writes over the screen, runs again for every 401, and does
// not tell when credentials expire, so they could not be renewed without a gap.
type Plugin struct {
	mu       sync.Mutex
	command  string // with its arguments and environment, to notice an edit
	status   *v1.ExecCredentialStatus
	accepted bool // the server took status at least once
	err      error
	retry    *wait.Backoff // nil until a run has been of no use
	next     time.Time     // the earliest that it may run
	renew    time.Time
}

// Apply replaces config's exec stanza by the credentials that it yields.
func (p *Plugin) Apply(ctx context.Context, config *rest.Config, o Options, progress func(string)) error {
	e := config.ExecProvider
	if e == nil {
		return nil
	}
	defer func() { config.ExecProvider = nil }()
	if config.BearerToken != "" || config.Username != "" || len(config.CertData) > 0 || config.CertFile != "" {
		return nil // as in kubectl, explicit credentials win
	}
	program, err := permitted(e.Command)
	if err != nil {
		return err
	}
	p.mu.Lock()
	if command := fmt.Sprint(e.Command, e.Args, e.Env); command != p.command {
		p.command, p.status, p.retry, p.next = command, nil, nil, time.Time{}
	}
	status, err, mayPrompt := p.status, p.err, p.retry == nil
	run := (status == nil || p.due()) && !time.Now().Before(p.next)
	p.mu.Unlock()

	if run {
		if !mayPrompt {
			o.Terminal = nil // only the operator asks for a second prompt
		}
		release := await(ctx, o.Turn)
		status, err = obtain(ctx, program, config, o.Terminal, progress)
		release()
		p.mu.Lock()
		p.status, p.err, p.accepted = status, err, false
		switch {
		case err == nil:
			p.next, p.renew = time.Now().Add(5*time.Second), renewal(status)
		case ctx.Err() == nil:
			p.rest()
		}
		p.mu.Unlock()
	}
	if status == nil {
		return err
	}
	config.BearerToken = status.Token
	config.CertData, config.KeyData = []byte(status.ClientCertificateData), []byte(status.ClientKeyData)
	return nil
}

// await takes the turn. A plugin that hangs loses it after a while.
func await(ctx context.Context, turn chan struct{}) (release func()) {
	if turn == nil {
		return func() {}
	}
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	release = sync.OnceFunc(func() { <-turn })
	time.AfterFunc(10*time.Second, release)
	return release
}

// due reports whether the credentials are to be renewed. The caller holds mu.
func (p *Plugin) due() bool {
	return p.status != nil && !p.renew.IsZero() && time.Now().After(p.renew)
}

// renewal is a little before the credentials expire or, if the plugin has just
// handed back nearly spent ones from its cache, when they do.
func renewal(status *v1.ExecCredentialStatus) time.Time {
	const early = 30 * time.Second
	if status.ExpirationTimestamp == nil {
		return time.Time{}
	}
	if end := status.ExpirationTimestamp.Time; time.Until(end) > 2*early {
		return end.Add(-early)
	}
	return status.ExpirationTimestamp.Time
}

// Expired reports whether it is time to Apply again.
func (p *Plugin) Expired() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.due() && !time.Now().Before(p.next)
}

func (p *Plugin) rest() {
	p.retry = cmp.Or(p.retry, &wait.Backoff{Duration: pluginRest, Factor: 2, Steps: 5})
	p.next = time.Now().Add(p.retry.Step())
}

// Verdict takes the server's answer to the credentials.
func (p *Plugin) Verdict(accepted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.status == nil:
	case accepted:
		p.accepted, p.retry = true, nil
	case p.accepted:
		p.status, p.next = nil, time.Time{}
	default:
		p.status, p.err = nil, errors.New("the server rejects the login plugin's credentials (401); log in again")
		p.rest()
	}
}

// ClearFailure lets a plugin that failed run again at once.
func (p *Plugin) ClearFailure() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retry, p.next = nil, time.Time{}
}

// obtain first runs the plugin in the background, since most need no terminal,
// and gives it the terminal if that fails.
func obtain(
	ctx context.Context, program string, config *rest.Config, terminal func(func()), progress func(string),
) (status *v1.ExecCredentialStatus, err error) {
	e := config.ExecProvider
	if e.InteractiveMode == api.AlwaysExecInteractiveMode {
		err = fmt.Errorf("the login plugin %s needs a terminal; use :login in the dashboard, or run kubectl once", e.Command)
	} else if status, err = runPlugin(ctx, program, config, false, progress); err == nil {
		return status, nil
	}
	if terminal != nil && e.InteractiveMode != api.NeverExecInteractiveMode && ctx.Err() == nil &&
		!errors.Is(err, exec.ErrNotFound) {
		terminal(func() { status, err = runPlugin(ctx, program, config, true, func(string) {}) })
	}
	return status, err
}

func runPlugin(
	ctx context.Context, program string, config *rest.Config, interactive bool, progress func(string),
) (*v1.ExecCredentialStatus, error) {
	e := config.ExecProvider
	info, err := execInfo(config, interactive)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pluginTimeout, errors.New("no answer in "+words.Duration(pluginTimeout)))
	defer cancel()
	cmd := exec.CommandContext(ctx, program, e.Args...)
	cmd.Env = append(os.Environ(), "KUBERNETES_EXEC_INFO="+info)
	for _, v := range e.Env {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
	var stdout bytes.Buffer
	said := &transcript{progress: func(text string) { progress("waiting for the login plugin " + e.Command + text) }}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, said, time.Second
	if interactive {
		cmd.Stdin, cmd.Stderr = os.Stdin, io.MultiWriter(os.Stderr, said)
	} else {
		process.Detach(cmd)
	}
	said.progress("")
	if err = cmd.Run(); err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	switch {
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("login plugin %s: %w; install it. %s", e.Command, exec.ErrNotFound, e.InstallHint)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("the login plugin %s failed (%s)%s", e.Command, err.Error(), said)
	}
	var reply v1.ExecCredential
	if json.Unmarshal(stdout.Bytes(), &reply) != nil || reply.Status == nil ||
		reply.Status.Token+reply.Status.ClientCertificateData == "" {
		return nil, fmt.Errorf("the login plugin %s printed no ExecCredential%s", e.Command, said)
	}
	return reply.Status, nil
}

// execInfo is the plugin's input. Its form is the same in v1beta1 and v1.
func execInfo(config *rest.Config, interactive bool) (string, error) {
	e := config.ExecProvider
	info := v1.ExecCredential{
		TypeMeta: metav1.TypeMeta{APIVersion: e.APIVersion, Kind: "ExecCredential"},
		Spec:     v1.ExecCredentialSpec{Interactive: interactive},
	}
	if e.ProvideClusterInfo {
		cluster, err := rest.ConfigToExecCluster(config)
		if err != nil {
			return "", err
		}
		info.Spec.Cluster = &v1.Cluster{}
		if err := v1.Convert_clientauthentication_Cluster_To_v1_Cluster(cluster, info.Spec.Cluster, nil); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(info)
	return string(text), err
}

// A transcript keeps the end of what a plugin says, and passes it on as it
// comes: it may be the address at which to log in.
type transcript struct {
	text     string
	progress func(string)
}

func (t *transcript) Write(p []byte) (int, error) {
	t.text += string(p)
	t.text = t.text[max(0, len(t.text)-600):]
	t.progress(t.String())
	return len(p), nil
}

func (t *transcript) String() string {
	return strings.TrimSuffix(": "+strings.Join(strings.Fields(words.Clean(t.text)), " "), ": ")
}
