package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	ossignal "os/signal"
	"time"

	"kubevitals/diagnose/apply"
	"kubevitals/diagnose/shell"
	"kubevitals/watch"
	"kubevitals/watch/cluster/transport"
	"kubevitals/watch/process"
)

// This file opens a shell on a node.

// ShellCommand returns the command that opens a shell on the node: that of the settings, or else the cluster's usual.
func (s *Session) ShellCommand(node string) ([]string, error) {
	switch {
	case s.options.Demo:
		return nil, errDemoNodes
	case s.Fixer.ReadOnly:
		return nil, fmt.Errorf("a shell can change anything, and %w", transport.ErrReadOnly)
	}
	v := s.Latest().View()
	if own := s.options.Settings.ShellCommand(s.Name); own != nil {
		const loginShell = `exec "$SHELL" -l`
		return own.Fill(shell.Target(v, node, loginShell))
	}
	if !watch.IsRealName(node) {
		return nil, fmt.Errorf("%s may name another machine; use a pod, or set a shellCommand with {address}", node)
	}
	return shell.Login(v, node), nil
}

// RunShell runs the command from ShellCommand until it ends. How the user left the shell is no error of ours.
func RunShell(command []string, t Terminal) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = t.Keyboard
	cmd.Stdout = t.Screen
	cmd.Stderr = t.Screen
	began := time.Now()
	err := cmd.Run()
	const sshFailure, shortestShell = 255, 3 * time.Second
	exit, hasRun := errors.AsType[*exec.ExitError](err)
	if err == nil || (hasRun && exit.ExitCode() != sshFailure && time.Since(began) > shortestShell) {
		return nil
	}
	return fmt.Errorf("%s gave no shell (%w); use a pod, or set shellCommand in the settings", command[0], err)
}

// PlanShellPod plans a pod with a shell on the node. An empty image or namespace stands for the default.
func (s *Session) PlanShellPod(ctx context.Context, node, namespace, image string) (*apply.Plan, error) {
	if s.options.Demo {
		return nil, errDemoNodes
	}
	return s.Fixer.PlanShellPod(ctx, node, cmp.Or(namespace, debugNamespace), s.debugImage(image))
}

// UseShellPod joins the terminal to the shell of a plan that has been applied. It removes the pod however that ends.
func (s *Session) UseShellPod(ctx context.Context, p *apply.Plan, t Terminal) (err error) {
	defer func() {
		const patience = 10 * time.Second
		ctx, cancel := process.WithGrace(ctx, patience)
		defer cancel()
		if left := s.Fixer.RemoveShell(ctx, p.ShellJob); left != nil {
			err = errors.Join(err, fmt.Errorf("the cluster will remove the Job %s, which we could not: %w", p.ShellJob, left))
		}
	}()
	// Ctrl-C ends the wait. Later the terminal is raw, and passes that key to the shell.
	waiting, stop := ossignal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	fmt.Fprintln(t.Screen, "Waiting for the pod to start. Leave the shell with exit.")
	pod, err := s.Fixer.AwaitShell(waiting, p.ShellJob)
	if err != nil {
		return err
	}
	return s.conn.Attach(ctx, pod, t.Keyboard, t.Screen)
}
