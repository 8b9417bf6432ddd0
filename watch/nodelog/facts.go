package nodelog

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
)

// A knownLine is a message from which a rule takes figures. The cue is a cheap test that spares nearly all
// lines the pattern, whose named groups fill the fact.
type knownLine struct {
	kind    watch.FactKind
	cue     []byte
	pattern *regexp.Regexp
}

func when(kind watch.FactKind, cue, pattern string) knownLine {
	return knownLine{kind, []byte(cue), regexp.MustCompile(pattern)}
}

const (
	// Only the loss of a heartbeat counts: a probe's connection failing is the pod's affair.
	heartbeat = `(?i:node status|update lease|ensure (?:node )?lease|node lease|register node)`
	// The kubelet reads its Node for other ends too, through a client with a limit of its own.
	ownRequest = `.*(?:/nodes/[^/\s?]+(?:/status|\?resourceVersion=0)|/kube-node-lease/leases/)`
	duration   = `(?P<duration>\d[\d.hmsµ]*s)`
)

var knownLines = []knownLine{
	when(watch.NewExternalID, "xternalID",
		`Previously (?:node )?"(?P<node>[^"]+)" had externalID "(?P<old>[^"]*)"; now it is "(?P<new>[^"]*)"`),
	when(watch.DeleteRefused, "old node", `Unable to delete old node|error deleting old node`),
	when(watch.InvalidIP, "IP: ", `(?i)node IP: "(?P<subject>[^"]+)" not found in`),
	when(watch.BlockedPhase, "illegal phase", `transition from (?P<old>\w+) to (?P<new>\w+)`),
	when(watch.BlockedPhase, "illegal phase",
		`(?:(?:pod="(?P<subject>[^"]+)"|originalStatusPhase="?(?P<old>\w+)"?|apiStatusPhase="?(?P<new>\w+)"?).*?)+$`),
	when(watch.SickPLEG, "PLEG is", `pleg was last seen active `+duration+` ago`),
	when(watch.SlowDisk, "dirs took", `following dirs took `+duration),
	when(watch.SlowDisk, "Housekeeping", `took longer than.*(?:actual="`+duration+`|seconds=(?P<seconds>[\d.]+))`),
	when(watch.Throttled, "hrottling", `(?:request took|Waited for|delay=") ?`+duration+ownRequest),
	when(watch.Throttled, "Waited before", `delay="`+duration+ownRequest),
	when(watch.BadCertificate, "has expired",
		`client certificate has expired|`+heartbeat+`.*x509: certificate has expired`),
	when(watch.LeaseDenied, "webhook",
		`(?i:update lease|ensure (?:node )?lease|node lease).*webhook "(?P<subject>[^"]+)"`),
	// In the singular, node "x" not found is only the kubelet's cache, which is empty at every start.
	when(watch.NodeMissing, "getting node", `updating node status.*nodes "(?P<node>[^"]+)" not found`),
	// What follows a failed lookup is about the name server, not the API server.
	when(watch.LostConnection, "lookup ", heartbeat+`.*dial tcp: (?P<subject>lookup [\w.-]+)`),
	when(watch.LostConnection, "node status", lost),
	when(watch.LostConnection, "update lease", lost),
	when(watch.LostConnection, "lease exists", lost),
	when(watch.LostConnection, "node lease", lost),
	when(watch.LostConnection, "register node", lost),
}

const lost = heartbeat +
	`.*(?P<subject>use of closed network connection|connection refused|no route to host|i/o timeout|` +
	`context deadline exceeded|Client.Timeout exceeded|TLS handshake timeout|client connection lost|` +
	`no such host|network is unreachable)`

// match reports whether the entry is a telling one, and notes it.
func (r *Reader) match(s *process, e *entry) bool {
	for i := range knownLines {
		sig := &knownLines[i]
		if !bytes.Contains(e.message, sig.cue) {
			continue
		}
		// Structured logs escape the quotes inside an error, sometimes twice.
		m := sig.pattern.FindStringSubmatch(strings.ReplaceAll(string(e.message[:min(len(e.message), 4096)]), `\`, ""))
		if m == nil {
			continue
		}
		group := func(name string) string {
			if i := sig.pattern.SubexpIndex(name); i > 0 {
				return strings.Clone(m[i])
			}
			return ""
		}
		took, _ := time.ParseDuration(cmp.Or(group("duration"), group("seconds")+"s"))
		f := watch.Fact{
			Kind: sig.kind, Subject: group("subject"), Old: group("old"), New: group("new"), Seconds: took.Seconds(),
			Lines: []watch.LogLine{r.cite(e)},
		}
		s.node = cmp.Or(s.node, group("node"))
		if f.Kind == watch.Throttled {
			s.throttled += took
			if took < slow {
				return true
			}
		}
		// Since Go's zero time is no moment, a PLEG that never ran reports centuries.
		if f.Kind != watch.SickPLEG || took < 10*365*24*time.Hour {
			r.note(s, f)
		}
		return true
	}
	return false
}

var registering = regexp.MustCompile(`(Attempting to register|Successfully registered|Unable to register) node` +
	`(?:.* node=)? ?\\?"?([a-z0-9][a-z0-9.-]*)\\?"?(?:$|[ :])`)

// registration learns the node's name, and notes when a machine comes back under another.
func (r *Reader) registration(m *machine, p *process, e *entry) {
	if !holds(e.message, " register") {
		return
	}
	found := registering.FindSubmatch(e.message)
	if found == nil || string(found[2]) == "with" {
		return
	}
	p.node = string(found[2])
	if !begins(found[1], "Successfully") {
		return
	}
	f := watch.Fact{
		Kind: watch.NewName, Old: m.registered, New: p.node,
		Count: 1, First: e.at, Last: e.at, Lines: []watch.LogLine{r.cite(e)},
	}
	if m.registered == "" {
		m.introduced = []watch.Fact{f}
	} else if m.host != "" && m.registered != p.node {
		r.note(p, f)
	}
	m.registered = p.node
}

// note records one occasion of a fact.
func (r *Reader) note(p *process, f watch.Fact) {
	f.Count, f.First, f.Last = 1, f.Lines[0].At, f.Lines[len(f.Lines)-1].At
	if p.pulse.explains(f) {
		return
	}
	for _, l := range f.Lines {
		r.tell(l.Number)
	}
	p.log.Facts = merge(p.log.Facts, f)
}

// maxFacts bounds those of one process. Further subjects are counted as one.
const maxFacts = 100

// merge adds a fact to one like it. What is logged for as long as it holds starts a new fact after a pause.
func merge(facts []watch.Fact, f watch.Fact) []watch.Fact {
	timed := f.Kind == watch.KubeletSilent || f.Kind == watch.KubeletPause || f.Kind == watch.SlowServer ||
		f.Kind == watch.Throttled
	alike := func(g watch.Fact) bool {
		return g.Kind == f.Kind && (timed || g.Subject == f.Subject && g.Old == f.Old && g.New == f.New)
	}
	i := slices.IndexFunc(facts, func(g watch.Fact) bool {
		apart := f.First.Sub(g.Last) > 3*time.Minute || g.First.Sub(f.Last) > 3*time.Minute
		return alike(g) && (!f.Kind.Repeats() || !apart)
	})
	if i < 0 && len(facts) >= maxFacts {
		i = slices.IndexFunc(facts, func(g watch.Fact) bool { return g.Kind == f.Kind })
		if i >= 0 && f.Kind.Repeats() {
			facts, i = slices.Delete(facts, i, i+1), -1
		}
	}
	if i < 0 {
		return append(facts, f)
	}
	g := &facts[i]
	g.Count, g.First, g.Last = g.Count+f.Count, earliest(g.First, f.First), latest(g.Last, f.Last)
	if f.Seconds > g.Seconds {
		g.Seconds, g.Lines, g.Subject = f.Seconds, f.Lines, f.Subject
	}
	return facts
}
