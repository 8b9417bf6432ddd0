//go:build unix

package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/ui/settings"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

func TestMain(m *testing.M) {
	home, _ := os.MkdirTemp("", "home")
	for _, name := range []string{"XDG_STATE_HOME", "XDG_CONFIG_HOME", "KUBECONFIG"} {
		_ = os.Setenv(name, filepath.Join(home, name))
	}
	m.Run()
	_ = os.RemoveAll(home)
}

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

// awaitReadyPods waits until a DaemonSet has that many.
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

func TestBadInputNamesTheCauseAndTheNextStep(t *testing.T) {
	// The port is taken on 127.0.0.1, so nobody else can come to listen on it at 127.0.0.2.
	taken, _ := net.Listen("tcp", "127.0.0.1:0")
	defer taken.Close()
	closed := strings.Replace(taken.Addr().String(), ".1:", ".2:", 1)
	website := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "<html>")
	}))
	defer website.Close()
	for command, want := range map[string]string{
		"--demo":                           "needs a terminal.*kubevitals check",
		"chekc":                            "did you mean check",
		"check":                            "is missing or names no cluster; check the path",
		"check --readonli":                 "did you mean --readonly",
		"check -o yaml":                    "use text, json, markdown",
		"check --for -1s":                  "cannot be negative",
		"check --demo --context dmeo":      "did you mean demo",
		"check --demo -n loging":           "did you mean logging",
		"check --from nothing.kvr":         "no such file",
		"check --from cli.go":              "found no Kubernetes object",
		"check --server " + website.URL:    "does not answer like a Kubernetes API server",
		"check --server https://" + closed: "connection refused.*check that",
		"why":                              "usage:",
		"why --demo -A ds/logging/fluend":  "did you mean logging/fluentd",
		"why --demo logging/fluend":        "did you mean logging/fluentd",
		"fix app-1":                        "node/app-1 or daemonset/app-1",
		"fix pod/web":                      "neither node/NAME nor daemonset/NAME",
		"fix --demo logging/fluend":        "did you mean logging/fluentd",
		"fix node/a --remedy delete-nod":   "did you mean delete-node",
		"fix node/a --from x":              "cannot be changed",
		"logs":                             "give files",
		"logs cli.go":                      "no kubelet log line.*journalctl",
		"rules stale-nod":                  "did you mean stale-node",
		"record cli.go --demo":             "already exists",
		"record x --demo --max-size lots":  "not a size",
	} {
		expect(t, 2, want, strings.Fields(command)...)
	}
}

func TestLogs(t *testing.T) {
	expect(t, 1, `paused 42.6s .* grace of 40s; .*the 409 is the effect.*stall.log:3: PUT`, "logs", "testdata/stall.log")
	expect(t, 1, `"seconds": 42.6`, "logs", "testdata/stall.log", "-o", "json")
	expect(t, 1, `node-b: its externalID changed.*Unable to delete.*198.51.100.9 is on none.*floating`, "logs",
		"testdata/identity.txt")
	if status, stdout, _ := run("I0304 10:15:30.400000 1 kubelet.go:1] all quiet", "logs", "-"); status != 0 ||
		!strings.Contains(stdout, "--v=6") {
		t.Errorf("status %d:\n%s", status, stdout)
	}
}

func TestAsAKubectlPlugin(t *testing.T) {
	var out strings.Builder
	if Run(t.Context(), []string{"/bin/kubectl-vitals", "check", "--help"}, nil, &out, &out) != 0 ||
		!strings.Contains(out.String(), "kubectl vitals check [flags]") || strings.Contains(out.String(), "kubevitals") {
		t.Error(&out)
	}
}

func TestCommandsOnRealControlPlanes(t *testing.T) {
	t.Parallel()
	lab.Each(t, func(t *testing.T, p *lab.Plane) {
		// The scenarios run side by side, so one recording holds them all.
		dir, kubeconfig := t.TempDir(), p.Kubeconfig(lab.Admin)
		if p.Version == lab.New {
			front := p.Front()
			kubeconfig = p.Kubeconfig("front", func(c *api.Cluster, user *api.AuthInfo) {
				*c, user.Token = api.Cluster{Server: front.URL, CertificateAuthorityData: front.CA}, p.Config(lab.Admin).BearerToken
			})
		}
		live := func(args ...string) []string { return append(args, "--kubeconfig", kubeconfig) }
		demo.Healthy.Stage(p.Stage)
		w := lab.Watch(t, p.Target(lab.Admin))
		awaitReadyPods(w, "worker", "node-exporter", 4)
		expect(t, 0, "no problem found.*clock is 1h ahead", live("check", "--for", "4s")...)
		expect(t, 1, "Nothing to fix", live("fix", "node/worker-1", "--for", "0s")...)
		expect(t, 0, "worker-4", live("__complete", "why", "--kubeconfig", kubeconfig, "worker/node-exporter", "")[:6]...)

		// What the live run found is what it tells of as it records.
		recorded, told := filepath.Join(dir, "night.kvr"), &transcript{}
		ctx, stop := context.WithCancel(t.Context())
		var recording sync.WaitGroup
		recording.Go(func() { Run(ctx, live("kubevitals", "record", recorded), nil, told, told) })
		for _, sc := range demo.Incidents() {
			if sc.Cause != "" {
				sc.Stage(p.Stage)
			}
		}
		lab.Await(t, func() error {
			if slices.ContainsFunc(demo.Incidents(), func(sc demo.Scenario) bool {
				return !strings.Contains(told.String(), sc.Says)
			}) {
				return errors.New(told.String())
			}
			return nil
		})
		stop()
		recording.Wait()
		_, replay, _ := run("", "check", "--from", recorded, "-o", "json")
		for _, sc := range demo.Incidents() {
			if !strings.Contains(replay, `"rule": "`+sc.Cause) || !strings.Contains(replay, sc.Says) {
				t.Errorf("the replay lacks the %s of the live run:\n%s", sc.Cause, told)
			}
		}
		const postMortem = `\| Incident \| Start.*## Incident 1.*### Timeline.*## What was changed`
		expect(t, 1, postMortem, "check", "--from", recorded, "-o", "markdown")
		expect(t, 1, "paused", live("logs", "--node", "web-1")...)
		awaitReadyPods(w, "logging", "fluentd", 3)
		expect(t, 1,
			`logging-4 +selector-conflict +it lacks type=user.*logging-1 +runs.*worker-1 +not-selected +it lacks pool=logging`,
			live("why", "logging/fluentd")...)

		// Of the state, these last. The rest comes and goes, or needs history.
		lasting := func(ids []string) []string {
			return slices.DeleteFunc(ids, func(id string) bool {
				return !regexp.MustCompile(`^(selector-conflict|stale-node)|^node-silent/Node/(db|app)`).MatchString(id)
			})
		}
		if ids := findings(t, live("--for", "0s")...); slices.ContainsFunc(ids, func(id string) bool {
			return strings.Contains(id, "/worker-")
		}) {
			t.Errorf("on nodes that have been well for a while, a fresh start finds %v", ids)
		}
		w.Await("showing all that lasts", func(s *watch.Snapshot) bool {
			var ids []string
			for _, f := range new(diagnose.Engine).Diagnose(s).Findings {
				if f.Severity != finding.Info {
					ids = append(ids, f.ID)
				}
			}
			return len(lasting(ids)) == 6
		})
		want := lasting(findings(t, live("--for", "2s")...))
		if len(want) != 6 {
			t.Fatalf("the live run gives %v", want)
		}
		kinds := []string{"get", "nodes,namespaces,daemonsets,pods,events", "--all-namespaces", "-o"}
		folder := filepath.Join(dir, "folder")
		p.Kubectl("cluster-info", "dump", "--namespaces", "default", "--output-directory", folder)
		for _, format := range []string{"yaml", "json"} {
			path := filepath.Join(dir, format)
			if err := os.WriteFile(path, []byte(p.Kubectl(append(kinds, format)...)), 0o600); err != nil {
				t.Fatal(err)
			}
			// Between two pods of a loop, a dump shows only an annotation that may be idle.
			loops := func(id string) bool { return p.Version == lab.Old && strings.HasPrefix(id, "selector") }
			if got := lasting(findings(t, "--from", path)); !slices.Equal(slices.DeleteFunc(got, loops),
				slices.DeleteFunc(slices.Clone(want), loops)) {
				t.Errorf("the %s dump gives %v, the live run %v", format, got, want)
			}
		}
		expect(t, 1, "blind: namespaces missing.*same machine is now app-new", "check", "--from", folder)

		fix := []string{"fix", "daemonset/fluentd", "-n", "logging"}
		expect(t, 1, "restarts 3 pods.*kubectl .* patch.*Nothing was changed", live(fix...)...)
		expect(t, 1, "read-only", live(append(fix, "--yes", "--readonly")...)...)
		expect(t, 0, "Verified: .*3 of 3 ready", live(append(fix, "--yes")...)...)
		expect(t, 1, "is Ready; type the name, or pass --force",
			live("fix", "node/worker-1", "--remedy", "delete-node", "--yes")...)
		expect(t, 1, "app-1 calls for delete-node, but worker-1 calls for no fix",
			live("fix", "node/app-1", "node/worker-1", "--for", "1s")...)
		expect(t, 0, "Undo: Add type=user.*Verified", live("undo", "--yes")...)
		expect(t, 0, "Undone", "undo", "--list")

		expect(t, 2, "could not tell: nodes forbidden", "check", "--for", "0s", "--kubeconfig", p.Kubeconfig(lab.Alice))
		config, _ := clientcmd.LoadFromFile(kubeconfig)
		config.Clusters["dead"], config.Contexts["dead"] = &api.Cluster{
			Server: "https://" + strings.Replace(p.Address, "6443", "6444", 1),
		}, &api.Context{Cluster: "dead", AuthInfo: p.ContextName()}
		if err := clientcmd.WriteToFile(*config, kubeconfig+".both"); err != nil {
			t.Fatal(err)
		}
		expect(t, 1, "dead: could not tell.*refused.*lab-.* problems", "check",
			"--all-contexts", "--for", "0s", "--kubeconfig", kubeconfig+".both")
		elsewhere := []string{
			"--context", "dead", "--cluster", p.ContextName(), "--for", "0s", "--kubeconfig", kubeconfig + ".both",
		}
		expect(t, 1, `^lab-\S+ \(via dead\): `, append([]string{"check"}, elsewhere...)...)
		expect(t, 1, `Context\s+lab-\S+ \(via dead\)`, append([]string{"fix", "node/app-1"}, elsewhere...)...)
	}, lab.Old, lab.Middle, lab.New)
}

func TestHiddenDefaultAbsentControllerAndFrozenServer(t *testing.T) {
	t.Parallel()
	p := lab.Start(t, lab.Middle, lab.Options{DefaultSelector: "region=primary"})
	live := func(args ...string) []string {
		return append(args, "--kubeconfig", filepath.Join(p.Dir, "admin.kubeconfig"))
	}
	nodes := p.Pool("n", 3, func(i int, n *corev1.Node) { n.Labels["region"] = []string{"primary", "infra"}[i/2] })
	p.DaemonSet("n", "agent")
	awaitFindings(lab.Watch(t, p.Target(lab.Admin)), "selector-conflict/DaemonSet/n/agent")
	expect(t, 1, "the cluster default adds region=primary, which 1 target node lacks: n-3",
		live("check", "--for", "0s")...)
	p.Kubectl("create", "-f", "../../docs/rights.yaml")
	p.Kubectl("create", "-f", "../../docs/recorder.yaml")

	hub, err := session.NewHub(session.Options{
		Flags: &genericclioptions.ConfigFlags{}, Settings: &settings.Settings{},
		From: "../../watch/recording/testdata/format-1.kvr",
	})
	if err != nil {
		t.Fatal(err)
	}
	defer hub.Close()
	s, _ := hub.OpenInFront(hub.FirstContext)
	for path, want := range map[string]string{
		"/metrics": `kubevitals_findings{rule="stale-node",severity="critical"} 1`, "/healthz": "ok",
	} {
		w := httptest.NewRecorder()
		metricsHandler(s).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		if !strings.Contains(w.Body.String(), want) {
			t.Errorf("%s gives %s", path, w.Body)
		}
	}

	p.Kill(lab.Controllers)
	nodes[0].Die()
	// This server does not stamp renewals.
	expect(t, 1, `n-1: no heartbeat for [^\n]* yet still Ready`, live("check", "--for", "40s")...)
	p.Signal(lab.Etcd, syscall.SIGSTOP)
	expect(t, 2, "no answer", live("check", "--for", "0s", "--request-timeout", "2s")...)
}
