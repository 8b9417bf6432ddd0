package settings

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"kubevitals/diagnose/finding"
	"kubevitals/watch"
)

func load(t *testing.T, content string) (*Settings, error) {
	path := filepath.Join(t.TempDir(), "settings.yaml")
	t.Setenv("KUBEVITALS_SETTINGS", path)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load()
}

func TestVersion1OpensHoweverItWasSaved(t *testing.T) {
	sample, _ := os.ReadFile("testdata/version-1.yaml")
	text := string(sample)
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+text)))
	for _, content := range []string{
		text, "```yaml\n" + text + "```\n", "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), string(wide),
		strings.NewReplacer("  ", "\u00a0\u00a0", `"prod-*"`, "“prod-*”").Replace(text),
	} {
		s, err := load(t, content)
		if err != nil {
			t.Fatal(err)
		}
		_, production := s.Safeguards("prod-east")
		readOnly, other := s.Safeguards("arn:aws:eks:1:cluster/audit")
		silent := &finding.Finding{Rule: "node-silent", Object: watch.NodeRef("spot-1")}
		safeguardsRight := production && readOnly && !other
		mutesRight := s.Mutes("staging", silent) && !s.Mutes("prod-east", silent)
		if !safeguardsRight || !mutesRight {
			t.Errorf("misread %q", content)
		}
	}
}

func TestVersion1OpensWithEverySettingOfAc4eab6(t *testing.T) {
	t.Setenv("KUBEVITALS_SETTINGS", "testdata/version-1-ac4eab6.yaml")
	s, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	readOnly, production := s.Safeguards("audit", "prod-east")
	got := fmt.Sprintln(readOnly, production, s.BellOff(), len(s.Mute),
		s.NotifyCommand("prod-east"), s.LogCommand("audit"))
	if want := "true true true 1 [/usr/local/bin/page oncall] [ssh core@{node} {command}]\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestAMistakeIsAnErrorWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"contexts:\n- match: a\n  prodution: true\n":  "line 3: unknown setting prodution (did you mean production?)",
		"contexts:\n- match: a\n- production: true\n": "line 3: this context entry has no match",
		"contexts:\n- match: a\n  readonly: maybe\n":  "line 3",
		"contexts:\n- match: [a, b]\n":                "line 2: want a pattern",
		"contexts:\n- match: a\n\treadonly: true\n":   "line ",
		"contexts:\n- logCommand: ssh me\n":           "line 2: want a list",
		"contexts:\n- logCommand: [ssh, {node}]\n":    "placeholder in quotes",
		"contexts:\n- logCommand: [a, '{host}']\n":    "{host} is not one of",
		"contexts:\n- logCommand: [ssh, me]\n":        "must name the machine",
		"contexts:\n- notifyCommand: page me\n":       "line 2: want a list of a program",
		"mute:\n- rule: clock-skwe\n":                 "line 2: no rule matches",
		"mute: []\nmute: []\n":                        "line 2",
		"mute: []\n---\ncontexts: []\n":               "second document",
		"columns: [name, kernal]\n":                   "kernel",
		"@":                                           "line 1",
		"version: 2\nnovelty: 1\n":                    "later kubevitals",
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestEachContextHasItsLogCommand(t *testing.T) {
	s, err := load(t, `contexts: [{match: "*", readonly: true}, {match: "talos-*", logCommand: [talosctl, -n, "{node}"]}]`)
	if err != nil || s.LogCommand("talos-1")[0] != "talosctl" || s.LogCommand("prod") != nil {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestOnlyTheContextsThatAskAreNotified(t *testing.T) {
	s, err := load(t, `{bell: false, contexts: [{match: "prod-*", notifyCommand: [page, "{node}"]}]}`)
	if err != nil || !s.BellOff() || len(s.NotifyCommand("prod-1")) != 2 || s.NotifyCommand("staging") != nil {
		t.Errorf("got %+v, %v", s, err)
	}
}
