package cli

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/watch/words"
)

// kubeletLines returns that many lines of n1's journal, 10 s apart. The message begins with klog's level and its file.
func kubeletLines(count int, level, file, message string) string {
	var text string
	for i := range count {
		clock := fmt.Sprintf("03:%02d:%02d", i/6, i%6*10)
		text += fmt.Sprintf("Jan 02 %s n1 kubelet[9]: %s0102 %s.000000 9 %s.go:1] %s\n", clock, level, clock, file, message)
	}
	return text
}

const (
	readyTable       = "$ kubectl get nodes\nNAME STATUS ROLES AGE VERSION\nn1 Ready <none> 9d v1.30.1\n"
	crashingPods     = "agent-x7k2p 0/1 CrashLoopBackOff 9 50m\nagent-b7k2x 0/1 CrashLoopBackOff 9 50m\n"
	heartbeat        = "Sat, 02 Jan 2027 03:00:00 +0000"
	apiServerCrashes = "back-off 5m0s restarting failed container=kube-apiserver pod=kube-apiserver-n1_kube-system(0a)"
	leaseRefused     = `"Failed to ensure lease exists, will retry" err="Get \"https://a:6443/apis/` +
		`coordination.k8s.io/v1/` +
		`namespaces/kube-node-lease/leases/n1\": dial tcp 192.0.2.1:6443: connect: connection refused"`
)

// describedPod returns a Deployment's pod as kubectl describes it, up to the rows of its events.
func describedPod(ready string) string {
	return "Name: dns-76f75df574-b2k7x\nNamespace: kube-system\nNode: w9/192.0.2.9\nStatus: Running\n" +
		"Containers:\n  dns:\n    State: Running\n    Ready: " + ready + "\nEvents:\n  Type Reason Age From Message\n"
}

// pastes holds texts as people paste them, by what the only story in each says. A name in brackets has no story.
var pastes = map[string]string{
	"a program ended with: panic: no zone": "It dies:\n```\npanic: no zone\n\ngoroutine 1 [running]:\n```\n",
	"Could not resolve the kernel version": crashingPods + "Its log:\nCould not resolve the kernel version\n",
	"it is under disk pressure": readyTable +
		kubeletLines(6, "I", "eviction_manager", `"Eviction manager: attempting to reclaim" resourceName="nodefs"`),
	"the container runtime is down": kubeletLines(9, "I", "kubelet",
		"skipping pod synchronization - [container runtime is down]"),
	"a pager has cut off why": kubeletLines(4, "E", "kubelet_node_status", `"Unable to register node with API" err="Po>`),
	"silent":                  "Conditions:\n  Type Status LastHeartbeatTime\n  MemoryPressure   Unknown\n",
	"DiskPressure": fmt.Sprintf("│ %-100s │\n│ %-100s │\n│ %-100s │\n│ %-100s │\n", "Name: n1", "Conditions:",
		"  DiskPressure True "+heartbeat+" "+heartbeat, "  Ready True "+heartbeat+" "+heartbeat),
	"NotReady": "$ kubectl --context prod get nodes\nNAME STATUS ROLES AGE VERSION\nn1 NotReady <none> 9d v1.30.1\n" +
		"$ kubectl --context test get nodes\nNAME STATUS ROLES AGE VERSION\nn1 Ready <none> 9d v1.33.1\n",
	"for want of a network plugin": "NAME STATUS ROLES AGE VERSION\ncp NotReady control-plane 5h v1.30.1\n" +
		"kube-system coredns-76f75df574-b2k7x 0/1 Pending 0 5h\nkube-system etcd-cp 1/1 Running 0 5h\n",
	"no scheduler has looked at": readyTable + "shop cart-0 0/1 Pending 0 95s\n$ kubectl describe pod cart-0 -n shop\n" +
		"Name: cart-0\nNamespace: shop\nNode: <none>\nStatus: Pending\nEvents: <none>\n",
	"ended with: open /etc/audit.yaml": kubeletLines(9, "E", "pod_workers", apiServerCrashes) + "$ crictl logs 0a1b\n" +
		`E0102 03:00:02.000000 1 run.go:74] "command failed" err="open /etc/audit.yaml: no such file or directory"` + "\n",
	"ended with: No datastore": "ERROR: No datastore\nTerminating\n",
	`cannot list resource "gears" in API group "example.test" at the cluster scope`: "They are crashlooping:\n" +
		`E0102 03:00:00.000000 1 reflector.go:1] Failed to watch *v1.Gear: failed to list *v1.Gear: gears is forbidden: ` +
		`User "system:serviceaccount:kube-system:agent" cannot list resource "gears" in API group "example.test" ` +
		"at the cluster scope\n",
	"(an unknown error while pods start)": kubeletLines(60, "E", "kubelet", `"Cannot turn the crank" err="jammed"`) +
		"Jan 02 03:09:55 n1 kubelet[9]: I0102 03:09:55.000000 9 pod_startup_latency_tracker.go:1] Observed pod startup\n",
	"the gear is worn": describedPod("False") +
		"  Warning Unhealthy 2s (x40 over 12m) kubelet Probe failed: the gear is worn\n",
	"(a pod that has recovered)": strings.ReplaceAll(describedPod("True"), "dns", "web") +
		"  Warning Unhealthy 9m (x4 over 12m) kubelet Probe failed: it is starting\n",
	"the lever is bent": "LAST SEEN TYPE REASON OBJECT MESSAGE\n" +
		"4m Warning FailedMount pod/db-0 MountDevice failed: the lever is bent\n" +
		"1m Warning FailedMount pod/db-0 Unable to attach or mount volumes: timed out waiting for the condition\n",
	"the belt has slipped": "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web-0\nstatus:\n  phase: Running\n" +
		"  containerStatuses:\n  - name: c\n    restartCount: 9\n    state: {waiting: {reason: CrashLoopBackOff}}\n" +
		"    lastState: {terminated: {exitCode: 1, message: 'fatal: the belt has slipped'}}\n",
	"RTNETLINK answers: File exists": `level=warning msg="RTNETLINK answers: File exists"` + "\n" +
		`level=fatal msg="Error while creating daemon" error="exit status 2"` + "\n",
	"(a pod that started at the second try)": "LAST SEEN TYPE REASON OBJECT MESSAGE\n" +
		"43m Warning Failed pod/pg-0 Failed to pull image: timeout\n42m Normal Started pod/pg-0 Started container pg\n",
	"(a join)": "Jan 02 02:59:40 n1 systemd[1]: Started kubelet.service.\n" +
		`Jan 02 02:59:40 n1 kubelet[7]: E0102 02:59:40.000000 7 run.go:74] "command failed" err="no such file"` + "\n" +
		"Jan 02 02:59:40 n1 systemd[1]: kubelet.service: Main process exited, code=exited, status=1/FAILURE\n" +
		"Jan 02 02:59:50 n1 systemd[1]: Started kubelet.service.\n" + kubeletLines(9, "I", "kubelet", "SyncLoop ADD"),
	"crashing in pod tail-ds-7xk2p": "│ NAMESPACE↑ NAME          PF READY RESTARTS STATUS           AGE │\n" +
		"│ logging    tail-ds-7xk2p ●  0/1         14 CrashLoopBackOff 52m │\n" +
		"│ logging    tail-ds-b9m4q ●  1/1          0 Running          52m │\n",
	"(a boot)": "Jan 02 03:00:00 n1 kernel: Linux version 6.1.0\n" +
		"Jan 02 03:00:00 n1 systemd[1]: Started kubelet.service.\n" +
		kubeletLines(4, "I", "kubelet", "SyncLoop ADD"),
	"(an API server that starts late)": kubeletLines(6, "E", "controller", leaseRefused) +
		"Jan 02 03:00:55 n1 kubelet[9]: I0102 03:00:55.000000 9 kubelet_node_status.go:1] Successfully registered node n1\n",
	"(a kubelet's start)": "Warning InvalidDiskCapacity 25m kubelet invalid capacity 0 on image filesystem\n",
}

// storiesOf returns a command's exit status, and the summaries of the causes above info that it finds in a text.
func storiesOf(t *testing.T, text string, args ...string) (int, []string) {
	t.Helper()
	status, stdout, stderr := run(text, append(args, "-o", "json")...)
	var report struct{ Findings []finding.Finding }
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		t.Fatalf("%v: %s\n%s", args, stderr, text)
	}
	var stories []string
	for _, f := range report.Findings {
		if f.Cause == "" && f.Severity != finding.Info {
			stories = append(stories, f.Summary)
		}
	}
	return status, stories
}

func TestEachPasteIsOneStory(t *testing.T) {
	for says, text := range pastes {
		status, stories := storiesOf(t, text, "logs", "-")
		isRight := status == 1 && len(stories) == 1 && strings.Contains(stories[0], says)
		if strings.HasPrefix(says, "(") {
			isRight = status != 1 && len(stories) == 0 // It is 2 for objects among which there is no node.
		}
		if !isRight {
			t.Errorf("want %s, got status %d and %q", says, status, stories)
		}
		_, stdout, _ := run(text, "-")
		for _, useless := range []string{"-n ''", "ssh -- unnamed-node", "node/unnamed-node"} {
			if strings.Contains(stdout, useless) {
				t.Errorf("it prints %s:\n%s", useless, stdout)
			}
		}
	}
}

// All commands agree on any mix of pastes. The same text twice is the same as once, and so is one with other line ends.
func TestTheLawsOfPastes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var texts []string
	for _, text := range pastes {
		texts = append(texts, text)
	}
	slices.Sort(texts)
	for range 40 {
		text := texts[random.IntN(len(texts))]
		if random.IntN(2) == 0 {
			text += "\nAnd also:\n\n" + texts[random.IntN(len(texts))]
		}
		status, stories := storiesOf(t, text, "logs", "-")
		checkStatus, checkStories := storiesOf(t, text, "check", "--from", "-")
		plainStatus, _, _ := run(text, "-")
		if checkStatus != status || plainStatus != status || !slices.Equal(checkStories, stories) {
			t.Errorf("statuses %d, %d and %d, stories %q and %q, of\n%s",
				status, checkStatus, plainStatus, stories, checkStories, text)
		}
		if _, twice := storiesOf(t, text+text, "logs", "-"); !slices.Equal(twice, stories) {
			t.Errorf("once %q, and twice %q, of\n%s", stories, twice, text)
		}
		for _, end := range []string{"\r", "\r\n", "  \n", "\x1b[0m\n", "\x1b]0;cut off\n"} {
			if _, saved := storiesOf(t, strings.ReplaceAll(text, "\n", end), "logs", "-"); !slices.Equal(saved, stories) {
				t.Errorf("%q, and with the line end %q %q, of\n%s", stories, end, saved, text)
			}
		}
	}
}

// Another paste, before or after a fault's, never takes that fault out of the report. Its wording may change.
func TestMoreEvidenceLosesNothing(t *testing.T) {
	// A text with two clusters is about one of them, and a fragment with no name joins any node beside it.
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(pastes)), func(name string) bool {
		return name == "NotReady" || name == "silent"
	})
	for _, says := range names {
		if strings.HasPrefix(says, "(") {
			continue
		}
		stays := strings.NewReplacer("for want of a network plugin", "cp: NotReady", "ended with: ", "", "a program ", "")
		for _, name := range names {
			// The other paste is about other machines, so it cannot show that the trouble has ended.
			other := strings.ReplaceAll(pastes[name], "n1", "m7")
			for _, both := range []string{pastes[says] + "\nAnd:\n\n" + other, other + "\nAnd:\n\n" + pastes[says]} {
				status, stdout, _ := run(both, "-")
				if status != 1 || !strings.Contains(stdout, stays.Replace(says)) {
					t.Errorf("%q is lost beside %q:\n%s", says, name, stdout)
				}
			}
		}
	}
}

// Two clusters in one ticket stay two, though their nodes have the same names.
func TestTwoClustersStayTwo(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 30 {
		table := func(context string, down int) string {
			text := "$ kubectl --context " + context + " get nodes\nNAME STATUS ROLES AGE VERSION\n"
			for i := range 4 {
				text += fmt.Sprintf("n%d %s <none> 9d v1.30.1\n", i, words.Either(i == down, "NotReady", "Ready"))
			}
			return text
		}
		down := random.IntN(4)
		tables := []string{table("prod", down), table("test", -1)}
		random.Shuffle(2, reflect.Swapper(tables))
		_, stdout, _ := run(strings.Join(tables, "\n"), "-")
		if !strings.Contains(stdout, fmt.Sprintf("CRIT n%d: ", down)) || !strings.Contains(stdout, "3 of 4 nodes Ready") {
			t.Errorf("of\n%s\nit says\n%s", tables, stdout)
		}
	}
}

// Whichever zone a log is in, it tells the same one story with its Node, and no deletion is offered.
func TestALogInLocalTimeInventsNothing(t *testing.T) {
	const node = "Name: n1\nCreationTimestamp: Tue, 01 Dec 2026 03:00:00 +0000\nConditions:\n" +
		"  Ready Unknown Fri, 01 Jan 2027 11:59:00 +0000 Fri, 01 Jan 2027 12:00:00 +0000 NodeStatusUnknown\n\n"
	random := rand.New(rand.NewPCG(5, 6))
	for range 30 {
		zone := time.Duration(random.IntN(26*4)-12*4) * 15 * time.Minute
		text := node
		for i := range 30 {
			at := time.Date(2027, 1, 1, 11, 59, 10*i, 0, time.UTC).Add(zone)
			text += at.Format("Jan 02 15:04:05") + " n1 kubelet[9]: E" + at.Format("0102 15:04:05") +
				`.000000 9 controller.go:1] "Failed to update lease" err="Unauthorized"` + "\n"
		}
		_, stories := storiesOf(t, text, "check", "--from", "-")
		_, stdout, _ := run(text, "-")
		isOneStory := len(stories) == 1 && strings.Contains(stories[0], "refuses")
		if !isOneStory || strings.Contains(stdout, "delete-node") || !strings.Contains(stdout, "time zone is unknown") {
			t.Errorf("in the zone %s:\n%s", zone, stdout)
		}
	}
}

func TestKlogsHeaderGivesTheYearAndTheHost(t *testing.T) {
	text := "Log file created at: 2019/03/11 03:00:00\nRunning on machine: worker-7\n"
	for minute := range 5 {
		text += fmt.Sprintf("I0311 03:0%d:00.000000 9 kubelet.go:1] skipping pod synchronization - "+
			"[container runtime is down]\n", minute)
	}
	_, stdout, _ := run(text, "-")
	if !strings.Contains(stdout, "CRIT worker-7: ") || !strings.Contains(stdout, "since 2019-03-11 03:00:00Z") {
		t.Error(stdout)
	}
}

func TestAdviceOnALogSuitsItsSystem(t *testing.T) {
	for file, isLinux := range map[string]bool{"server_windows": false, "server_linux": true} {
		text := "Running on machine: worker-7\nI0311 02:59:00.000000 9 " + file + ".go:1] Starting\n"
		for minute := range 5 {
			text += fmt.Sprintf("I0311 03:0%d:00.000000 9 kubelet.go:1] skipping pod synchronization - "+
				"[container runtime is down]\n", minute)
		}
		_, stdout, _ := run(text, "-")
		if !strings.Contains(stdout, "CRIT worker-7") || strings.Contains(stdout, "systemctl") != isLinux {
			t.Errorf("%s: got\n%s", file, stdout)
		}
	}
}

func TestATalosBundleQuotesAContainerOnlyWhileItCrashes(t *testing.T) {
	for _, crashes := range []bool{true, false} {
		kubeletLog := kubeletLines(9, "I", "kubelet", "SyncLoop ADD")
		if crashes {
			kubeletLog = kubeletLines(9, "E", "pod_workers", apiServerCrashes)
		}
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		for name, text := range map[string]string{
			"192.0.2.1/service-logs/kubelet.log":                              kubeletLog,
			"192.0.2.1/kubernetes-logs/kube-system/kube-apiserver-exited.log": "Error: unknown flag: --old\n",
			"192.0.2.2/kubernetes-logs/kube-system/kube-apiserver-exited.log": "Error: unknown flag: --other\n",
		} {
			member, _ := archive.Create(name)
			_, _ = io.WriteString(member, text)
		}
		_ = archive.Close()
		_, stdout, _ := run(packed.String(), "-")
		isQuoted := strings.Contains(stdout, "CRIT n1: kube-apiserver is given the flag --old")
		if isQuoted != crashes || strings.Contains(stdout, "ssh") || strings.Contains(stdout, "--other") {
			t.Errorf("crashes is %v:\n%s", crashes, stdout)
		}
	}
}

func TestAZipThatIsCutOffKeepsItsWholeMembers(t *testing.T) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, name := range []string{"empty/", "192.0.2.1/service-logs/kubelet.log", "more.txt"} {
		member, _ := archive.Create(name)
		_, _ = io.WriteString(member, pastes["the container runtime is down"])
	}
	_ = archive.Flush()
	status, stdout, stderr := run(packed.String(), "check", "--from", "-")
	if status != 1 || !strings.Contains(stdout, "runtime is down") || !strings.Contains(stdout, "cut off") {
		t.Errorf("status %d: %s%s", status, stdout, stderr)
	}
}

// What a pod printed explains it, whatever events it has, and so the node whose network it is.
func TestAPodsLogLeadsItsStory(t *testing.T) {
	pod := "Name: net-x7k2p\nNamespace: kube-system\nStatus: Running\nControlled By: DaemonSet/net\nContainers:\n" +
		"  net:\n    State: Waiting\n      Reason: CrashLoopBackOff\n    Last State: Terminated\n      Exit Code: 1\n" +
		"    Ready: False\n    Restart Count: 9\nEvents:\n  Type Reason Age From Message\n" +
		"  Warning Unhealthy 1m (x40 over 20m) kubelet Readiness probe failed: connection refused\n"
	log := "$ kubectl logs net-x7k2p -n kube-system\nError: cannot start: the crank is jammed\n"
	node := "Name: n1\nConditions:\n  Ready False " + heartbeat + " Sat, 02 Jan 2027 02:00:00 +0000 KubeletNotReady " +
		"NetworkReady=false reason:NetworkPluginNotReady\n"
	for _, text := range []string{pod + log, node + pod + log, strings.Replace(pod, "DaemonSet", "ReplicaSet", 1) + log} {
		if _, stories := storiesOf(t, text, "logs", "-"); len(stories) != 1 || !strings.Contains(stories[0], "jammed") {
			t.Errorf("got %q, of\n%s", stories, text)
		}
	}
}

func TestALogWithNoHostIsOfTheOnlySickNode(t *testing.T) {
	text := readyTable + "n2 NotReady <none> 9d v1.30.1\n$ dmesg -T\n" +
		"[Sat Jan  2 03:00:00 2027] EXT4-fs (vda1): Remounting filesystem read-only\n"
	_, stdout, _ := run(text, "-")
	if !strings.Contains(stdout, "1 problem") || !strings.Contains(stdout, "n2: the filesys") {
		t.Error(stdout)
	}
}

func TestTheEndOfALargeLogOfAnyProgramIsRead(t *testing.T) {
	const lines = 200_000
	text := strings.Repeat("level=info msg=\"the crank has turned once more\"\n", lines) + "panic: no crank\n"
	file := filepath.Join(t.TempDir(), "agent.log")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{file}, {"logs", file}, {"logs", "-"}} {
		status, stdout, stderr := run(text, args...)
		if status != 1 || !strings.Contains(stdout, fmt.Sprintf(":%d: panic: no crank", lines+1)) {
			t.Errorf("%v: status %d: %s%s", args, status, stdout, stderr)
		}
	}
}
