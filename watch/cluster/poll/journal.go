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

const (
	// journalSpan is as far back as rules look.
	journalSpan = 15 * time.Minute
	// One reading may fetch this much for the kernel and systemd, and this much for the other
	// programs, so that a talkative kubelet hides nothing of the machine's.
	machineBytes = 1 << 20
	daemonBytes  = 5 << 19
	// maxRanges keeps a request's header within what proxies allow.
	maxRanges = 100
	// abandoned is the age of a journal that is no longer written, as when journald was told to keep it in memory.
	abandoned = 24 * time.Hour
	// maxJournals bounds those whose ends are kept, so that the next reading fetches only what is new.
	maxJournals = 8
)

var errNoRanges = errors.New("something between us and the kubelet ignores Range requests, and would send whole files")

// A nodeJournal is the end of one node's journal.
type nodeJournal struct {
	folder           string
	machine, daemons journald.Tail
	used             time.Time
	// Checked is set once we have asked whether its kubelet echoes what we read.
	checked, echoes bool
}

// journals holds those that were read last, by node.
type journals map[string]*nodeJournal

func (all journals) of(node string, now time.Time) *nodeJournal {
	maps.DeleteFunc(all, func(_ string, j *nodeJournal) bool { return now.Sub(j.used) > 5*time.Minute })
	j := cmp.Or(all[node], &nodeJournal{})
	if j.used = now; len(all) < maxJournals {
		all[node] = j
	}
	return j
}

func (f *logFetch) readJournal() nodelog.Part {
	j, err := f.journal, error(nil)
	if j.folder == "" {
		j.machine = journald.Tail{Matches: nodelog.Matches(true), Span: journalSpan, Budget: machineBytes}
		j.daemons = journald.Tail{Matches: nodelog.Matches(false), Span: journalSpan, Budget: daemonBytes}
		j.folder, err = f.journalFolder()
	}
	if err == nil {
		err = j.machine.Update(f.folder(j.folder))
	}
	if err == nil {
		err = j.daemons.Update(f.folder(j.folder))
	}
	part := nodelog.Part{Name: "journal"}
	entries := journald.Merge(j.machine.Entries, j.daemons.Entries)
	switch age := f.Now().Sub(j.machine.Newest()); {
	case err != nil:
		// What was read before might pass for all that there is.
		j.folder, f.whyNot = "", append(f.whyNot, "its journal: "+err.Error())
		return nodelog.Part{}
	case age > abandoned && len(entries) > 0:
		j.folder, f.whyNot = "", append(f.whyNot, "its journal on disk ended "+words.Duration(age)+" ago")
		return nodelog.Part{}
	}
	var spans []string
	for whose, tail := range map[string]*journald.Tail{"kubelet's": &j.daemons, "kernel's and systemd's": &j.machine} {
		if tail.Cut && len(tail.Entries) > 0 {
			spans = append(spans, words.Duration(tail.Newest().Sub(tail.Entries[0].Time))+" of the "+whose+" lines")
		}
	}
	if slices.Sort(spans); len(spans) > 0 {
		part.Limit = "it is so busy that only the last " + strings.Join(spans, " and ") + " were read"
	}
	var printer nodelog.Printer
	for _, e := range entries {
		part.Text = printer.Append(part.Text, e)
	}
	return part
}

var machineID = regexp.MustCompile(`^[0-9a-f]{32}/$`)

// journalFolder finds the one that is being written. A machine made from an image may have others.
func (f *logFetch) journalFolder() (string, error) {
	const root, most = "logs/journal/", 8
	names, err := f.list(root)
	if names = slices.DeleteFunc(names, func(name string) bool { return !machineID.MatchString(name) }); len(names) == 0 {
		return "", cmp.Or(err, errors.New("its folder is empty"))
	}
	best, newest := names[0], time.Time{}
	for i := 0; len(names) > 1 && i < min(len(names), most); i++ {
		if file, err := journald.Open(f.source(root + names[i] + journald.Current)); err == nil && file.Newest.After(newest) {
			best, newest = names[i], file.Newest
		}
	}
	return root + best, nil
}

func (f *logFetch) folder(path string) journald.Folder {
	return journald.Folder{
		List: func() ([]string, error) { return f.list(path) },
		Open: func(name string) journald.Source { return f.source(path + name) },
	}
}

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

// ranges returns them by their offsets. Those past the file's end are left out.
func (f *logFetch) ranges(path string, ranges []journald.Range) (map[int64][]byte, error) {
	const partHeader = 300
	var specs []string
	var size int64
	for _, r := range ranges {
		specs, size = append(specs, fmt.Sprintf("%d-%d", r.Offset, r.Offset+r.Size-1)), size+r.Size+partHeader
	}
	body, header, err := f.get(path, nil, "bytes="+strings.Join(specs, ","), int(size))
	if transport.Code(err) == http.StatusRequestedRangeNotSatisfiable {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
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
	for parts := multipart.NewReader(bytes.NewReader(body), parameters["boundary"]); ; {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) {
			return got, nil
		} else if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(part)
		if err = cmp.Or(err, add(part.Header.Get("Content-Range"), content)); err != nil {
			return nil, err
		}
	}
}
