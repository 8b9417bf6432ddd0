//go:build unix

package alert

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTheEventIsInputAndNeverACommand(t *testing.T) {
	dir := t.TempDir()
	command := []string{"sh", "-c", `cat >>"$0"`, filepath.Join(dir, "got")}
	text := "$(touch " + dir + "/owned)\n'"
	err := runCommand(t.Context(), command, time.Minute, Event{Text: text})
	var got Event
	line, _ := os.ReadFile(filepath.Join(dir, "got"))
	files, _ := os.ReadDir(dir)
	err = errors.Join(err, json.Unmarshal(line, &got))
	arrivedAsOneLine := got.Text == text && strings.Count(string(line), "\n") == 1
	if err != nil || !arrivedAsOneLine || len(files) != 1 {
		t.Errorf("got %q in one of %v; %v", line, files, err)
	}
}

func TestAFailedCommandSaysWhy(t *testing.T) {
	err := runCommand(t.Context(), []string{"sh", "-c", "echo no route >&2; exit 3"}, time.Minute, Event{})
	if err == nil || errors.Is(err, errStopped) || !strings.Contains(err.Error(), "exit status 3: no route") {
		t.Errorf("got %v", err)
	}
}

func TestACommandThatIsStoppedLeavesNoChild(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error)
	go func() {
		result <- runCommand(ctx, []string{"sh", "-c", `sleep 600 >"$0" & wait`, pipe}, time.Hour, Event{})
	}()
	held, err := os.Open(pipe) // Open returns once the child has started, and reading ends once the child has ended.
	if err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	stop()
	if err := <-result; !errors.Is(err, errStopped) {
		t.Errorf("got %v", err)
	}
	_ = held.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("the child lives on: %v", err)
	}
}
