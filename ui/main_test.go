//go:build linux

package ui_test

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"kubevitals/ui/cli"
	"kubevitals/watch/lab"
)

// The test binary is also the program, so these tests need no build of their own.
func TestMain(m *testing.M) {
	if os.Getenv("BE_KUBEVITALS") != "" {
		os.Exit(cli.Run(context.Background(), os.Args, os.Stdin, os.Stdout, os.Stderr))
	}
	m.Run()
}

const (
	enter = "\r"
	esc   = "\x1b"
	ctrlC = "\x03"
	ctrlD = "\x04"
	ctrlS = "\x13"
	ctrlU = "\x15" // It clears a prompt.
)

// A screen is the dashboard in a real pseudo-terminal of 80x24.
type screen struct {
	*lab.Terminal
	t *testing.T
}

// program is a command that runs kubevitals.
func program(home string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Dir = home
	cmd.Env = append([]string{
		"BE_KUBEVITALS=1", "TERM=xterm-256color", "LANG=C.UTF-8", "HOME=" + home, "PATH=" + os.Getenv("PATH"),
	}, env...)
	return cmd
}

// output is all that a command prints, whatever its exit status.
func output(home string, env []string, args ...string) []byte {
	text, _ := program(home, env, args...).CombinedOutput()
	return text
}

// launch starts kubevitals in a terminal, with home as its HOME and its working directory.
func launch(t *testing.T, home string, env []string, args ...string) screen {
	return screen{lab.StartTerminal(t, program(home, env, args...), 80, 24), t}
}

// press types the keys, and then waits for the screen to match every pattern.
// A pattern that begins with ! must not match.
func (s screen) press(keys string, patterns ...string) string {
	s.t.Helper()
	s.Type(keys)
	return s.Expect(patterns...)
}

// confirm presses y once, as a person does who has read the plan.
func (s screen) confirm(patterns ...string) {
	s.t.Helper()
	s.Expect("y apply")
	time.Sleep(time.Second / 2) // this is part of the input: the program refuses a y that follows at once
	s.press("y", patterns...)
}

// quit presses q, and checks that the program ends cleanly.
func (s screen) quit() {
	s.t.Helper()
	s.Type("q")
	if status := s.Wait(); status != 0 || !s.Restored() {
		s.t.Errorf("status %d, terminal restored %v:\n%s", status, s.Restored(), s.Screen())
	}
}
