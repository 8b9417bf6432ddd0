//go:build unix

package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"kubevitals/ui/report"
	"kubevitals/watch"
	"kubevitals/watch/lab"
	"kubevitals/watch/lab/monitor"
)

// usePrometheus points every context at the URL, for the rest of the test.
func usePrometheus(t *testing.T, url string) {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	settings := fmt.Appendf(nil, "contexts: [{match: '*', prometheus: {url: %q}}]", url)
	if err := os.WriteFile(path, settings, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KUBEVITALS_SETTINGS", path)
}

func TestCheckTellsOfThePastOnlyIfAsked(t *testing.T) {
	p := lab.Start(t, lab.New, lab.Options{})
	now := time.Now().UTC()
	during := func(from, to time.Duration) monitor.Spans {
		return monitor.Spans{{From: now.Add(-from * time.Minute), To: now.Add(-to * time.Minute)}}
	}
	month := watch.Span{From: now.AddDate(0, -1, 0)}
	var stories []monitor.Story
	for i, k := range p.Pool("n", 5) {
		uuid := k.StoredNode().Status.NodeInfo.SystemUUID
		stories = append(stories, monitor.Story{Name: k.Name, UUID: uuid, Life: month, InstanceIsName: true})
		stories[i].Address = k.StoredNode().Status.Addresses[0].Address
	}
	stories[0].KubeletStopped, stories[0].Unknown = during(31, 27), during(30, 27)
	stories[1].DiskStarved = during(50, 44)
	stories[2].Killed, stories[2].KilledAtLimit = now.Add(-20*time.Minute), now.Add(-10*time.Minute)
	// These are what healthy nodes do.
	stories[3].DiskBusy, stories[3].KilledAtLimit = during(50, 40), now.Add(-15*time.Minute)
	stories[4].Cordoned, stories[4].Unknown, stories[4].MachineOff = during(100, 85), during(95, 90), during(96, 91)
	failed := monitor.Story{
		Name: "failed", Address: "127.9.0.1", Life: month, Unknown: during(130, 120), MachineOff: during(131, 120),
	}
	failed.Life.To = now.Add(-120 * time.Minute)
	scaled := monitor.Story{
		Name: "scaled", Address: "127.9.0.2", Life: failed.Life, Leaving: during(125, 120), Unknown: during(122, 120),
	}
	var series []monitor.Series
	for _, story := range append(stories, failed, scaled) {
		series = append(series, story.Series()...)
	}
	server := monitor.Start(t, "")
	server.Backfill(watch.Span{From: now.Add(-4 * time.Hour), To: now}, series)
	usePrometheus(t, server.URL())
	lab.Watch(t, p.Target(lab.Admin)).Await("Ready", func(s *watch.Snapshot) bool { return s.ReadyCount() == 5 })
	check := []string{"--kubeconfig", p.Kubeconfig(lab.Admin), "check", "--for", "0s"}

	expect(t, 0, "no problem found", check...)
	var r report.Report
	if err := json.Unmarshal([]byte(expect(t, 1, "", append(check, "--since", "3h", "-o", "json")...)), &r); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, in := range r.Incidents {
		for _, f := range r.Findings {
			if f.ID == in.Finding {
				got = append(got, fmt.Sprint(f.Remembered.Sources, f.Object, ": ", f.Summary))
			}
		}
	}
	want := `^\[Prometheus\] failed: the machine does not answer.*; then its Node was deleted
\[Prometheus\] n-2: its disk hit an IOPS limit: 105 operations/s .*; pod default/build takes 95%
\[Prometheus\] n-1: the machine is up, and its kubelet is not running; silent for [34]m
\[Prometheus\] n-3: it ran out of memory: the kernel killed pod default/cache, which has no memory limit$`
	if !regexp.MustCompile(want).MatchString(strings.Join(got, "\n")) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
	expect(t, 0, "no problem found.*Prometheus is http", append(check, "--since", "5m")...)
	expect(t, 1, "It was not seen, and is remembered by Prometheus, to within 30s",
		append(check, "--since", "1h", "-o", "markdown")...)

	usePrometheus(t, "http://127.0.0.1:1")
	expect(t, 0, "no problem found.*no Prometheus: .*connection refused", append(check, "--since", "3h")...)
}
