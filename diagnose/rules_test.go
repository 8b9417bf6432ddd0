package diagnose_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"kubevitals/diagnose"
	"kubevitals/diagnose/fixes"
	"kubevitals/diagnose/ruletest"
	"kubevitals/watch"
)

func TestEveryRuleHasItsStoryTold(t *testing.T) {
	for _, rule := range diagnose.Rules() {
		name := strings.ReplaceAll(rule.Name, "-", "_") + "_test.go"
		files, _ := filepath.Glob("rules/*/" + name)
		if len(files) != 1 {
			t.Fatalf("%s needs one %s, beside it", rule.Name, name)
		}
		text, _ := os.ReadFile(files[0])
		if !bytes.Contains(text, fmt.Appendf(nil, "CheckSickAndHealthy(t, %q", rule.Name)) {
			t.Errorf("%s must call ruletest.CheckSickAndHealthy for %s", name, rule.Name)
		}
	}
}

func TestAHealthyClusterLivesWithoutAlarm(t *testing.T) {
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 0))
		w := ruletest.New()
		some := func(most int) time.Duration { return time.Duration(1+r.IntN(most)) * time.Second }
		start := func(node string) {
			w.Replace(node, ruletest.Starting)
			w.Pass(some(60))
			w.Update(node, ruletest.Running)
		}
		for step := range 12 {
			names := slices.Sorted(maps.Keys(w.Nodes))
			name := names[r.IntN(len(names))]
			switch r.IntN(9) {
			case 0: // a rollout
				w.Roll(uint16(step + 1))
				for _, name := range names {
					if w.Pods[name] != nil {
						w.Update(name, func(p *watch.Pod) {
							p.Deleting = true
							p.Details.DeleteBy = w.Now.Add(30 * time.Second)
						})
						w.Pass(some(30))
						w.Update(name, ruletest.Failed(""))
					}
					start(name)
				}
			case 1: // a scale-up
				name = fmt.Sprint("new", step)
				w.Join(name, w.WithCondition("Ready", "False", ruletest.NoCNI), ruletest.Tainted(corev1.TaintNodeNotReady))
				w.Pass(some(200))
				w.Edit(name, w.WithCondition("Ready", "True", ""), func(n *watch.Node) { n.Taints = nil })
				w.Pass(some(5))
				start(name)
			case 2: // a scale-down
				if len(names) > 2 {
					w.Edit(name,
						ruletest.Tainted([]string{
							"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "aws-node-termination-handler/spot-itn",
						}[r.IntN(3)]))
					w.Silence(name)
					w.Remove(name)
				}
			case 3: // a drain and a reboot
				w.Edit(name, ruletest.Cordoned(true))
				w.Silence(name)
				w.Pass(some(400))
				w.Silent[name] = false
				w.Pass(time.Second)
				w.Edit(name, w.WithCondition("Ready", "False", ruletest.NoCNI), func(n *watch.Node) {
					n.Identity.BootID = strconv.Itoa(step)
				})
				w.Update(name, ruletest.Container(watch.Container{Restarts: 7, Exit: "Unknown", ExitCode: 255, ExitedAt: w.Now}))
				w.Edit(name, ruletest.Cordoned(r.IntN(2) == 0))
				w.Pass(some(60))
				w.Edit(name, w.WithCondition("Ready", "True", ""), ruletest.Cordoned(false))
				w.Pass(some(30))
				w.Update(name, ruletest.Running)
			case 4: // a clock that jumps ahead, and a taint added after the pods
				w.Skew[name] += time.Hour
				w.Edit(name, ruletest.Tainted("dedicated"))
			case 5: // our own view fails for a while
				w.Status(watch.Leases, watch.Stale)
				w.Now = w.Now.Add(some(600))
				w.Status(watch.Leases, watch.Live)
			case 6:
				drainSlowly(w, name, some)
			case 7: // an upgrade, which OpenShift's daemon drains for
				w.Edit(name, func(n *watch.Node) { n.MachineConfigUpdate = &watch.Update{State: "Working", Draining: true} })
				drainSlowly(w, name, some)
				w.Edit(name, func(n *watch.Node) {
					n.MachineConfigUpdate = nil
					n.Kubelet = fmt.Sprint("v1.31.", step)
				})
			case 8:
				deployBadly(w, names, fmt.Sprint("bad", step), r.IntN(5))
			}
			w.Pass(some(120))
		}
		if alarms := w.Alarms(); len(alarms) > 0 {
			t.Fatalf("seed %d:%s", seed, ruletest.List(alarms))
		}
	}
}

// drainSlowly evicts pods one by one, each once its budget has the last one's successor.
func drainSlowly(w *ruletest.World, node string, some func(most int) time.Duration) {
	pods := []*watch.Pod{w.App("db", node), w.App("db", node, func(p *watch.Pod) { p.UID += "2" })}
	w.Edit(node, ruletest.Cordoned(true))
	for _, p := range pods {
		w.Budget("db", "db", 2, 2, 3)
		w.Pass(some(500))
		w.Evict(p)
	}
	w.Edit(node, ruletest.Cordoned(false))
}

// deployBadly adds an application that fails on every node, in one of five ways.
func deployBadly(w *ruletest.World, nodes []string, app string, how int) {
	for _, node := range nodes {
		switch how {
		case 0:
			w.App(app, node, ruletest.Crashing)
		case 1:
			w.App(app, node, ruletest.Container(watch.Container{Waiting: "ErrImagePull", Message: "pull access denied"}))
		case 2:
			w.Warn(w.App(app, node, ruletest.Creating), "FailedMount", `configmap "settings" not found`)
		case 3:
			w.Warn(w.App(app, node, func(p *watch.Pod) {
				p.Ready = false
				p.ContainersReady = false
			}), "Unhealthy", "500")
		case 4:
			w.App(app, node, ruletest.Container(watch.Container{
				Waiting: "CreateContainerError", Message: "no command specified",
			}))
		}
	}
}

func TestAdviceFitsTheCluster(t *testing.T) {
	crashing := ruletest.Container(watch.Container{Name: "main", Waiting: "CrashLoopBackOff", Restarts: 5, Exit: "Error"})
	replaceAll := func(w *ruletest.World, edit func(*watch.Pod)) {
		for name := range w.Nodes {
			w.Replace(name, edit)
		}
	}
	silentOn := func(version string, edits ...func(*watch.Node)) func(*ruletest.World) {
		return func(w *ruletest.World) {
			w.Edit("n1", append(edits, func(n *watch.Node) { n.Kubelet = version })...)
			w.Silence("n1")
		}
	}
	fullOn := func(minor int) func(*ruletest.World) {
		return func(w *ruletest.World) {
			w.Observe(watch.Observation{Server: &watch.Server{Minor: minor}})
			ruletest.Crowd(w, true)
		}
	}
	for name, c := range map[string]struct {
		story       func(*ruletest.World)
		says, never string
	}{
		"a new template crashes": {func(w *ruletest.World) {
			w.Roll(1)
			w.Replace("n1", crashing)
		}, "rollout undo", "--all-containers"},
		"a crash after a rollback": {func(w *ruletest.World) {
			w.Roll(1)
			w.Roll(0, func(d *watch.DaemonSet) { d.Updated = d.Desired - 1 })
			w.DeletePod("n2")
			w.Replace("n1", crashing, func(p *watch.Pod) {
				p.Details.Containers = append(p.Details.Containers, watch.Container{Name: "sidecar", Restarts: 40})
			})
		}, "-c main --previous", "rollout undo"},
		"a bad pod outlasts the rollback": {func(w *ruletest.World) {
			w.Roll(1)
			w.Replace("n1", crashing)
			w.Roll(0, func(d *watch.DaemonSet) { d.Updated = d.Desired - 1 })
		}, "--previous", "rollout undo"},
		"every pod fails after a rollback": {func(w *ruletest.World) {
			for _, digest := range []uint16{1, 2, 1} {
				w.Roll(digest)
				replaceAll(w, crashing)
			}
		}, "--previous", "rollout undo"},
		"a bad template is ready between its crashes": {func(w *ruletest.World) {
			w.Roll(1)
			w.Replace("n1", crashing)
			w.Replace("n2", ruletest.Container(watch.Container{Restarts: 2, Exit: "Error", ExitedAt: w.Now}), ruletest.Running)
		}, "rollout undo", "--to-revision"},
		"a bad template's newest pod has not crashed yet": {func(w *ruletest.World) {
			w.Roll(1)
			w.Replace("n1", crashing)
			w.Pass(time.Minute)
			w.Replace("n2")
		}, "rollout undo", "--to-revision"},
		"a bad template has replaced every pod": {func(w *ruletest.World) {
			w.Roll(1)
			replaceAll(w, crashing)
		}, "rollout undo", "--to-revision"},
		"a second bad template": {func(w *ruletest.World) {
			w.Roll(1)
			w.Roll(2)
			w.Replace("n1", crashing)
		}, "get controllerrevision agent-0", "rollout undo"},
		"a template that was never changed": {func(w *ruletest.World) {
			replaceAll(w, crashing)
		}, "--previous", "rollout undo"},
		"a rollout that its own pods hold up": {func(w *ruletest.World) {
			w.Roll(1)
			w.Replace("n1", crashing)
			w.Pass(4 * time.Minute)
		}, "kubevitals why ns/agent", "maxUnavailable"},
		"a rollout that surges": {func(w *ruletest.World) {
			w.Silence("n1")
			w.Roll(1, func(d *watch.DaemonSet) {
				d.MaxSurge = "10%"
				d.MaxUnavailable = "0"
			})
			w.Pass(4 * time.Minute)
		}, `"maxSurge":2`, `"maxUnavailable"`},
		"a disabled DaemonSet": {func(w *ruletest.World) {
			w.Roll(1, func(d *watch.DaemonSet) { d.Selector = map[string]string{fixes.DisabledLabel: "true"} })
		}, `{"nodeSelector":{"kubevitals.io/disabled":null}}`, "undo"},
		"two kubelets": {func(w *ruletest.World) {
			ruletest.Alternate(w, true)
		}, "If 192.0.2.2 should keep it ssh -- 192.0.2.1 ", "should not"},
		"a kernel's fault": {func(w *ruletest.World) {
			w.Condition("n1", "KernelDeadlock", "True", "")
		}, "--level=emerg,alert,crit,err,warn", "journalctl"},
		"priority on 1.17": {fullOn(17), "system-node-critical", "get priorityclasses"},
		"priority on 1.16": {fullOn(16), "get priorityclasses", "system-node-critical"},
		"Talos": {
			silentOn("v1.31.2", func(n *watch.Node) { n.OS = "Talos (v1.8.0)" }), "talosctl --nodes=n1 logs kubelet", "ssh",
		},
		"Windows":     {silentOn("v1.31.2", ruletest.Labelled(corev1.LabelOSStable, "windows")), "Get-Service", "sudo"},
		"a k3s agent": {silentOn("v1.31.2+k3s1"), "journalctl -u k3s-agent", "status kubelet"},
		"an RKE2 server": {
			silentOn("v1.31.2+rke2r1", ruletest.Labelled("node-role.kubernetes.io/etcd", "true")),
			"status rke2-server", "journalctl",
		},
	} {
		w := ruletest.New()
		c.story(w)
		w.Pass(time.Second)
		var advice string
		for _, f := range w.Latest.Findings {
			advice += fmt.Sprintln(f.Advice)
			for _, o := range f.Fixes {
				advice += o.Command + "\n"
			}
		}
		if !strings.Contains(advice, c.says) || strings.Contains(advice, c.never) {
			t.Errorf("%s: want %q and no %q in\n%s", name, c.says, c.never, advice)
		}
	}
}
