//go:build unix

package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"kubevitals/diagnose"
	"kubevitals/diagnose/finding"
	"kubevitals/watch"
	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

// A labCluster is a real control plane on which the steps of one test run commands, one after another.
type labCluster struct {
	*lab.Plane
	watcher *lab.Watcher
	// dir is for the files that the steps write.
	dir, kubeconfig string
}

// journalTurn is held from a test's first change to its last undo. All tests share one journal, and undo refuses if
// the last change was made on another cluster.
var journalTurn sync.Mutex

// live adds the flag that points a command at the cluster.
func (c labCluster) live(args ...string) []string { return append(args, "--kubeconfig", c.kubeconfig) }

func TestCommandsOnRealControlPlanes(t *testing.T) {
	t.Parallel()
	lab.EachVersion(t, func(t *testing.T, p *lab.Plane) {
		c := labCluster{Plane: p, dir: t.TempDir(), kubeconfig: p.Kubeconfig(lab.Admin)}
		if p.Version == lab.New {
			front := p.Front()
			c.kubeconfig = p.Kubeconfig("front", func(cluster *api.Cluster, user *api.AuthInfo) {
				*cluster = api.Cluster{Server: front.URL, CertificateAuthorityData: front.CA}
				user.Token = p.Config(lab.Admin).BearerToken
			})
		}
		demo.Healthy.Stage(p.Stage)
		c.watcher = lab.Watch(t, p.Target(lab.Admin))
		c.checkWhileHealthy(t)
		c.recordIncidentsAndReplay(t)
		c.compareDumpsWithLive(t)
		c.fixAndUndo(t)
		c.useOtherContexts(t)
	}, lab.Old, lab.Middle, lab.New)
}

func (c labCluster) checkWhileHealthy(t *testing.T) {
	awaitReadyPods(c.watcher, "worker", "node-exporter", 4)
	expect(t, 0, "no problem found.*clock is 1h ahead", c.live("check", "--for", "4s")...)
	expect(t, 1, "Nothing to fix", c.live("fix", "node/worker-1", "--for", "0s")...)
	expect(t, 0, "worker-4", "__complete", "why", "--kubeconfig", c.kubeconfig, "worker/node-exporter", "")
}

func (c labCluster) recordIncidentsAndReplay(t *testing.T) {
	// The incidents run side by side, so one recording holds them all. The recorder prints what the live run finds.
	recorded := filepath.Join(c.dir, "night.kvr")
	told := &transcript{}
	ctx, stop := context.WithCancel(t.Context())
	var recording sync.WaitGroup
	recording.Go(func() { Run(ctx, c.live("kubevitals", "record", recorded), nil, told, told) })
	for _, sc := range demo.Incidents() {
		if sc.Cause != "" {
			sc.Stage(c.Stage)
		}
	}
	lab.Await(t, func() error {
		for _, sc := range demo.Incidents() {
			if !strings.Contains(told.String(), sc.Says) {
				return errors.New(told.String())
			}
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
	expect(t, 1, "paused", c.live("logs", "--node", "web-1")...)
	awaitReadyPods(c.watcher, "logging", "fluentd", 3)
	expect(t, 1,
		`logging-4 +selector-conflict +it lacks type=user.*logging-1 +runs.*worker-1 +not-selected +it lacks pool=logging`,
		c.live("why", "logging/fluentd")...)
}

func (c labCluster) compareDumpsWithLive(t *testing.T) {
	// Only these findings last and show in a dump. The others come and go, or need history.
	lasting := func(ids []string) []string {
		return slices.DeleteFunc(ids, func(id string) bool {
			return !regexp.MustCompile(`^(selector-conflict|stale-node)|^node-silent/Node/(db|app)`).MatchString(id)
		})
	}
	ids := findings(t, c.live("--for", "0s")...)
	if slices.ContainsFunc(ids, func(id string) bool { return strings.Contains(id, "/worker-") }) {
		t.Errorf("on nodes that have been well for a while, a fresh start finds %v", ids)
	}
	c.watcher.Await("showing all that lasts", func(s *watch.Snapshot) bool {
		var ids []string
		for _, f := range new(diagnose.Engine).Diagnose(s).Findings {
			if f.Severity != finding.Info {
				ids = append(ids, f.ID)
			}
		}
		return len(lasting(ids)) == 6
	})
	want := lasting(findings(t, c.live("--for", "2s")...))
	if len(want) != 6 {
		t.Fatalf("the live run gives %v", want)
	}
	kinds := []string{"get", "nodes,namespaces,daemonsets,pods,events", "--all-namespaces", "-o"}
	folder := filepath.Join(c.dir, "folder")
	c.Kubectl("cluster-info", "dump", "--namespaces", "default", "--output-directory", folder)
	for _, format := range []string{"yaml", "json"} {
		path := filepath.Join(c.dir, format)
		if err := os.WriteFile(path, []byte(c.Kubectl(append(kinds, format)...)), 0o600); err != nil {
			t.Fatal(err)
		}
		// Between two pods of a loop, a dump shows only an annotation that may be idle.
		loops := func(id string) bool { return c.Version == lab.Old && strings.HasPrefix(id, "selector") }
		got := slices.DeleteFunc(lasting(findings(t, "--from", path)), loops)
		if !slices.Equal(got, slices.DeleteFunc(slices.Clone(want), loops)) {
			t.Errorf("the %s dump gives %v, the live run %v", format, got, want)
		}
	}
	expect(t, 1, "blind: namespaces missing.*same machine is now app-new", "check", "--from", folder)
}

func (c labCluster) fixAndUndo(t *testing.T) {
	journalTurn.Lock()
	defer journalTurn.Unlock()
	fix := []string{"fix", "daemonset/fluentd", "-n", "logging"}
	expect(t, 1, "restarts 3 pods.*kubectl .* patch.*Nothing was changed", c.live(fix...)...)
	expect(t, 1, "read-only", c.live(append(fix, "--yes", "--readonly")...)...)
	expect(t, 0, "Verified: .*3 of 3 ready", c.live(append(fix, "--yes")...)...)
	expect(t, 1, "is Ready; type the name, or pass --force",
		c.live("fix", "node/worker-1", "--remedy", "delete-node", "--yes")...)
	expect(t, 1, "app-1 calls for delete-node, but worker-1 calls for no fix",
		c.live("fix", "node/app-1", "node/worker-1", "--for", "1s")...)
	expect(t, 0, "Undo: Add type=user.*Verified", c.live("undo", "--yes")...)
	expect(t, 0, "Undone", "undo", "--list")
}

func (c labCluster) useOtherContexts(t *testing.T) {
	expect(t, 2, "could not tell: nodes forbidden", "check", "--for", "0s", "--kubeconfig", c.Kubeconfig(lab.Alice))
	config, _ := clientcmd.LoadFromFile(c.kubeconfig)
	config.Clusters["dead"] = &api.Cluster{Server: "https://" + strings.Replace(c.Address, "6443", "6444", 1)}
	config.Contexts["dead"] = &api.Context{Cluster: "dead", AuthInfo: c.ContextName()}
	if err := clientcmd.WriteToFile(*config, c.kubeconfig+".both"); err != nil {
		t.Fatal(err)
	}
	expect(t, 1, "dead: could not tell.*refused.*lab-.* problems", "check",
		"--all-contexts", "--for", "0s", "--kubeconfig", c.kubeconfig+".both")
	elsewhere := []string{
		"--context", "dead", "--cluster", c.ContextName(), "--for", "0s", "--kubeconfig", c.kubeconfig + ".both",
	}
	expect(t, 1, `^lab-\S+ \(via dead\): `, append([]string{"check"}, elsewhere...)...)
	expect(t, 1, `Context\s+lab-\S+ \(via dead\)`, append([]string{"fix", "node/app-1"}, elsewhere...)...)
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

	p.Kill(lab.Controllers)
	nodes[0].Die()
	// This server does not stamp renewals.
	expect(t, 1, `n-1: no heartbeat for [^\n]* yet still Ready`, live("check", "--for", "40s")...)
	p.Signal(lab.Etcd, syscall.SIGSTOP)
	expect(t, 2, "no answer", live("check", "--for", "0s", "--request-timeout", "2s")...)
}
