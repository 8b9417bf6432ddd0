package nodelog

import (
	"bytes"
	"cmp"
	"regexp"
	"time"

	"kubevitals/watch/words"
)

// unwrap reads the header of a message that klog did not write: dmesg's, Talos's, logrus's or old etcd's.
func unwrap(e *entry) {
	if e.unit == nil && (talosKernel(e) || dmesg(e)) {
		return
	}
	if e.program == kernel { // syslog keeps the kernel's own stamp
		_, rest := uptimeStamp(e.message)
		e.message = bytes.TrimSpace(rest)
		return
	}
	own, rest := isoStamp(e.message)
	if rest = bytes.TrimLeft(rest, " "); own.kind != noStamp && len(rest) > 4 && begins(rest[1:], " | ") {
		e.own, e.level, e.message, e.program = own, levelOf(rest[:1]), rest[4:], cmp.Or(e.program, "etcd")
		return
	}
	if at := value(rest[:min(len(rest), 80)], `time="`); at != nil && begins(rest, `time="`) || begins(rest, "level=") {
		_, rest, _ = bytes.Cut(rest, []byte("level="))
		name, message, _ := bytes.Cut(rest, []byte(" "))
		e.own, _ = isoStamp(at)
		e.level, e.message = levelOf(name), message
	}
}

// levelOf reads a level's name, or its first letter.
func levelOf(name []byte) level {
	switch {
	case begins(name, "fatal", "panic", "crit", "emerg", "alert", "C"):
		return fatal
	case begins(name, "err", "dpanic", "E"):
		return failure
	case begins(name, "warn", "W"):
		return warning
	}
	return info
}

// dmesgLine matches what dmesg puts before its stamp with -r or -x.
var dmesgLine = regexp.MustCompile(`^(?:<\d+>|\w+ *:\w+ *: )`)

func dmesg(e *entry) bool {
	text := e.message[len(dmesgLine.Find(e.message)):]
	own, rest := uptimeStamp(text)
	if inner, after, ok := bytes.Cut(text, []byte("] ")); own.kind == noStamp && ok && begins(inner, "[") {
		if at, err := time.Parse(time.ANSIC, string(inner[1:])); err == nil { // with -T
			own, rest = stampOf(at), after
			own.kind = localTime
		}
	}
	if own.kind == noStamp && shaped(text, dateShape+"T"+clockShape+",000000") { // with --time-format iso
		own, rest = isoStamp(text)
	}
	if own.kind == noStamp || !begins(text, "[", "2") {
		return false
	}
	e.own, e.program, e.message = own, kernel, bytes.TrimSpace(rest)
	if message, ok := bytes.CutPrefix(e.message, []byte("[talos] ")); ok { // its console
		e.program, e.message = talos, message
	}
	return true
}

var talosLine = regexp.MustCompile(`^(?:(\S+): )?(kern|user|daemon): +\w+: \[(\S+)\]: (?:\[talos\] )?`)

// talosKernel reads talosctl dmesg, which also has the lines of Talos itself.
func talosKernel(e *entry) bool {
	if !holds(e.message[:min(len(e.message), 300)], "Z]: ") {
		return false
	}
	m := talosLine.FindSubmatch(e.message)
	if m == nil {
		return false
	}
	e.own, _ = isoStamp(m[3])
	e.host, e.program, e.message = m[1], words.Either(string(m[2]) == "kern", kernel, talos), e.message[len(m[0]):]
	return true
}
