//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"kubevitals/watch/lab"
	"kubevitals/watch/words"
)

// procFields returns the words of one of a process's files in /proc.
func procFields(pid int, file string) []string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	return strings.Fields(string(text))
}

// peakMemory describes the most memory that the program has had resident (VmHWM), and the part that files now take.
func peakMemory(m *lab.Terminal) string {
	status := procFields(m.Process.Pid, "status")
	size := func(field string) string {
		kib, _ := strconv.ParseFloat(status[slices.Index(status, field)+1], 64)
		return words.Bytes(kib * 1024)
	}
	return fmt.Sprintf("%s (%s of it the program's file)", size("VmHWM:"), size("RssFile:"))
}

// cpuTime is the processor time that a process has used. The kernel counts in hundredths of a second.
func cpuTime(pid int) time.Duration {
	stat := procFields(pid, "stat")
	const utime, stime = 13, 14 // the fields' indexes
	user, _ := strconv.Atoi(stat[utime])
	system, _ := strconv.Atoi(stat[stime])
	return time.Duration(user+system) * 10 * time.Millisecond
}

// cpu waits for the given time, and returns the percentage of one core that the program used in it.
func cpu(m *lab.Terminal, over time.Duration) float64 {
	before := cpuTime(m.Process.Pid)
	time.Sleep(over)
	return 100 * (cpuTime(m.Process.Pid) - before).Seconds() / over.Seconds()
}
