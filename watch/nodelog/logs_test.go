package nodelog

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/journald"
	"kubevitals/watch/journald/journaldtest"
)

// night is a machine that is named by DHCP, loops, logs errors, and is reset.
func night() (lines []string) {
	at := time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC)
	add := func(after time.Duration, host, unit, message string) {
		at = at.Add(after)
		lines = append(lines, fmt.Sprintf("%s %s %s: %s", at.Format(time.Stamp), host, unit, message))
	}
	klog := func(level string, pid int, message string) {
		add(3*time.Second, "a", fmt.Sprintf("kubelet[%d]", pid),
			fmt.Sprintf("%s%s %d kubelet.go:1] %s", level, at.Add(3*time.Second).Format("0102 15:04:05.000000"), pid, message))
	}
	add(0, "localhost", "kernel", "Linux version 6.1")
	for pid := range 40 {
		add(10*time.Second, "a", "systemd[1]", "Started kubelet.service - kubelet.")
		klog("F", 100+pid, "the gizmo is jammed")
		add(time.Second, "a", "systemd[1]", "kubelet.service: Main process exited, code=exited, status=255/EXCEPTION")
	}
	add(10*time.Second, "a", "systemd[1]", "Started kubelet.service - kubelet.")
	for range 20 {
		klog("E", 500, "the crank is stuck")
	}
	add(time.Minute, "localhost", "kernel", "Linux version 6.1")
	add(time.Second, "a", "systemd[1]", "Started kubelet.service - kubelet.")
	return lines
}

func outline(logs []*watch.Log) (text string) {
	for _, l := range logs {
		text += fmt.Sprint(l.Node, " ", l.Lines)
		for _, e := range l.Exits {
			text += fmt.Sprintf("; %s failed %d times, %s, back at %s", e.Program, e.Count, e.Error.Text,
				e.Restarted.Format(time.TimeOnly))
		}
		for _, s := range l.Signals {
			text += fmt.Sprintf("; %s %d times", s.Template, s.Run.Count)
		}
		for _, b := range l.Boots {
			text += fmt.Sprintf("; abrupt %v after %s", b.Abrupt, b.Before.Text)
		}
	}
	return text
}

const nightOutline = "a 144; kubelet failed 40 times, the gizmo is jammed, back at 10:09:30; " +
	"the crank is stuck 20 times; abrupt true after the crank is stuck"

func TestAWholeJournalReadsTheSameHoweverItWasSaved(t *testing.T) {
	for name, save := range savings {
		if got := outline(readAll(t, save(night()))); got != nightOutline {
			t.Errorf("%s: got %s", name, got)
		}
	}
	backwards := night()
	slices.Reverse(backwards)
	if got := outline(readAll(t, strings.Join(backwards, "\n"))); got != nightOutline {
		t.Errorf("backwards: got %s", got)
	}
}

func TestRotatedFilesReadAsOneInEitherOrder(t *testing.T) {
	lines := night()
	for _, cut := range []int{31, 121, 130, 142} {
		older := strings.Join(lines[:cut], "\n")
		newer := strings.Join(lines[cut:], "\n")
		for _, files := range [][]string{{older, newer}, {newer, older}} {
			if got := outline(readAll(t, files...)); got != nightOutline {
				t.Errorf("cut at line %d: got %s", cut, got)
			}
		}
	}
}

func TestAJournalFileReadsAsItsText(t *testing.T) {
	w := journaldtest.New(journald.FlagCompact|journald.FlagKeyed, 1, 1000)
	for _, line := range night() {
		at, _ := time.Parse("2006 "+time.Stamp, "2026 "+line[:len(time.Stamp)])
		p, message := nextPrefix([]byte(line), true)
		w.Add(at, "_HOSTNAME="+string(p.host), "SYSLOG_IDENTIFIER="+string(p.unit), "_PID="+string(p.pid),
			"MESSAGE="+string(message))
		w.Log(at, "a", "sshd", "error: not ours")
	}
	for name, in := range map[string]io.Reader{"a file": bytes.NewReader(w.Bytes), "a pipe": bytes.NewBuffer(w.Bytes)} {
		r := Reader{Now: now}
		if err := r.Read("system.journal", in); err != nil || outline(r.Logs()) != nightOutline {
			t.Errorf("%s: got %s, %v", name, outline(r.Logs()), err)
		}
	}
	r := Reader{Now: now}
	if err := r.Read("cut", bytes.NewReader(w.Bytes[:len(w.Bytes)*3/4])); err != nil ||
		!strings.Contains(fmt.Sprint(r.Logs()[0].Limits), "damaged or cut off") {
		t.Errorf("got %v, %v", r.Logs()[0].Limits, err)
	}
}
