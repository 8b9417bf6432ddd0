package poll

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/words"
)

// Of a log in text we read the last logLines lines, or logBytes bytes of a file.
const (
	logLines = "5000"
	logBytes = 1 << 20
)

// Log reads a node's log through the API server, trying each way in which nodes serve one.
func (c Poller) Log(ctx context.Context, node string) (nodelog.Excerpt, error) {
	fetch := &logFetch{Poller: c, ctx: ctx, node: node, journal: &nodeJournal{}, byOperator: true}
	parts, err := fetch.parts()
	if err != nil {
		return nodelog.Excerpt{}, err
	}
	log, err := nodelog.ExcerptOf(node, parts, c.Now())
	return log, fetch.explain(err)
}

// PastLog is Log for a span of the past, which the excerpt's facts take for their present. byOperator says that the
// operator asked for it.
func (c Poller) PastLog(ctx context.Context, node string, span watch.Span, byOperator bool) (nodelog.Excerpt, error) {
	fetch := &logFetch{Poller: c, ctx: ctx, node: node, journal: &nodeJournal{}, byOperator: byOperator, span: span}
	parts, err := fetch.parts()
	if err != nil {
		return nodelog.Excerpt{}, err
	}
	log, err := nodelog.ExcerptOf(node, parts, span.To)
	return log, fetch.explain(err)
}

// logFacts is Log for the rules, which need only the log's facts. It also returns the bytes that it read.
func (c Poller) logFacts(ctx context.Context, node string, journal *nodeJournal) (*watch.Log, int, error) {
	fetch := &logFetch{Poller: c, ctx: ctx, node: node, journal: journal}
	parts, err := fetch.parts()
	if err != nil {
		return nil, fetch.bytes, err
	}
	log, err := nodelog.Facts(node, parts, c.Now())
	return log, fetch.bytes, fetch.explain(err)
}

// A logFetch is one reading of a node's /var/log, which its kubelet serves by default.
type logFetch struct {
	Poller
	ctx        context.Context
	node       string
	journal    *nodeJournal
	byOperator bool // the operator asked for this reading
	// span is set for a reading of the past. Otherwise the log's end is read.
	span watch.Span

	bytes int
	// whyNot holds what was wrong with each place that had no log.
	whyNot []string
}

func (f *logFetch) isOfPast() bool { return !f.span.To.IsZero() }

// explain adds to an error about an empty log what was wrong with each place.
func (f *logFetch) explain(err error) error {
	if errors.Is(err, nodelog.ErrNoLines) {
		lacks := words.Either(f.isOfPast(), "it serves no log of that time: ", "it serves no log: ")
		return errors.New(lacks + cmp.Or(strings.Join(f.whyNot, "; "), err.Error()))
	}
	return err
}

// parts reads the system's log from the best place that has one, and the kubelet's own file if that adds anything.
func (f *logFetch) parts() ([]nodelog.Part, error) {
	files, err := f.list("logs/")
	code := transport.StatusCode(err)
	switch {
	case code == http.StatusNotFound && strings.Contains(err.Error(), `nodes "`):
		return nil, fmt.Errorf("there is no node %q", f.node)
	case code == http.StatusMethodNotAllowed:
		return nil, errors.New("its kubelet has the log handler off (enableSystemLogHandler)")
	case err != nil && code != http.StatusNotFound:
		return nil, proxyError(err)
	}
	has := func(name string) bool { return slices.Contains(files, name) }
	// Files are read with Range requests, which a verbose kubelet would copy into its own log. Then only a query is
	// left.
	if slices.ContainsFunc([]string{"journal/", "syslog", "messages", "kern.log", "kubelet.log"}, has) {
		if err := f.mayReadRanges(); err != nil {
			f.whyNot = append(f.whyNot, err.Error())
			return []nodelog.Part{f.query()}, context.Cause(f.ctx)
		}
	}
	system := f.systemLog(has)
	parts := []nodelog.Part{system}
	// kubelet.log is needed only if the system's log has no line of the kubelet.
	if has("kubelet.log") && !bytes.Contains(system.Text, []byte(" kubelet[")) {
		parts = append(parts, f.readFile("kubelet.log", has("kubelet.log.1")))
	}
	f.noteEcho(parts) // If the log holds copies of our requests, later automatic readings use only a query.
	return parts, context.Cause(f.ctx)
}

// systemLog tries the journal's files, then a log query, then syslog's files. has tells what /var/log holds.
func (f *logFetch) systemLog(has func(name string) bool) nodelog.Part {
	var system nodelog.Part
	switch {
	case !has("journal/"):
		f.whyNot = append(f.whyNot, "it keeps no journal on disk (Storage=persistent in journald.conf)")
	case f.isOfPast():
		system = f.readPastJournal()
	default:
		system = f.readJournal()
	}
	if system.Text == nil {
		system = f.query()
	}
	for _, name := range []string{"syslog", "messages", "kern.log"} {
		if system.Text == nil && has(name) {
			system = f.readFile(name, has(name+".1"))
		}
	}
	return system
}

// query asks the kubelet to run journalctl. A kubelet does that only if it is configured to, or on OpenShift.
func (f *logFetch) query() nodelog.Part {
	upstream := url.Values{"query": {"kubelet"}, "tailLines": {logLines}}
	openShift := url.Values{"unit": {"kubelet"}, "tail": {logLines}}
	if f.isOfPast() {
		upstream.Set("sinceTime", f.span.From.UTC().Format(time.RFC3339))
		upstream.Set("untilTime", f.span.To.UTC().Format(time.RFC3339))
		openShift.Set("since", f.span.From.UTC().Format(time.DateTime)) // Its nodes keep UTC.
		openShift.Set("until", f.span.To.UTC().Format(time.DateTime))
	}
	for _, place := range []struct {
		path  string
		query url.Values
	}{{"logs/", upstream}, {"logs/journal", openShift}} {
		text, _, err := f.get(place.path, place.query, "", 8*logBytes)
		// A folder's listing and a refusal both come as 200 OK.
		isListing := bytes.Contains(text, []byte("<pre>"))
		switch {
		case err != nil:
		case bytes.Contains(text, []byte(".go:")): // a kubelet's lines name their source file
			return nodelog.Part{Name: f.node, Text: text}
		case isListing && place.path == "logs/":
			f.whyNot = append(f.whyNot, "log queries are off (enableSystemLogQuery)")
		case !isListing && len(bytes.TrimSpace(text)) > 0:
			answer := words.Clip(words.Mask(string(bytes.TrimSpace(text))), 120)
			f.whyNot = append(f.whyNot, fmt.Sprintf("a log query gets %q", answer))
		}
	}
	return nodelog.Part{}
}

// readFile reads the end of a file. If that is short and rotated is set, it adds the end of name.1, the file before it.
func (f *logFetch) readFile(name string, rotated bool) nodelog.Part {
	if f.isOfPast() {
		f.whyNot = append(f.whyNot, "of "+name+", only the end can be read")
		return nodelog.Part{}
	}
	text, header, err := f.readEnd(name, logBytes)
	if err != nil {
		f.whyNot = append(f.whyNot, fmt.Sprintf("%s: %v", name, err))
		return nodelog.Part{}
	}
	if rotated && len(text) < logBytes/4 {
		before, _, _ := f.readEnd(name+".1", logBytes/4) // it only adds to what we have
		text = append(before, text...)
	}
	written, _ := http.ParseTime(header.Get("Last-Modified")) // without it, the zone is taken as UTC
	return nodelog.Part{Name: name, Text: text, Written: written}
}

// readEnd returns the whole lines in the last size bytes of a file.
func (f *logFetch) readEnd(name string, size int) ([]byte, http.Header, error) {
	text, header, err := f.get("logs/"+name, nil, fmt.Sprintf("bytes=-%d", size), size+1)
	switch {
	case transport.StatusCode(err) == http.StatusRequestedRangeNotSatisfiable: // it is empty
		return nil, nil, nil
	case len(text) > size:
		return nil, nil, errNoRanges
	case len(text) == size:
		_, text, _ = bytes.Cut(text, []byte("\n")) // the first line is not whole
	}
	return text, header, err
}

// listingEntry matches an entry of a folder's listing.
var listingEntry = regexp.MustCompile(`<a href="[^"]*">([^<]+)</a>`)

// list returns the names in a folder. The name of a subfolder ends in a slash.
func (f *logFetch) list(path string) (names []string, err error) {
	page, _, err := f.get(path, nil, "", logBytes)
	for _, m := range listingEntry.FindAllSubmatch(page, -1) {
		names = append(names, html.UnescapeString(string(m[1])))
	}
	return names, err
}

// get fetches a path from the kubelet, and returns at most limit bytes of the reply. ranges is the value of a Range
// header, such as "bytes=-100", or empty for the whole reply.
func (f *logFetch) get(path string, query url.Values, ranges string, limit int) ([]byte, http.Header, error) {
	ctx, cancel := f.WithClearTimeout(f.ctx, answerLimit)
	defer cancel()
	header := f.AcceptGzip()
	if ranges != "" {
		header = http.Header{"Range": {ranges}}
	}
	resp, err := f.GetWith(ctx, proxyPath(f.node, path), query, transport.AcceptAnything, header)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, int64(limit)))
	f.bytes += len(body)
	return body, resp.Header, transport.CauseOr(ctx, err)
}
