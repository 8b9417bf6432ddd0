package poll

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/journald"
	"kubevitals/watch/nodelog"
	"kubevitals/watch/words"
)

// This file reads the binary files of a node's systemd journal through its kubelet, which serves /var/log. readJournal
// is the entry point. Package journald decides which byte ranges it needs, and source fetches them.

const (
	// journalSpan is as far back as rules look.
	journalSpan = 15 * time.Minute
	// One reading may fetch machineBytes for the kernel and systemd, and daemonBytes for the other
	// programs, so that a talkative kubelet hides none of the machine's lines.
	machineBytes = 1 << 20
	daemonBytes  = 2560 << 10
	// maxRanges keeps a request's header within what proxies allow.
	maxRanges = 100
	// abandonedAfter is the age of a journal that is no longer written, as when journald was told to keep it in memory.
	abandonedAfter = 24 * time.Hour
	// maxJournals bounds the journals whose ends are kept, so that the next reading fetches only what is new.
	maxJournals = 8
	// keepJournal is how long the end of a journal is kept after its last use.
	keepJournal = 5 * time.Minute
)

var errNoRanges = errors.New("something between us and the kubelet ignores Range requests, and would send whole files")

// A nodeJournal is the end of one node's journal.
type nodeJournal struct {
	// folder is the journal's path at the kubelet. While it is empty, the next reading starts afresh.
	folder string
	// machine holds the latest entries of the kernel and systemd, and daemons those of the kubelet and the others.
	machine, daemons journald.Tail
	used             time.Time
	// checked is set once we have asked whether the kubelet echoes what we read into its own log.
	checked, echoes bool
}

// journals holds the journals that were read last, by node.
type journals map[string]*nodeJournal

// of returns what is kept of a node's journal, or a new nodeJournal.
func (all journals) of(node string, now time.Time) *nodeJournal {
	maps.DeleteFunc(all, func(_ string, j *nodeJournal) bool { return now.Sub(j.used) > keepJournal })
	j := cmp.Or(all[node], &nodeJournal{})
	j.used = now
	if len(all) < maxJournals {
		all[node] = j
	}
	return j
}

// readJournal returns the end of the node's journal as text, or an empty part after noting why not.
func (f *logFetch) readJournal() nodelog.Part {
	j := f.journal
	if err := f.updateJournal(); err != nil {
		// We return none of what was read before the error, since it might pass for all that there is.
		j.folder = ""
		f.whyNot = append(f.whyNot, "its journal: "+err.Error())
		return nodelog.Part{}
	}
	entries := journald.Merge(j.machine.Entries, j.daemons.Entries)
	if age := f.Now().Sub(j.machine.Newest()); age > abandonedAfter && len(entries) > 0 {
		j.folder = ""
		f.whyNot = append(f.whyNot, "its journal on disk ended "+words.Duration(age)+" ago")
		return nodelog.Part{}
	}
	return j.printed(entries)
}

// readPastJournal is readJournal for the span of the past that was asked for.
func (f *logFetch) readPastJournal() nodelog.Part {
	j := f.journal
	j.start(f.span.Length())
	path, err := f.journalFolder()
	if err == nil {
		err = errors.Join(j.machine.ReadUntil(f.folder(path), f.span.To), j.daemons.ReadUntil(f.folder(path), f.span.To))
	}
	entries := journald.Merge(j.machine.Entries, j.daemons.Entries)
	if err == nil && len(entries) == 0 {
		err = errors.New("it has no line from then")
	}
	if err != nil {
		f.whyNot = append(f.whyNot, "its journal: "+err.Error())
		return nodelog.Part{}
	}
	return j.printed(entries)
}

// start forgets what has been read, and sets how far back the next reading goes.
func (j *nodeJournal) start(span time.Duration) {
	j.machine = journald.Tail{Matches: nodelog.MachineMatches(), Span: span, Budget: machineBytes}
	j.daemons = journald.Tail{Matches: nodelog.DaemonMatches(), Span: span, Budget: daemonBytes}
}

// printed returns the entries as text.
func (j *nodeJournal) printed(entries []journald.Entry) nodelog.Part {
	part := nodelog.Part{Name: "journal", Limit: j.limit()}
	var printer nodelog.Printer
	for _, e := range entries {
		part.Text = printer.Append(part.Text, e)
	}
	return part
}

// updateJournal fetches what is new in the journal. The first time, it also finds the journal's folder.
func (f *logFetch) updateJournal() error {
	j := f.journal
	if j.folder == "" {
		j.start(journalSpan)
		folder, err := f.journalFolder()
		if err != nil {
			return err
		}
		j.folder = folder
	}
	if err := j.machine.Update(f.folder(j.folder)); err != nil {
		return err
	}
	return j.daemons.Update(f.folder(j.folder))
}

// limit says how much was read if that is less than was wanted, or returns "".
func (j *nodeJournal) limit() string {
	var spans []string
	add := func(tail *journald.Tail, whose string) {
		if tail.Truncated && len(tail.Entries) > 0 {
			spans = append(spans, words.Duration(tail.Newest().Sub(tail.Entries[0].Time))+" of the "+whose+" lines")
		}
	}
	add(&j.daemons, "kubelet's")
	add(&j.machine, "kernel's and systemd's")
	if len(spans) == 0 {
		return ""
	}
	slices.Sort(spans)
	return "it is so busy that only the last " + strings.Join(spans, " and ") + " were read"
}

// machineID matches the name of a journal's folder: a machine ID of 32 hex digits, and a slash.
var machineID = regexp.MustCompile(`^[0-9a-f]{32}/$`)

// journalFolder finds the journal that is being written. A machine made from an image may have older ones too.
func (f *logFetch) journalFolder() (string, error) {
	const root, maxFolders = "logs/journal/", 8
	names, err := f.list(root)
	names = slices.DeleteFunc(names, func(name string) bool { return !machineID.MatchString(name) })
	if len(names) == 0 {
		return "", cmp.Or(err, errors.New("its folder is empty"))
	}
	best := names[0]
	if len(names) == 1 {
		return root + best, nil
	}
	var newest time.Time
	for _, name := range names[:min(len(names), maxFolders)] {
		file, err := journald.Open(f.source(root + name + journald.Current))
		if err == nil && file.Newest.After(newest) {
			best = name
			newest = file.Newest
		}
	}
	return root + best, nil
}

// folder lets package journald list and open the files at that path on the node.
func (f *logFetch) folder(path string) journald.Folder {
	return journald.Folder{
		List: func() ([]string, error) { return f.list(path) },
		Open: func(name string) journald.Source { return f.source(path + name) },
	}
}

// source reads a journal file through the kubelet, with Range requests.
func (f *logFetch) source(path string) journald.Source {
	return func(ranges []journald.Range) (parts [][]byte, err error) {
		for some := range slices.Chunk(ranges, maxRanges) {
			got, err := f.ranges(path, some)
			if err != nil {
				return nil, err
			}
			for _, r := range some {
				parts = append(parts, got[r.Offset])
			}
		}
		return parts, nil
	}
}

// ranges fetches ranges of a file in one request, and returns them by offset. Any past the file's end is left out.
func (f *logFetch) ranges(path string, ranges []journald.Range) (map[int64][]byte, error) {
	const partHeader = 300 // the most that a multipart reply adds for each range
	var specs []string
	var size int64
	for _, r := range ranges {
		specs = append(specs, fmt.Sprintf("%d-%d", r.Offset, r.Offset+r.Size-1))
		size += r.Size + partHeader
	}
	body, header, err := f.get(path, nil, "bytes="+strings.Join(specs, ","), int(size))
	if transport.StatusCode(err) == http.StatusRequestedRangeNotSatisfiable {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return splitRanges(header, body)
}

// splitRanges splits the reply to a Range request, which is multipart unless it has just one range.
func splitRanges(header http.Header, body []byte) (map[int64][]byte, error) {
	got := map[int64][]byte{}
	add := func(contentRange string, part []byte) error {
		var offset int64
		if _, err := fmt.Sscanf(contentRange, "bytes %d-", &offset); err != nil {
			return errNoRanges
		}
		got[offset] = part
		return nil
	}
	_, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if parameters["boundary"] == "" {
		return got, add(header.Get("Content-Range"), body)
	}
	parts := multipart.NewReader(bytes.NewReader(body), parameters["boundary"])
	for {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return got, nil
		}
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		if err := add(part.Header.Get("Content-Range"), content); err != nil {
			return nil, err
		}
	}
}
