package userfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestAFailureLeavesNoFileAndHarmsNone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.md")
	full := errors.New("the disk is full")
	saying := func(text string, then error) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return errors.Join(err, then)
		}
	}
	if err := Create(path, saying("half", full)); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	if err := Create(path, saying("whole", nil)); err != nil {
		t.Fatalf("after a failure: %v", err)
	}
	err := Create(path, saying("other", nil))
	if kept, _ := os.ReadFile(path); !errors.Is(err, fs.ErrExist) || string(kept) != "whole" {
		t.Errorf("writing it again gave %v, and left %q", err, kept)
	}
}
