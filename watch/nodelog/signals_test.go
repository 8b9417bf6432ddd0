package nodelog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/journald"
)

func readAll(t *testing.T, texts ...string) []*watch.Log {
	t.Helper()
	r := Reader{Now: now}
	for i, text := range texts {
		if err := r.Read(fmt.Sprint("log", i), strings.NewReader(text)); err != nil {
			t.Fatalf("%v in %q", err, text)
		}
	}
	return r.Logs()
}

func TestErrorsThatMatchNothingAreKeptWithinABound(t *testing.T) {
	var text strings.Builder
	const kinds = 1000
	for i := range kinds {
		at := record{seconds: float64(i)}.at().Format("0102 15:04:05.000000")
		word := strings.Map(func(r rune) rune { return r - '0' + 'a' }, strconv.Itoa(i))
		fmt.Fprintf(&text, "E%s 7 kubelet.go:1] widget %d is jammed\n", at, i)
		fmt.Fprintf(&text, "E%s 7 kubelet.go:2] %s failed\n", at, word)
		fmt.Fprintf(&text, "I%s 7 kubelet.go:3] all quiet\n", at)
	}
	all := readAll(t, text.String())[0].Signals
	got := all[len(all)-1]
	if len(all) != maxSignals || got.Template != "widget # is jammed" || got.Count != kinds ||
		got.Last.Sub(got.First) != (kinds-1)*time.Second {
		t.Errorf("of %d kinds, one is %+v", len(all), got)
	}
}

func TestEachProgramsLinesAreItsOwn(t *testing.T) {
	const march = "2026-03-04T10:00:00Z"
	for _, c := range [][2]string{
		{
			`Mar  4 10:00:00 a containerd[1]: time="2021-03-04T10:00:00Z" level=error msg="jammed"`,
			"a containerd jammed 2021-03-04T10:00:00Z",
		},
		{
			`time="2026-03-04 11:00:00.0+01:00" level=error msg="jammed" name=/runtime.v1.RuntimeService`,
			"unnamed-node crio jammed " + march,
		},
		{
			`Wed 2026-03-04 10:00:00 UTC a rke2[1]: time="x" level=info msg="Failed to turn"`,
			"a rke2 Failed to turn " + march,
		},
		{
			`2026-03-04T11:00:00+0100 a k3s[1]: E0304 11:00:00.000000 1 x.go:1] jammed`,
			"a k3s jammed " + march,
		},
		{
			`3月 04 10:00:00 a kubelet[1]: E0304 18:00:00.000000 1 x.go:1] jammed`,
			"a kubelet jammed " + march,
		},
		{
			`mars 04 10:00:00 a kubelet[1]: E0304 10:00:00.000000 1 x.go:1] jammed`,
			"a kubelet jammed " + march,
		},
		{
			`2026-03-04 10:00:00.000000 E | etcdserver: jammed`,
			"unnamed-node etcd etcdserver: jammed " + march,
		},
		{
			`a: {"level":"error","ts":"2026-03-04T10:00:00Z","caller":"wal/wal.go:1","msg":"jammed"}`,
			"a etcd jammed " + march,
		},
		{
			`a: kern:     err: [2026-03-04T10:00:00Z]: nf_conntrack: table full`,
			"a kernel conntrack-full " + march,
		},
		{
			`a: user: warning: [2026-03-04T10:00:00Z]: [talos] controller failed`,
			"a talos controller failed " + march,
		},
		{
			`Mar  4 10:00:00 a kernel: [ 12.5] nf_conntrack: table full`,
			"a kernel conntrack-full " + march,
		},
		{
			`[Wed Mar  4 10:00:00 2026] nf_conntrack: table full`,
			"unnamed-node kernel conntrack-full " + march,
		},
		{
			`2026-03-04T10:00:00,000000+00:00 nf_conntrack: table full`,
			"unnamed-node kernel conntrack-full " + march,
		},
		{
			`<4>[   12.500000] EXT4-fs (sda1): Remounting filesystem read-only`,
			"unnamed-node kernel filesystem-read-only sda1 2026-06-01T00:00:00Z",
		},
		{
			`[   12.500000] a kernel: nf_conntrack: table full`,
			"a kernel conntrack-full 2026-06-01T00:00:00Z",
		},
	} {
		line := c[0]
		want := c[1]
		var got []string
		for _, s := range readAll(t, line+"\nMar  4 10:00:00 a sshd[2]: error: not ours\n")[0].Signals {
			got = append(got, s.Node, s.Run.Program, s.Template, s.Last.Format(time.RFC3339))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s\ngives %v\n want %s", line, got, want)
		}
	}
}

func TestNothingThatIsKeptHoldsASecret(t *testing.T) {
	const with = ` with token=hunter2`
	logs := readAll(t, `Mar  4 10:00:00 a kubelet[1]: E0304 10:00:00.000000 1 x.go:1] jammed`+with+`
Mar  4 10:00:01 a kubelet[1]: E0304 10:00:01.000000 1 x.go:1] Failed to update lease`+with+`: i/o timeout
Mar  4 10:00:02 a kubelet[1]: E0304 10:00:02.000000 1 x.go:1] register node: is forbidden: no`+with+`
Mar  4 10:00:03 a k3s[2]: error: cannot start`+with+`
Mar  4 10:00:03 a systemd[1]: k3s.service: Main process exited, code=exited, status=1/FAILURE
Mar  4 10:00:04 a kubelet[1]: F0304 10:00:04.000000 1 x.go:1] giving up`+with+`
Mar  4 10:01:00 a kernel: Linux version 6.1
`)
	if text, _ := json.Marshal(logs); bytes.Contains(text, []byte("hunter2")) ||
		bytes.Count(text, []byte("[masked]")) < 6 {
		t.Errorf("%s", text)
	}
}

func TestALineThatIsQuotedIsNoEntry(t *testing.T) {
	const (
		host   = "Mar  4 10:00:00 a "
		quiet  = host + "kubelet[7]: I0304 10:00:00.000000 7 kubelet.go:1] "
		panics = host + "kernel: Kernel panic - not syncing: hello\n"
	)
	before := strings.Repeat(quiet+"SyncLoop\n", 3)
	for text, want := range map[string]int{
		before + panics: 1,
		quiet + "the line breaks are lost " + panics:                         1,
		before + host + "sshd[2]: Invalid user " + panics:                    0,
		before + quiet + "the hook said " + panics:                           0,
		before + quiet + "probe: F0304 10:00:00.000000 1 kubelet.go:1] no\n": 0,
	} {
		if logs := readAll(t, text); len(logs) != 1 || len(logs[0].Signals)+len(logs[0].Exits) != want {
			t.Errorf("%s gives %+v", text, logs[0])
		}
	}
}

func TestANameThatExtendsAnotherIsAnotherMachine(t *testing.T) {
	const line = " kubelet[7]: I0304 10:00:00.000000 7 kubelet.go:1] SyncLoop\n"
	for other, want := range map[string]int{"worker-2": 2, "worker.example": 1} {
		if got := len(readAll(t, "Mar  4 10:00:00 worker"+line+"Mar  4 10:00:00 "+other+line)); got != want {
			t.Errorf("worker and %s are %d machines", other, got)
		}
	}
}

func TestAContainersOutputIsNotDockers(t *testing.T) {
	for container, want := range map[string]string{"": " dockerd: ", "0b6f": " start.sh: "} {
		e := journald.Entry{Program: "start.sh", Unit: "docker.service", Container: container, Message: "panic: no"}
		if got := string(new(Printer).Append(nil, e)); !strings.Contains(got, want) {
			t.Errorf("container %q gives %s", container, got)
		}
	}
}
