package catalog

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheBuiltInFilesHaveNoUnknownKey(t *testing.T) {
	entries, err := builtInFiles.ReadDir("messages")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		text, _ := builtInFiles.ReadFile("messages/" + entry.Name())
		if _, err := decodeRows(text); err != nil {
			t.Errorf("%s: %v", entry.Name(), err)
		}
	}
}

func TestEachRowReadsItsOwnSamples(t *testing.T) {
	for _, want := range builtIn.Rows() {
		if m := checkRow(want); m != nil {
			t.Errorf("%s: %s", want.ID, m.text)
		}
		if builtIn.Row(want.ID) != want || want.Source == "" || len(want.Samples) == 0 {
			t.Errorf("%s needs an ID of its own, a source and a sample", want.ID)
		}
		if want.IfUnmounted != "" && builtIn.Row(want.IfUnmounted) == nil {
			t.Errorf("%s names no row in ifUnmounted", want.ID)
		}
		for _, sample := range want.Samples {
			got := builtIn.Find(want.Place(), sample)
			if got == nil || got.Row != want {
				t.Errorf("%s: its sample gives %+v", want.ID, got)
			} else if want.Means != "" {
				checkWording(t, got)
			}
		}
	}
}

func checkWording(t *testing.T, m *Match) {
	t.Helper()
	for _, past := range []bool{false, true} {
		if said := m.Say(past); m.Cure == "" || strings.ContainsAny(said, "$|") {
			t.Errorf("%s says %q, with the cure %q", m.ID, said, m.Cure)
		}
	}
	if args := strings.Join(m.KubectlArgs("ns"), " "); strings.Contains(args, "$") {
		t.Errorf("%s gives kubectl %s", m.ID, args)
	}
	for _, pattern := range m.Match {
		if regexp.MustCompile(pattern).NumSubexp() != len(m.Details) {
			t.Errorf("%s: %s finds other details than its sample", m.ID, pattern)
		}
	}
}

// Without a cue, a pattern would be run on every line.
func TestEachPatternHasACue(t *testing.T) {
	for place, patternSet := range builtIn.index().byPlace {
		for _, i := range patternSet().uncued {
			t.Errorf("in %s, %s has none", place, patternSet().patterns[i].wording)
		}
	}
}

func TestAStartingKubeletIsNotABrokenRuntime(t *testing.T) {
	for _, row := range builtIn.Rows() {
		for _, sample := range row.Samples {
			starting := builtIn.Find(InStarting, sample) != nil
			broken := builtIn.Find(InReady, sample) != nil
			if starting && broken {
				t.Errorf("%q is taken for both", sample)
			}
		}
	}
}

func TestAPodsTroubleIsNotTheNodes(t *testing.T) {
	for message, place := range map[string]Place{
		`"PullImage from image service failed" err="x509: certificate signed by unknown authority"`:    InLog,
		`"Failed to pull image" err="401 Unauthorized"`:                                                InLog,
		`mkdir /var/lib/kubelet/pods/a-b/volumes/csi/pv/mount/x: no space left on device`:              InLog,
		`"ExecSync cmd from runtime service failed" err="rpc error: code = DeadlineExceeded"`:          InLog,
		`back-off 5m0s restarting failed container=etcd-backup pod=a`:                                  InLog,
		`back-off 5m0s restarting failed container=etcd pod=milvus-etcd-0_shop(1a)`:                    InLog,
		`"Probe failed" output="Out of memory: Killed process 1 (a)"`:                                  InLog,
		"Memory cgroup out of memory: Killed process 531 (java)":                                       InKernelLog,
		`mkdir /var/lib/docker/overlay2/1a/merged/host/lib: read-only file system`:                     InLog,
		`"ExecSync failed" err="runtime/cgo: pthread_create failed: Resource temporarily unavailable"`: InLog,
		"blk_update_request: I/O error, dev fd0, sector 0":                                             InKernelLog,
		"traps: app[1] general protection fault ip:7f sp:7f error:0":                                   InKernelLog,
	} {
		if row := builtIn.Find(place, message); row != nil && row.Layer != Workload && row.Layer != Harmless {
			t.Errorf("%s is taken for %s", message, row.ID)
		}
	}
}

func TestDamagedRuntimeStateIsNotCuredByDeletingEveryImage(t *testing.T) {
	row := builtIn.Find(InLog, `Failed to run CRI service: failed to recover state: failed to reserve container name "a"`)
	if row == nil || !strings.Contains(row.Cure, "Do not empty containerd's folder") {
		t.Errorf("got %+v", row)
	}
}
