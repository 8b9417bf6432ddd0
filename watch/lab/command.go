package lab

import (
	"fmt"
	"os"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// T is the part of testing.TB that the lab uses, so that commands can use the lab too.
type T interface {
	Helper()
	Cleanup(func())
	TempDir() string
	Errorf(format string, args ...any)
	Fatal(args ...any)
	Fatalf(format string, args ...any)
	Skip(args ...any)
}

// Main runs a command's body as if it were a test, cleans up, and exits.
func Main(body func(T)) {
	c := &command{}
	klog.SetLogger(logr.Discard())
	body(c)
	c.exit()
}

// A command is the T of a program that is not a test.
type command struct {
	cleanups []func()
	failed   bool
}

func (c *command) Helper()          {}
func (c *command) Cleanup(f func()) { c.cleanups = append(c.cleanups, f) }
func (c *command) Skip(args ...any) { c.Fatal(args...) }

func (c *command) Fatal(args ...any) { c.Fatalf("%s", fmt.Sprint(args...)) }

func (c *command) Errorf(format string, args ...any) {
	c.failed = true
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

func (c *command) Fatalf(format string, args ...any) {
	c.Errorf(format, args...)
	c.exit()
}

func (c *command) TempDir() string {
	dir, err := os.MkdirTemp("", "kubevitals-lab-")
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (c *command) exit() {
	for len(c.cleanups) > 0 {
		last := c.cleanups[len(c.cleanups)-1]
		c.cleanups = c.cleanups[:len(c.cleanups)-1]
		last()
	}
	if c.failed {
		os.Exit(1)
	}
	os.Exit(0)
}
