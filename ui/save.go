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
	"syscall"
	"time"

	"kubevitals/ui/report"
	"kubevitals/ui/session"
	"kubevitals/watch/newfile"
)

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// save writes a new file in the working directory or, failing that, the temporary one.
func (d *dashboard) save(extension, then string, write func(s *session.Session, path string) error) {
	s := d.Session
	name := fmt.Sprintf("kubevitals-%s-%s.%s", unsafeInName.ReplaceAllString(s.ShortTitle(60), "_"),
		time.Now().Format("20060102-150405"), extension)
	d.Say("Saving.")
	d.Async(func(context.Context) func() {
		err := write(s, name)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
			name = filepath.Join(os.TempDir(), name)
			err = write(s, name)
		}
		return func() {
			d.Say("Saved %s%s", name, then)
			if err != nil {
				d.complain(fmt.Errorf("not saved: %w", err))
			}
		}
	})
}

func (d *dashboard) saveRecording() {
	d.save("kvr", "; open it with --from", func(s *session.Session, path string) error {
		if tape := s.Tape(); tape != nil {
			return tape.Save(path)
		}
		return errors.New("nothing has been seen yet")
	})
}

func (d *dashboard) saveReport() {
	namespace := d.Namespace
	d.save("md", "", func(s *session.Session, path string) error {
		whole := s.Replay()
		findings, muted := s.VisibleFindings(whole.All(), namespace)
		return newfile.Write(path, func(w io.Writer) error { return report.New(whole, findings, muted).Write(w, "markdown") })
	})
}
