package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"kubevitals/diagnose/ruletest"
	"kubevitals/ui/settings"
)

// useMessages gives the user a settings folder with one file of messages.
func useMessages(t *testing.T, text string) {
	t.Helper()
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	if err := os.MkdirAll(settings.MessagesDir(), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(settings.MessagesDir(), "site.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// manualsMessages returns the example in the manual.
func manualsMessages(t *testing.T) string {
	t.Helper()
	manual, err := os.ReadFile("../../docs/messages.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(manual), "```yaml\n")
	example, _, _ := strings.Cut(rest, "```")
	return example
}

func TestAUsersRowExplainsALog(t *testing.T) {
	log := ruletest.NewJournal().Repeat(10*time.Minute, "acme-csi: lost session to array san-2").Text
	_, before, _ := run(log, "logs", "-")
	if !strings.Contains(before, "unknown-error") {
		t.Fatalf("without the row, want an unknown error; got %s", before)
	}
	useMessages(t, manualsMessages(t))
	_, after, _ := run(log, "logs", "-")
	for _, want := range []string{"has lost the array san-2", "Restart acme-csi", "systemctl status acme-csi"} {
		if !strings.Contains(after, want) {
			t.Errorf("want %q; got %s", want, after)
		}
	}
}

func TestAMistakeInAUsersRowStopsTheCommand(t *testing.T) {
	useMessages(t, strings.Replace(manualsMessages(t), "sandbox", "sandbx", 1))
	expect(t, 2, `site.yaml: line 4: .*sandbox`, "check", "--from", sampleRecording)
}
