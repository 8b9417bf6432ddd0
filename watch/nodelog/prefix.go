package nodelog

import "bytes"

// A prefix is what the journal or syslog puts before a message.
type prefix struct {
	host, unit, pid []byte
	stamp           stamp
	start           int // where it begins in the text that it ends
}

// readPrefix reads "TIME host unit[pid]: " backwards from the end of text.
func readPrefix(text []byte) prefix {
	none := prefix{start: len(text)}
	rest, unit := lastWord(text)
	if len(unit) < 2 || unit[len(unit)-1] != ':' {
		return none
	}
	var p prefix
	p.unit, p.pid, _ = bytes.Cut(unit[:len(unit)-1], []byte("["))
	p.pid = bytes.TrimSuffix(p.pid, []byte("]"))
	rest, p.host = lastWord(rest)
	rest, p.stamp = lastStamp(rest)
	// After dmesg's stamp, the kernel's own words may look like a host and a unit.
	inDmesg := holds(p.host, "]") ||
		p.stamp.kind == uptime && (len(p.pid) == 0 && string(p.unit) != kernel || holds(p.host, ":"))
	if p.stamp.kind == noStamp || inDmesg {
		return none
	}
	p.start = len(rest)
	return p
}

// nextPrefix finds the next prefix, and returns the text after it. Inside a message, where
// prose could look like one, it must have a PID or be of the kernel or systemd.
func nextPrefix(text []byte, atStart bool) (prefix, []byte) {
	for from := 0; ; atStart = false {
		i := bytes.Index(text[from:], []byte(": "))
		if i < 0 {
			return prefix{start: len(text)}, nil
		}
		from += i + 2
		before := text[:from-2]
		if atStart || bytes.HasSuffix(before, []byte("]")) || bytes.HasSuffix(before, []byte(" kernel")) ||
			bytes.HasSuffix(before, []byte(" systemd")) {
			if p := readPrefix(text[:from]); p.unit != nil {
				return p, text[from:]
			}
		}
	}
}
