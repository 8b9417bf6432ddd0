package nodelog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"kubevitals/watch/words"
)

const (
	// RemoteTimeout leaves time to type a passphrase.
	RemoteTimeout = 2 * time.Minute
	maxOutput     = 32 << 20
)

// A RemoteCommand reads a node's log when its kubelet cannot serve that.
// It is a program and its arguments, in which {node}, {address}, {instance} and {command} are filled in.
type RemoteCommand []string

// SSH is the default command.
var SSH = RemoteCommand{"ssh", "-C", "-o", "ConnectTimeout=20", "--", "{node}", "{command}"}

// A RemoteTarget says which machine, and what to run on it.
type RemoteTarget struct {
	Node, Address string
	// ProviderID ends in the cloud's name for the machine.
	ProviderID string
	Command    string
}

var (
	// placeholder matches a name in braces, such as {node}.
	placeholder = regexp.MustCompile(`\{[a-z]+\}`)
	// plainName matches what may stand for a machine. A node writes its own address, so that must not be able to pass
	// for an option, or mean anything to a shell.
	plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]*$`)
)

var placeholders = []string{"{node}", "{address}", "{instance}", "{command}"}

// Check reports a mistake in the command.
func (c RemoteCommand) Check() error {
	if len(c) == 0 || c[0] == "" || placeholder.MatchString(c[0]) {
		return errors.New("it must begin with a program")
	}
	used := placeholder.FindAllString(strings.Join(c, " "), -1)
	for _, name := range used {
		if !slices.Contains(placeholders, name) {
			return fmt.Errorf("%s is not one of %s", name, strings.Join(placeholders, ", "))
		}
	}
	namesMachine := slices.ContainsFunc(used, func(name string) bool { return name != "{command}" })
	if !namesMachine {
		return errors.New("it must name the machine, with {node}, {address} or {instance}")
	}
	return nil
}

// remoteShells are programs that take no password as an argument without a name that tells so.
var remoteShells = []string{"ssh", "tsh", "gcloud", "aws", "az", "kubectl", "oc"}

// ForAdvice returns the command if a report may print it as the way to run any line of shell on a node, and else nil.
// Reports are passed on, so the command must not be able to hold a secret.
func (c RemoteCommand) ForAdvice() RemoteCommand {
	text := strings.Join(c, " ")
	if !strings.Contains(text, "{command}") || words.Mask(text) != text {
		return nil
	}
	hasFixedArgument := slices.ContainsFunc(c[1:], func(arg string) bool { return !slices.Contains(placeholders, arg) })
	if hasFixedArgument && !slices.Contains(remoteShells, filepath.Base(c[0])) {
		return nil
	}
	return c
}

// ForLogin returns the command that opens a shell on the machine, if c is ssh with the machine and the command as its
// last two arguments. Otherwise it returns nil: without its command, it might stop at a bastion.
func (c RemoteCommand) ForLogin() RemoteCommand {
	last := len(c) - 1
	if last < 2 || filepath.Base(c[0]) != "ssh" || c[last] != "{command}" {
		return nil
	}
	// A machine that is named after another ssh is reached through a first host, and would get no terminal.
	if !placeholder.MatchString(c[last-1]) || slices.Contains(c[1:], "ssh") || strings.Contains(c[last-1], " ") {
		return nil
	}
	return c[:last]
}

// Fill returns the program and its arguments for that target.
func (c RemoteCommand) Fill(to RemoteTarget) ([]string, error) {
	values := map[string]string{
		"{node}":     to.Node,
		"{address}":  to.Address,
		"{instance}": to.ProviderID[strings.LastIndexByte(to.ProviderID, '/')+1:],
		"{command}":  to.Command,
	}
	var args []string
	for _, arg := range c {
		for _, name := range placeholder.FindAllString(arg, -1) {
			if value := values[name]; name != "{command}" && !plainName.MatchString(value) {
				return nil, fmt.Errorf("the node's %s is %q, which is no name of a machine", strings.Trim(name, "{}"), value)
			}
		}
		args = append(args, placeholder.ReplaceAllStringFunc(arg, func(name string) string { return values[name] }))
	}
	return args, nil
}

// RunRemote returns what the command prints, even if it then fails. It may prompt on the terminal.
func RunRemote(ctx context.Context, args []string, stdin io.Reader, stderr io.Writer) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, RemoteTimeout, errors.New("no answer in "+words.Duration(RemoteTimeout)))
	defer cancel()
	out := &limitedBuffer{room: maxOutput}
	complaints := &limitedBuffer{room: 64 << 10}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdin = stdin
	cmd.Stdout = out
	cmd.Stderr = io.MultiWriter(stderr, complaints)
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch {
	case out.room == 0:
		return nil, fmt.Errorf("%s printed more than %s; have it print only the end of the log", args[0],
			words.Bytes(maxOutput))
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // ssh may leave a master connection behind.
		return out.text, nil
	case ctx.Err() != nil:
		return out.text, fmt.Errorf("%s: %w", args[0], context.Cause(ctx))
	}
	last := bytes.TrimSpace(complaints.text)
	last = last[bytes.LastIndexByte(last, '\n')+1:]
	return out.text, fmt.Errorf("%s failed: %s", args[0], cmp.Or(words.Clip(words.Mask(string(last)), 300), err.Error()))
}

// A limitedBuffer keeps what fits, and then fails, which ends the command.
type limitedBuffer struct {
	text []byte
	room int
}

func (l *limitedBuffer) Write(p []byte) (int, error) {
	n := min(len(p), l.room)
	l.text = append(l.text, p[:n]...)
	l.room -= n
	if n < len(p) {
		return n, io.ErrShortWrite
	}
	return n, nil
}
