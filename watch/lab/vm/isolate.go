//go:build linux

package vm

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"kubevitals/watch/lab"
)

// isolatedVariable tells the copy that Isolate starts from the original.
const isolatedVariable = "KUBEVITALS_LAB_ISOLATED"

// errUnavailable is why guests cannot run, or nil once Isolate has done its work.
var errUnavailable = errors.New("vm.Isolate was not called")

// Isolate runs this program again in a new network namespace, and exits as that
// copy does. It returns in the copy, or if guests cannot run on this machine.
//
// The namespace has no link to any other, so nothing in it can reach the host's
// network. It ends with the last process in it.
func Isolate() {
	if os.Getenv(isolatedVariable) != "" {
		errUnavailable = nil
		return
	}
	errUnavailable = prerequisites()
	if errUnavailable != nil {
		return
	}
	runtime.LockOSThread() // Pdeathsig follows the thread
	defer runtime.UnlockOSThread()
	program, _ := os.Executable() // Start reports an empty path
	cmd := exec.Command(program, os.Args[1:]...)
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGTERM}
	if err := cmd.Start(); err != nil {
		errUnavailable = fmt.Errorf("real nodes need a network namespace, and none can be made here: %w", err)
		return
	}
	signal.Ignore(os.Interrupt) // the terminal interrupts the copy too, which cleans up
	_ = cmd.Wait()              // its status is passed on
	os.Exit(cmd.ProcessState.ExitCode())
}

func prerequisites() error {
	const install = "run watch/lab/install.sh guests"
	if os.Geteuid() != 0 {
		return errors.New("real nodes need root, to make their network")
	}
	for _, program := range []string{qemu, "ip", "ssh"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("real nodes need %s; %s", program, install)
		}
	}
	if _, err := os.Stat(installed("recipe")); err != nil {
		return errors.New("the real nodes' disk has not been built; " + install)
	}
	return nil
}

// installed is the path of a file that build.sh makes.
func installed(name string) string { return filepath.Join(lab.Dir(), "guest", name) }
