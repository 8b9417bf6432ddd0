//go:build unix

package alert

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"
)

func TestTheEventIsInputAndNeverACommand(t *testing.T) {
	dir := t.TempDir()
	h, text := NewHook([]string{"sh", "-c", `cat >>"$0"`, filepath.Join(dir, "got")}), "$(touch "+dir+"/owned)\n'"
	h.run(t.Context(), Event{Text: text})
	h.Close()
	var got Event
	line, _ := os.ReadFile(filepath.Join(dir, "got"))
	if files, _ := os.ReadDir(dir); json.Unmarshal(line, &got) != nil || got.Text != text || len(files) != 1 ||
		strings.Count(string(line), "\n") != 1 || h.Err() != nil {
		t.Errorf("got %q in one of %v; %v", line, files, h.Err())
	}
}

func TestAFailedCommandSaysWhy(t *testing.T) {
	for script, c := range map[string]struct {
		timeout time.Duration
		want    string
	}{
		"echo no route >&2; exit 3": {time.Minute, "exit status 3: no route"},
		"exec sleep 600":            {200 * time.Millisecond, "stopped after"},
	} {
		h := newHook([]string{"sh", "-c", script}, rate.NewLimiter(rate.Inf, 1), c.timeout)
		h.run(t.Context(), Event{})
		if h.Close(); h.Err() == nil || !strings.Contains(h.Err().Error(), c.want) {
			t.Errorf("%s: got %v", script, h.Err())
		}
	}
}

func TestWhatTheQueueCannotHoldIsCountedInTheNextEvent(t *testing.T) {
	h := &Hook{queue: make(chan Event, 1)}
	for range 4 {
		h.Send(Event{})
	}
	first := <-h.queue
	if h.Send(Event{}); first.Dropped != 0 || (<-h.queue).Dropped != 3 {
		t.Error("three events were dropped uncounted")
	}
}
