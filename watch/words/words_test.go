package words

import (
	"maps"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"
)

func randomText(r *rand.Rand) string {
	parts := []string{
		"a", " ", "'", `"`, "$(id)", "`", ";", "\n", "\x1b[31m",
		"\x1b]8;;http://x\x07", "\x9b", "\u009b", "\u202e", "*", "~", "!", `\`, "é", "#", "=", "\x00",
	}
	var s string
	for range r.IntN(8) {
		s += parts[r.IntN(len(parts))]
	}
	return s
}

func TestCleanTextHoldsNothingThatATerminalObeys(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		s := randomText(r)
		got := Clean(s)
		isObeyed := func(r rune) bool { return unicode.IsControl(r) || r == '\u202e' }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, isObeyed) || Clean(got) != got {
			t.Fatalf("Clean(%q) = %q", s, got)
		}
	}
	if got := Clean("a\n\x1b[31mb[red]"); got != "a b[red]" {
		t.Errorf("got %q", got)
	}
}

func TestAShellReadsACommandBackAsItsArguments(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	args := []string{"printf", `%s\n`}
	want := ""
	for range 500 {
		s := randomText(r)
		args = append(args, s)
		want += Clean(s) + "\n"
	}
	got, err := exec.Command("sh", "-c", Command(args...)).Output()
	if err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Duration(42 * time.Second), "42s"}, {Duration(-time.Second), "0s"}, {Duration(7 * time.Minute), "7m"},
		{Duration(time.Hour - time.Second), "1h"},
		{Duration(190 * time.Minute), "3h10m"}, {Duration(50 * time.Hour), "2d"}, {Bytes(4 << 20), "4 MiB"},
		{Count(1, "pod"), "1 pod"},
		{List([]string{"a", "b", "c"}, 2), "a, b and 1 more"}, {Clip("héllo", 2), "h..."},
		{Suggest("chekc", []string{"fix", "check"}), " (did you mean check?)"}, {Suggest("zzz", []string{"fix"}), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestTellingIsShortAndBelongsToOneName(t *testing.T) {
	names := map[string]string{
		"node-1": "node-1", "ip-10-0-1-2.eu-west-1.compute.internal": "ip-10-0-1-2",
		"ip-10-0-1-23.eu-west-1.compute.internal": "ip-10-0-1-23", "aks-nodepool1-12345678-vmss000003": "vmss000003",
		"gke-production-default-pool-1a2b3c4d-x7k2": "x7k2", "gke-production-blue-9f8e7d6c-aaaa": "9f8e7d6c-aaaa",
		"gke-production-green-11111111-aaaa": "11111111-aaaa", "worker.east.example.com": "worker.east.example.com",
		"worker.west.example.com": "worker.west.example.com",
	}
	for name, want := range names {
		if got := ShortestDistinct(name, slices.Collect(maps.Keys(names))); got != want {
			t.Errorf("%s gives %s, want %s", name, got, want)
		}
	}
}
