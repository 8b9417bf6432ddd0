package nodelog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"kubevitals/watch/words"
)

// jsonEntries takes the JSON entries that a line begins with, and returns the rest.
// There are several if the line breaks were lost.
func (r *Reader) jsonEntries(line []byte) []byte {
	for {
		i := bytes.Index(line, []byte(`{"`))
		if i < 0 || !holds(line[i:], `"MESSAGE"`, `"__CURSOR"`, `"caller"`, `"level"`) {
			return line
		}
		if _, inMessage := findHeader(line[:i]); inMessage {
			return line
		}
		var fields map[string]any
		decoder := json.NewDecoder(bytes.NewReader(line[i:]))
		if decoder.Decode(&fields) != nil || !r.jsonEntry(fields, jsonPrefix(line[:i])) {
			return line
		}
		line = line[i+int(decoder.InputOffset()):]
	}
}

// jsonPrefix also knows talosctl's, which is the node alone.
func jsonPrefix(text []byte) prefix {
	if rest, word := lastWord(text); len(rest) == 0 && bytes.HasSuffix(word, []byte(":")) {
		return prefix{host: word[:len(word)-1]}
	}
	return readPrefix(text)
}

func (r *Reader) jsonEntry(fields map[string]any, outer prefix) bool {
	if _, ok := fields["MESSAGE"]; ok {
		r.journalJSON(fields)
		return true
	}
	if _, ok := fields["msg"].(string); !ok {
		return false
	}
	r.structured(fields, outer)
	return true
}

// journalJSON reads journalctl's.
func (r *Reader) journalJSON(fields map[string]any) {
	text := func(key string) []byte {
		value, _ := fields[key].(string)
		out := []byte(value)
		codes, _ := fields[key].([]any) // the journal's form for text with control characters
		for _, code := range codes {
			number, _ := code.(float64)
			out = append(out, byte(number))
		}
		return out
	}
	outer := prefix{host: text("_HOSTNAME"), unit: text("SYSLOG_IDENTIFIER"), pid: text("_PID")}
	if micros, err := strconv.ParseInt(string(text("__REALTIME_TIMESTAMP")), 10, 64); err == nil {
		outer.stamp = stampOf(time.UnixMicro(micros))
	}
	message := []byte(words.StripEscapes(string(text("MESSAGE"))))
	var inner map[string]any
	if begins(message, "{") && json.Unmarshal(message, &inner) == nil && inner["msg"] != nil {
		r.structured(inner, outer)
	} else {
		r.single(message, outer)
	}
}

// structured rewrites an entry of klog, zap or logrus in klog's structured text, so one set of patterns serves.
func (r *Reader) structured(fields map[string]any, outer prefix) {
	e := entry{prefix: outer}
	caller, _ := fields["caller"].(string)
	if name, levelled := fields["level"].(string); levelled {
		e.level = levelOf([]byte(name))
		e.program = words.Either(etcdFile.MatchString(caller), "etcd", "")
	} else {
		file, _, _ := strings.Cut(path.Base(caller), ".go")
		_, informs := fields["v"] // only errors have no verbosity
		e.file, e.level = []byte(file), words.Either(informs, info, failure)
	}
	switch at := words.Either(fields["time"] != nil, fields["time"], fields["ts"]).(type) {
	case string:
		e.own, _ = isoStamp([]byte(at))
	case float64:
		if at < 1e11 { // early releases of klog wrote seconds
			at *= 1000
		}
		e.own = stampOf(time.UnixMicro(int64(at*1000 + 0.5)))
	}
	var keys []byte
	for _, k := range slices.Sorted(maps.Keys(fields)) {
		if slices.Contains([]string{"caller", "msg", "level", "time", "ts", "v", "stacktrace"}, k) {
			continue
		}
		switch v := fields[k].(type) {
		case string:
			keys = fmt.Appendf(keys, " %s=%q", k, v)
		case map[string]any: // an object reference
			keys = fmt.Appendf(keys, ` %s="%v/%v"`, k, v["namespace"], v["name"])
		case float64:
			keys = fmt.Appendf(keys, " %s=%s", k, strconv.FormatFloat(v, 'f', -1, 64))
		}
	}
	message, _ := fields["msg"].(string)
	if message = strings.TrimSpace(message); keys != nil {
		message = strconv.Quote(message)
	}
	if e.message = append([]byte(message), keys...); len(e.message) > 0 {
		r.entry(&e)
	}
}

var etcdFile = regexp.MustCompile(`^(?:etcd\w*|wal|raft\w*|embed|mvcc|txn|v3rpc|backend|membership|traceutil)/`)
