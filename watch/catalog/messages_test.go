package catalog

import (
	"regexp"
	"strings"
	"testing"
)

func TestEachRowReadsItsOwnSample(t *testing.T) {
	for _, want := range All() {
		got, details := Match(want.Sample, want.Part.InKernel())
		if got != want || ByID(want.ID) != want || want.Source == "" {
			t.Errorf("%s: its sample gives %+v", want.ID, got)
			continue
		}
		if want.Part == Harmless {
			continue
		}
		for _, past := range []bool{false, true} {
			if said := want.Say(details, past); said == "" || want.Cure == "" || strings.ContainsAny(said, "${|}") {
				t.Errorf("%s says %q", want.ID, said)
			}
		}
		for _, pattern := range want.Any {
			if regexp.MustCompile(pattern).NumSubexp() != len(details) {
				t.Errorf("%s: %s finds other details than its sample", want.ID, pattern)
			}
		}
	}
}

// Without a cue, a pattern would be run on every line.
func TestEachPatternBeginsWithPlainText(t *testing.T) {
	for _, m := range matchers() {
		if len(m.cue) < 4 {
			t.Errorf("%s: %s", m.row.ID, m.pattern)
		}
	}
}

func TestAPodsTroubleIsNotTheNodes(t *testing.T) {
	for message, fromKernel := range map[string]bool{
		`"PullImage from image service failed" err="x509: certificate signed by unknown authority"`:    false,
		`"Failed to pull image" err="401 Unauthorized"`:                                                false,
		`mkdir /var/lib/kubelet/pods/a-b/volumes/csi/pv/mount/x: no space left on device`:              false,
		`"ExecSync cmd from runtime service failed" err="rpc error: code = DeadlineExceeded"`:          false,
		`back-off 5m0s restarting failed container=etcd-backup pod=a`:                                  false,
		`back-off 5m0s restarting failed container=etcd pod=milvus-etcd-0_shop(1a)`:                    false,
		`"Probe failed" output="Out of memory: Killed process 1 (a)"`:                                  false,
		"Memory cgroup out of memory: Killed process 531 (java)":                                       true,
		`mkdir /var/lib/docker/overlay2/1a/merged/host/lib: read-only file system`:                     false,
		`"ExecSync failed" err="runtime/cgo: pthread_create failed: Resource temporarily unavailable"`: false,
		"blk_update_request: I/O error, dev fd0, sector 0":                                             true,
		"traps: app[1] general protection fault ip:7f sp:7f error:0":                                   true,
	} {
		if row, _ := Match(message, fromKernel); row != nil && row.Part < Workload {
			t.Errorf("%s is taken for %s", message, row.ID)
		}
	}
}

func TestDamagedRuntimeStateIsNotCuredByDeletingEveryImage(t *testing.T) {
	row, _ := Match(`Failed to run CRI service: failed to recover state: failed to reserve container name "a"`, false)
	if row == nil || !strings.Contains(row.Cure, "Do not empty containerd's folder") {
		t.Errorf("got %+v", row)
	}
}
