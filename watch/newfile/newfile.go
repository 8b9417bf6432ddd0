// Package newfile writes a file whole, or not at all.
package newfile

import (
	"errors"
	"io"
	"os"
)

// Write makes a private file where there is none. If anything fails, it leaves none.
func Write(path string, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err = errors.Join(write(f), f.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
