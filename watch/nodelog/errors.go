package nodelog

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/catalog"
	"kubevitals/watch/words"
)

const (
	// maxSignals bounds the kinds of error without a known meaning that are kept of
	// one log, and maxOpen those that are counted meanwhile. The one seen longest ago goes first.
	maxSignals = 20
	maxOpen    = 200
	maxKinds   = 4096
	// maxKept is how much is kept of a message that may be cited later.
	maxKept = 2048
	// maxPause ends a run of errors. A kubelet waits up to 5 minutes before it tries again.
	maxPause = 11 * time.Minute
)

type signalKey struct{ program, template string }

// An errorKind is what messages that differ only in their numbers have in common.
type errorKind struct {
	row      *catalog.Row
	template string
}

// kindOf remembers its answers, since a broken node says the same thing a million times.
func (r *Reader) kindOf(message []byte) *errorKind {
	hash := shapeHash(message)
	if kind := r.kinds[hash]; kind != nil {
		return kind
	}
	if len(r.kinds) == maxKinds || r.kinds == nil {
		r.kinds = map[uint64]*errorKind{}
	}
	kind := &errorKind{}
	kind.row, _ = catalog.Match(string(message), false)
	r.kinds[hash] = kind
	return kind
}

// shapeHash is FNV-1a of the words that have no digit.
func shapeHash(message []byte) uint64 {
	const offset, prime = 14695981039346656037, 1099511628211
	var hash, beforeWord uint64 = offset, offset
	hasDigit := false
	for _, b := range message {
		inWord := b|0x20-'a' < 26 || isDigit(b)
		if !inWord && hasDigit {
			hash, hasDigit = beforeWord, false
		}
		hash, hasDigit = (hash^uint64(b))*prime, hasDigit || isDigit(b)
		if !inWord {
			beforeWord = hash
		}
	}
	return words.Either(hasDigit, beforeWord, hash)
}

// daemon takes a line of the kubelet, a runtime, etcd or a distribution.
func (r *Reader) daemon(m *machine, e *entry) {
	s := m.service(e.program)
	s.alive(e)
	distribution := e.file == nil && (e.program == "k3s" || e.program == "rke2" || e.program == talos)
	switch {
	case e.level == unstated && begins(e.message, dying...), e.level != info && isFatal(e):
		e.level = fatal
	case distribution && e.level <= info && holds(e.message, "ailed", "rror", "nable to", "not ready"):
		e.level = failure // they report what they wait for in vain as information
	case e.level == unstated && e.program != kubelet && holds(e.message, "rror: ", "ERROR"):
		e.level = failure // the kubelet's lines with no level are mostly the output of probes
	case e.level == info && !begins(e.file, "eviction_manager", "image_gc_manager", "log") && e.program != "etcd":
		return
	}
	if e.level == fatal {
		r.fatal(s, e)
		return
	}
	kind := r.kindOf(e.message)
	if kind.row != nil && kind.row.Part == catalog.Harmless {
		return
	}
	if e.level == failure || e.level == unstated {
		s.remember(r, e)
	}
	if kind.row == nil && e.level != failure {
		return
	}
	signal := r.count(m, e, kind, s.started)
	if row := kind.row; row != nil && (row.Stops || row.Part == catalog.Setup) {
		s.suspect(signal.Run.Meaning, e.at)
	}
}

var kernelComplaint = regexp.MustCompile(
	`(?i)\b(?:error|fail(?:ed|ure)|timed? ?out|not responding|BUG|stall(?:ed|s)?)\b`)

// kernel takes a line whose level text does not show.
func (r *Reader) kernel(m *machine, e *entry) {
	if device := unmounting.FindSubmatch(e.message); device != nil && !m.shuttingDown {
		m.unmounted(string(device[1]))
	}
	row, details := catalog.Match(string(e.message), true)
	if row != nil && row.Part != catalog.Harmless || row == nil && kernelComplaint.Match(e.message) {
		kind := &errorKind{row: row}
		if ofFilesystem(row) { // each is followed apart, since one may be the node's and another a pod's
			kind.template = row.ID + " " + details[0]
		}
		r.count(m, e, kind, m.bootedAt())
	}
}

var unmounting = regexp.MustCompile(`^(?:XFS|EXT4-fs) \(([^)]+)\): [Uu]nmounting [Ff]ilesystem`)

func ofFilesystem(row *catalog.Row) bool {
	return row != nil && strings.HasPrefix(row.ID, "filesystem-")
}

// unmounted takes a failed filesystem for a pod's volume, since a machine that runs cannot unmount its own.
func (m *machine) unmounted(device string) {
	for _, s := range m.signals {
		if s.Run != nil && ofFilesystem(catalog.ByID(s.Run.Known)) && slices.Equal(s.Run.Details, []string{device}) {
			s.Run.Known = catalog.FailedVolume
		}
	}
}

func (m *machine) bootedAt() time.Time {
	if n := len(m.log.Boots); n > 0 {
		return m.log.Boots[n-1].At
	}
	return m.opened
}

// count adds an error to those of its kind. Started is when its program did, if that is known.
func (r *Reader) count(m *machine, e *entry, kind *errorKind, started time.Time) *watch.Signal {
	if kind.row != nil {
		kind.template = cmp.Or(kind.template, kind.row.ID)
	} else if kind.template == "" {
		kind.template = words.LineTemplate(words.Quote(string(e.message)))
	}
	key := signalKey{e.program, kind.template}
	s := m.signals[key]
	if s == nil {
		m.makeRoom()
		s = &watch.Signal{Source: "log", Level: "error", Reason: e.program, Template: kind.template}
		m.signals[key] = s
	}
	// What comes at each start, and then stops, does not last through them.
	if s.Run == nil || e.at.Sub(s.Last) > maxPause || started.Sub(s.Last) > watch.StartUp/2 {
		s.Run = &watch.Run{Meaning: r.meaning(e), Program: e.program, Since: e.at, Started: started}
	} else if e.program == kernel && kind.row != nil {
		s.Run.Meaning = r.meaning(e) // each is an event of its own, and the last matters most
	}
	if s.Run.Count > 0 && !s.Last.IsZero() {
		s.Run.Pause = max(s.Run.Pause, e.at.Sub(s.Last).Seconds())
	}
	s.Count, s.Run.Count, s.Example = s.Count+1, s.Run.Count+1, s.Run.Line.Text
	s.First, s.Last = earliest(s.First, e.at), latest(s.Last, e.at)
	if startingUp := e.at.Sub(started) < watch.StartUp; !startingUp && (e.program != kernel || kind.row != nil) ||
		kind.row != nil && kind.row.Needs == 0 {
		r.tell(r.number)
	}
	return s
}

func (r *Reader) meaning(e *entry) watch.Meaning {
	m := watch.Meaning{Line: r.cite(e)}
	if row, details := catalog.Match(string(e.message), e.program == kernel); row != nil && row.Part < catalog.Harmless {
		m.Known, m.Details = row.ID, details
	}
	return m
}

func (m *machine) makeRoom() {
	if len(m.signals) < maxOpen+len(catalog.All()) {
		return
	}
	for _, key := range m.unknownSignals()[:maxOpen/4] {
		delete(m.signals, key)
	}
}

// unknownSignals lists those without a meaning, the least worth keeping first.
func (m *machine) unknownSignals() []signalKey {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(m.signals)), func(key signalKey) bool {
		return catalog.ByID(key.template) != nil
	})
	lasts := func(s *watch.Signal) int { return words.Bit(s.Run.Count >= 3 && m.log.To.Sub(s.Last) < maxPause) }
	slices.SortFunc(keys, func(x, y signalKey) int {
		a, b := m.signals[x], m.signals[y]
		return cmp.Or(lasts(a)-lasts(b), a.Last.Compare(b.Last), cmp.Compare(x.template, y.template),
			cmp.Compare(x.program, y.program))
	})
	return keys
}

// keptSignals returns the latest last.
func (m *machine) keptSignals() (all []*watch.Signal) {
	// Every kernel complains once or twice of something that it lacks.
	maps.DeleteFunc(m.signals, func(key signalKey, s *watch.Signal) bool {
		return key.program == kernel && s.Run.Known == "" && s.Run.Count < 3
	})
	unknown := m.unknownSignals()
	for _, key := range unknown[:max(0, len(unknown)-maxSignals)] {
		delete(m.signals, key)
	}
	for _, s := range m.signals {
		s.Object, s.Node = watch.NodeRef(m.log.Node), m.log.Node
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b *watch.Signal) int {
		return cmp.Or(a.Last.Compare(b.Last), cmp.Compare(a.Template, b.Template), cmp.Compare(a.Reason, b.Reason))
	})
	return all
}

// joinSignals returns a new one that stands for both. A may be nil.
func joinSignals(a, b *watch.Signal) *watch.Signal {
	if a != nil && a.Last.After(b.Last) {
		a, b = b, a
	}
	s := *b
	s.Run = new(*b.Run)
	if a == nil {
		return &s
	}
	s.Count, s.First = a.Count+b.Count, earliest(a.First, b.First)
	if pause := b.Run.Since.Sub(a.Last); pause <= maxPause && a.Run.Since.Before(b.Run.Since) &&
		b.Run.Started.Sub(a.Last) <= watch.StartUp/2 {
		s.Run.Since, s.Run.Started, s.Run.Count = a.Run.Since, a.Run.Started, a.Run.Count+b.Run.Count
		s.Run.Pause = max(a.Run.Pause, b.Run.Pause, pause.Seconds())
	}
	return &s
}
