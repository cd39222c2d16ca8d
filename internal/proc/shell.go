package proc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// Sh is the shell that runs the user's commands.
const Sh = "/bin/sh"

// Shell runs the user's commands, away from any terminal.
type Shell struct {
	Owner Owner
	Dir   string
	Env   []string
	// Prefix, if set, is the first words of a command that confines each.
	Prefix []string
	Output io.Writer
	// Errors, if set, takes the standard error in place of Output.
	Errors io.Writer
	// Timeout bounds each command; zero is no bound.
	Timeout time.Duration
}

// Run runs one command. If ctx ends first, so do all the owner's processes, and the error is ctx's cause.
func (s Shell) Run(ctx context.Context, command string) error {
	if s.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.Timeout, fmt.Errorf("timed out after %s", s.Timeout))
		defer cancel()
	}
	words := slices.Concat(s.Prefix, []string{Sh, "-c", command})
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env = s.Dir, s.Owner.Mark(Setenv(s.Env, "PWD="+s.Dir))
	cmd.Stdout, cmd.Stderr = s.Output, cmp.Or(s.Errors, s.Output)
	cmd.Cancel = func() error { s.Owner.End(); return nil }
	// A child left in the background keeps the output open, and must not keep us waiting.
	cmd.WaitDelay = 200 * time.Millisecond
	err := Start(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

const daemonOwner Owner = "daemon"

// Daemon prepares another copy of this program that outlives its terminal.
// The files become its descriptors 3 and up; start it with Start.
func Daemon(dir string, env []string, files []*os.File, args ...string) (*exec.Cmd, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// A pipe that our caller leaked to us would keep it waiting for as long as the daemon lives.
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.Env = daemonOwner.Mark(env)
	cmd.ExtraFiles = files
	return cmd, nil
}

// Inherited is the nth of the files that Daemon passed, from 0. Children do not get it.
func Inherited(n int) *os.File {
	syscall.CloseOnExec(3 + n)
	return os.NewFile(uintptr(3+n), "inherited")
}

// Linger returns a context that ends some time after ctx does, or after now if that has ended.
func Linger(ctx context.Context, grace time.Duration) context.Context {
	lingering, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return lingering
}
