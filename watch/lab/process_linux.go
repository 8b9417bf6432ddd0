package lab

import (
	"os/exec"
	"syscall"
)

// dieWithUs keeps a test that is killed from leaving servers behind.
func dieWithUs(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
