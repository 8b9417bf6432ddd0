package ui

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"kubevitals/diagnose/finding"
	"kubevitals/ui/report"
	"kubevitals/watch/userfile"
	"kubevitals/watch/words"
)

// saveRecording is ctrl-s. It writes all that the session has recorded so far (its Tape) to a new file.
func saveRecording(d *dashboard) {
	s := d.view.Session
	saveFile(d, "kvr", "; open it with --from", func(path string) error {
		recorded := s.Tape()
		if recorded == nil {
			return errors.New("nothing has been seen yet")
		}
		return recorded.Save(path)
	})
}

// saveSelectedReport is R. It writes the incident of the selected finding, or everything if none is selected.
func saveSelectedReport(d *dashboard) {
	selected := d.selection().finding
	// A finding of an earlier moment may have another ID now.
	if selected == nil || selected.Severity == finding.Info || d.view.InPast() {
		saveReport(d, "")
		return
	}
	saveReport(d, selected.ID)
}

// saveWholeReport is :report.
func saveWholeReport(d *dashboard, _ string) error {
	saveReport(d, "")
	return nil
}

// saveReport writes an incident report to a new Markdown file. It has all findings, present and past, unless the ID is
// that of a finding in an incident.
func saveReport(d *dashboard, findingID string) {
	s := d.view.Session
	namespace := d.view.Namespace
	saveFile(d, "md", words.Either(findingID == "", "", "; :report writes all incidents"), func(path string) error {
		diagnosis := s.Replay()
		findings, muted := s.VisibleFindings(diagnosis.AllWithPast(), namespace)
		r := report.New(diagnosis, findings, muted)
		if slices.ContainsFunc(findings, func(f *finding.Finding) bool { return f.Remembered != nil }) {
			r.ReachBack(diagnosis)
		}
		r.OnlyIncidentOf(diagnosis.IDInReport(findingID))
		return userfile.Create(path, func(w io.Writer) error { return r.Write(w, "markdown") })
	})
}

// unsafeInFileName matches what a file's name should not have, such as the colons and slashes of an EKS context's name.
var unsafeInFileName = regexp.MustCompile(`[^\w.-]+`)

// maxClusterInFileName bounds the part of a file's name that names the cluster.
const maxClusterInFileName = 60

// saveFile calls write in the background, with a new path in the working directory or, if that is read-only, in the
// temporary directory. The notice of success ends with the advice.
func saveFile(d *dashboard, extension, advice string, write func(path string) error) {
	cluster := unsafeInFileName.ReplaceAllString(d.view.Session.ShortTitle(maxClusterInFileName), "_")
	path := fmt.Sprintf("kubevitals-%s-%s.%s", cluster, time.Now().Format("20060102-150405"), extension)
	d.notice.say("Saving.")
	// The returned function runs on the event goroutine, even if the user has switched clusters meanwhile.
	d.loop.async(d.contexts.program, func(context.Context) func() {
		err := write(path)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
			path = filepath.Join(os.TempDir(), path)
			err = write(path)
		}
		if err != nil {
			return func() { d.notice.showError(fmt.Errorf("not saved: %w", err)) }
		}
		return func() { d.notice.say("Saved %s%s", path, advice) }
	})
}
