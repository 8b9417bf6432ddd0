//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// Detach keeps cmd from opening the terminal behind the dashboard's back, and
// ends its children with it.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
