package dump

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/nodelog"
)

const (
	crashingPod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p","namespace":"ns","uid":"u"},` +
		`"status":{"containerStatuses":[{"name":"c","restartCount":5,"lastState":{"terminated":{"exitCode":1}}}]}}` + "\n"
	containerSays = "starting\nFATAL no eth7\nbye\n"
	marked        = "==== START logs for container c of pod ns/p ====\n" + containerSays +
		"==== END logs for container c of pod ns/p ====\n" +
		"==== START logs for container side of pod ns/p ====\nFATAL other\n" +
		"==== END logs for container side of pod ns/p ====\n"
)

func folderOf(t *testing.T, files map[string]string) string {
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	root := t.TempDir()
	if err := os.CopyFS(root, tree); err != nil {
		t.Fatal(err)
	}
	return root
}

func TestTheLogsInADumpTellWhyAContainerExits(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"cluster-info dump":             {"dump.txt": crashingPod + marked},
		"cluster-info dump to a folder": {"ns/pods.json": crashingPod, "ns/p/logs.txt": marked},
		"must-gather": {"a/pod.json": crashingPod,
			"a/namespaces/ns/pods/p/c/c/logs/previous.log": containerSays},
		"Insights":        {"config/pod/ns/p.json": crashingPod, "config/pod/ns/logs/p/c_previous.log": containerSays},
		"Sonobuoy":        {"resources/ns/ns/Pods.json": crashingPod, "podlogs/ns/p/logs/c.txt": containerSays},
		"troubleshoot.sh": {"b/pods/ns.json": crashingPod, "b/pods/logs/ns/p/c-previous.log": containerSays},
		"Rancher":         {"h/k3s/kubectl/pods": crashingPod, "h/k3s/podlogs/ns-p-previous": containerSays},
	} {
		d, err := Open(folderOf(t, files), time.Now())
		want := watch.Crash{Pod: "u", Container: "c", Restarts: 5, Line: "FATAL no eth7", Sure: true}
		isWanted := func(o watch.Observation) bool { return o.Crash != nil && *o.Crash == want }
		if err != nil || !slices.ContainsFunc(d.Observations, isWanted) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLogsOpensFoldersAndArchives(t *testing.T) {
	line := func(node string) string { return "Mar  4 10:00:00 " + node + " kubelet[1]: working\n" }
	root := folderOf(t, map[string]string{
		"logs/a/kubelet.log": line("a"), "logs/b/messages": line("b"), "logs/c/out.txt": line("c"),
		"logs/pods/x/0.log": line("not-a-node"), "logs/nodes.json": nodeA, "empty/readme": "hello",
	})
	var packed, tarred bytes.Buffer
	z := zip.NewWriter(&packed)
	archive := tar.NewWriter(&tarred)
	if err := errors.Join(z.AddFS(os.DirFS(root)), z.Close(), archive.AddFS(os.DirFS(root)), archive.Close(),
		os.WriteFile(root+"/a.zip", packed.Bytes(), 0o600), os.WriteFile(root+"/a.tar", tarred.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"logs": "abc", "a.zip": "abc", "a.tar": "abc", "logs/b/messages": "b",
		"empty": ""} {
		reader := &nodelog.Reader{Now: time.Now()}
		got := ""
		_, err := Logs(reader, filepath.Join(root, name), nil)
		for _, l := range reader.Logs() {
			got += l.Node
		}
		if got != want || errors.Is(err, nodelog.ErrNoLines) != (want == "") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestALogBesideTheObjectsIsOfTheNodeWithItsHostname(t *testing.T) {
	d, err := Open(folderOf(t, map[string]string{
		"nodes.json":     `{"apiVersion":"v1","kind":"Node","metadata":{"name":"wk-1.example.org"}}`,
		"pasted.log":     "Mar  4 10:00:00 WK-1 kubelet[1]: working\n",
		"a/b/server.log": "Mar  4 10:00:00 other kubelet[1]: working\n",
	}), time.Now())
	var nodes []string
	for _, o := range d.Observations {
		if o.Log != nil {
			nodes = append(nodes, o.Log.Node)
		}
	}
	if err != nil || !slices.Equal(nodes, []string{"wk-1.example.org"}) {
		t.Errorf("got logs of %v, %v", nodes, err)
	}
}

func TestLogsAndFromFindTheSameLogsInEachCollectorsBundle(t *testing.T) {
	const ofNode, ofPod = "Mar  4 10:00:00 wk-1 kubelet[1]: working\n", "E0304 10:00:00.000000 1 kubelet.go:1] a pod's\n"
	for collector, paths := range map[string][2]string{
		"sosreport": {"s/sos_commands/kubernetes/journalctl_--no-pager_--unit_kubelet", "s/pods/kubectl_-n_a_logs_kubelet-x"},
		"EKS":       {"kubelet/kubelet.log", "var_log/kubelet-x_ns_c-" + strings.Repeat("0f", 32) + ".log"},
		"Rancher":   {"h/journald/k3s", "h/k3s/podlogs/ns-kubelet-x"},
		"Insights":  {"config/node/logs/wk-1.log", "config/pod/ns/logs/kubelet-x/c_current.log"},
		"Sonobuoy":  {"plugins/systemd-logs/results/wk-1/systemd_logs", "podlogs/ns/p/logs/kubelet.txt"},
	} {
		bundle := inXZ(tarred(paths[0], ofNode, paths[1], ofPod))
		reader := &nodelog.Reader{Now: time.Now()}
		if _, err := Logs(reader, "-", strings.NewReader(bundle)); err != nil || reader.Files() != 1 {
			t.Errorf("%s: logs read %d files: %v", collector, reader.Files(), err)
		}
		if got := gist(bundle); !strings.HasSuffix(got, "Z: log of wk-1") {
			t.Errorf("%s: got %s", collector, got)
		}
	}
}

func TestACollectorsFolderIsOneMachine(t *testing.T) {
	const bare, kernel = "E0304 10:00:00.000000 1 kubelet.go:1] failed\n", "[    0.000000] Linux version 5.10.0\n"
	for want, files := range map[string][]string{
		"log of ip-1.ec2.internal": {
			"kubelet/kubelet.log", "Mar  4 10:00:00 ip-1.ec2.internal kubelet[1]: working\n",
			"var_log/messages", "Mar  4 10:00:00 ip-1 kubelet[1]: working\n", "kernel/dmesg.current", kernel,
		},
		"log of w1, log of w2": {
			"t/w1-2025-03-04_10_00_00/rke2/agent-logs/kubelet.log", bare, "t/w1-2025-03-04_10_00_00/systeminfo/dmesg", kernel,
			"t/w2-2025-03-04_10_00_00/rke2/agent-logs/kubelet.log", bare,
		},
	} {
		if got := gist(tarred(files...)); !strings.HasSuffix(got, "Z: "+want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
