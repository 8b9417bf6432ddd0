//go:build linux

package ui_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"kubevitals/watch/demo"
	"kubevitals/watch/lab"
)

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
		shown := s.press(":ctx "+planes[to].Version+enter, "^ lab-"+planes[to].Version)
		if strings.Contains(shown, fmt.Sprint("only", 1-to)) {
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

// night takes one cluster through a stalled kubelet, a selector conflict, a renamed machine and a restart of ours.
func night(t *testing.T, p *lab.Plane, pool string, env []string) {
	home := t.TempDir()
	k := p.Pool(pool, 1)[0]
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

	created := countCreatedFluentdPods(t, p)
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
	s.press("2/only", `\?[■·]+ recovered`, "·")
	s.press(enter, `\[Node only.-1`, "q quit")
	s.press("J", "Delete the Node app-1", "Verified")
	s.quit()
}

// countCreatedFluentdPods counts with a watch of its own, as a check on the dashboard's count.
func countCreatedFluentdPods(t *testing.T, p *lab.Plane) *atomic.Int64 {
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
	return &created
}
