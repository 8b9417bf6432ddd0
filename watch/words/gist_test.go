package words

import (
	"strings"
	"testing"
)

func TestGistIsTheCauseWithoutItsWrappers(t *testing.T) {
	for message, want := range map[string]string{
		`"command failed" err="failed to run Kubelet: no \"widget\" here"`:         `no "widget" here`,
		`time="2026-01-02T03:00:00Z" level=error msg="cannot sync" error="jammed"`: "cannot sync: jammed",
		`{"level":"fatal","msg":"cannot bind","error":"in use","port":80}`:         "cannot bind: in use",
		`F0102 03:00:00.000000       1 main.go:7] out of luck`:                     "out of luck",
		`"Sync failed" err="rpc error: code = Unknown desc = it was cut by a pag>`: "Sync failed: it was cut by a pag>",
		`msg="Run for &Box{Name:a,Try:0,} failed" err...ck: no lid: errno 5"`:      "Run failed: no lid: errno 5",
		`"Sync failed" err="` + strings.Repeat("while doing more: ", 20) + `the disk is on fire" pod="a/b"`: "" +
			"Sync failed ... " + strings.Repeat("while doing more: ", 7) + "the disk is on fire",
	} {
		if got := Gist(message); got != want {
			t.Errorf("%s\ngives %s\n want %s", message, got, want)
		}
	}
}

func TestRepeatsShareATemplate(t *testing.T) {
	a := LineTemplate(`"Cannot mount" err="volume \"data\" at /var/a: took 3s" pod="shop/web"`)
	b := LineTemplate(`"Cannot mount" err="volume \"cache\" at /var/b: took 41s" pod="ci/build"`)
	if other := LineTemplate(`"Cannot mount" err="volume \"data\" at /var/a: is read-only"`); a != b || a == other {
		t.Errorf("got %q, %q and %q", a, b, other)
	}
}

func TestQuoteKeepsBothEndsAndNoSecret(t *testing.T) {
	got := Quote("it tried " + strings.Repeat("é", 1000) + " with token=abc123 and failed")
	if !strings.HasPrefix(got, "it tried") || !strings.HasSuffix(got, "token=[masked] and failed") ||
		len(got) > maxQuote+3 || got != strings.ToValidUTF8(got, "") {
		t.Error(got)
	}
}

func TestTellingFindsWhyAContainerEnded(t *testing.T) {
	chatter := strings.Repeat("INFO all is fine\n", 20)
	for _, c := range []struct {
		log, want string
		sure      bool
	}{
		{"ERROR early\npanic: nil map\n\ngoroutine 1 [running]:\nmain.(*T).fail(0x0)\n\t/src/error.go:9 +0x1d\n",
			"panic: nil map", true},
		{"Traceback (most recent call last):\n  File \"a.py\"\n    raise Error\nKeyError: 'port'\n", "KeyError: 'port'",
			true},
		{"Error: unknown flag: --old\nUsage:\n  agent [flags]\n\nFlags:\n  --fail-fast\n", "Error: unknown flag: --old",
			true},
		{"2026-01-02T03:00:00.1Z level=fatal msg=\"no eth7\"\r\n2026-01-02T03:00:00.2Z level=error msg=\"closing\"\r\n",
			`level=fatal msg="no eth7"`, true},
		{"starting\nsh: can't open '/etc/agent.conf'\n", "sh: can't open '/etc/agent.conf'", true},
		{"\x1b[31mFATAL\x1b[0m password=hunter2 is wrong\n", "FATAL password=[masked] is wrong", true},
		{"ERROR long ago\n" + chatter + "got SIGTERM\n", "got SIGTERM", false},
		{"\n\n", "", false},
	} {
		if got, sure := ExitReasonLine(c.log); got != c.want || sure != c.sure {
			t.Errorf("%q gives %q, %v", c.log, got, sure)
		}
	}
}
