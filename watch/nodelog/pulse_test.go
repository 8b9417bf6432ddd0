package nodelog

import (
	"os"
	"strings"
	"testing"

	"kubevitals/watch"
)

func kinds(t *testing.T, text string) (all []watch.FactKind, seconds float64) {
	t.Helper()
	r := Reader{Now: now}
	if err := r.Read("log", strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	for _, f := range r.Logs()[0].Facts {
		all = append(all, f.Kind)
		seconds = f.Seconds
	}
	return all, seconds
}

func TestAFreezeShowsInARealLog(t *testing.T) {
	text, err := os.ReadFile("testdata/frozen.log")
	if err != nil {
		t.Fatal(err)
	}
	if got, seconds := kinds(t, string(text)); len(got) != 1 || got[0] != watch.KubeletSilent || seconds < 50 {
		t.Errorf("got %v, of %v s", got, seconds)
	}
}

func TestAGapThatIsNoFreeze(t *testing.T) {
	renewal := func(second float64) string {
		return trip(second,
			"PUT https://api.example/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/node-a?timeout=10s 200 OK "+
				"in 5 milliseconds").klog() + "\n"
	}
	other := func(second float64) string { return record{second, "kubelet", "SyncLoop"}.klog() + "\n" }
	steady := other(0) + renewal(1) + renewal(11) + renewal(21) + other(22)
	for name, c := range map[string]struct {
		text   string
		frozen bool
	}{
		"nothing for a minute": {steady + renewal(82), true},
		"two excerpts":         {steady + "...\n" + renewal(82), false},
		"the journal's rate limit": {
			steady + "Mar 04 10:16:20 node-a systemd-journald[1]: Suppressed 9 messages from kubelet.service\n" +
				renewal(82), false,
		},
		"the clock changes for summer":  {steady + renewal(3631), false},
		"a quiet log without renewals":  {other(0) + other(10) + other(20) + other(300), false},
		"it logs, but does not renew":   {steady + other(40) + other(60) + other(300), false},
		"one renewal gives no rhythm":   {renewal(1) + other(2) + other(82), false},
		"a new process after a restart": {steady + strings.Replace(other(82), "2101", "2102", 1), false},
	} {
		if got, _ := kinds(t, c.text); (len(got) > 0) != c.frozen {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestOnlyErrorsThatOutlastTheWakingCount(t *testing.T) {
	text, err := os.ReadFile("testdata/frozen.log")
	if err != nil {
		t.Fatal(err)
	}
	for at, want := range map[string]int{"11:36:37": 0, "11:36:57": 1} {
		down := "Dec 26 " + at + " wk-1 kubelet[278]: E1226 " + at + `.900000     278 kubelet.go:2452] ` +
			`"Skipping pod synchronization" err="container runtime is down"` + "\n"
		if signals := readAll(t, string(text)+down)[0].Signals; len(signals) != want {
			t.Errorf("at %s: got %d kinds of error", at, len(signals))
		}
	}
}

func TestAKubeletsCopyOfItsOwnLogIsNotReadAgain(t *testing.T) {
	const prefix = "Dec 26 11:00:00 wk-1 kubelet[278]: "
	const down = `E1226 10:00:00.000000 278 kubelet.go:2452] Skipping pod synchronization: container runtime is down`
	start := strings.Repeat(prefix+"I1226 11:00:00.000000 278 kubelet.go:1] SyncLoop\n", 3)
	for line, want := range map[string]int{down: 1, "\t" + Echo + down + `"`: 0, `\x00\x00MESSAGE=` + down: 0} {
		if signals := readAll(t, start+prefix+line+"\n")[0].Signals; len(signals) != want {
			t.Errorf("%s: got %d kinds of error", line, len(signals))
		}
	}
}
