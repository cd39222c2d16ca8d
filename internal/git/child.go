package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"fanout/internal/proc"
)

// Under WithGrace, git may run for helperGrace while a hook or filter does, and for gitGrace by itself.
const (
	helperGrace = 400 * time.Millisecond
	gitGrace    = 8 * time.Second
)

// lifetime bounds the git processes that are started through a Repo.
type lifetime struct {
	ctx   context.Context //nolint:containedctx // as in an http.Request, it bounds all that is done through the value
	grace bool
}

func (l lifetime) context() context.Context { return cmp.Or(l.ctx, context.Background()) }

func (l lifetime) interrupted(err error) bool {
	return err != nil && errors.Is(err, l.context().Err())
}

// retryAfter pauses before another try at what was begun at a time, and fails if the context allows none.
func (l lifetime) retryAfter(pause time.Duration, begun time.Time) error {
	if l.grace && time.Since(begun) < helperGrace {
		time.Sleep(pause)
		return nil
	}
	select {
	case <-l.context().Done():
	case <-time.After(pause):
	}
	return l.context().Err()
}

// stream runs git once. With a nil stderr, what git prints there goes into the error.
func (c *command) stream(stdin io.Reader, stdout, stderr io.Writer) error {
	if c.ctx.Err() != nil && !c.grace {
		return c.cancelled()
	}
	cmd := c.prepare()
	// A group of its own can be ended whole, but cannot prompt on the terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: c.ctx.Done() != nil}
	var complaint bytes.Buffer
	if stderr == nil {
		stderr = &complaint
	}
	var streams pipes
	err := streams.connect(cmd, stdin, stdout, stderr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		streams.finish()
		return err
	}
	exited, done := make(chan struct{}), make(chan error, 1)
	go func() {
		err := cmd.Wait()
		close(exited)
		streams.finish()
		if copyErr := streams.copies.Wait(); err == nil {
			err = copyErr
		}
		done <- err
	}()
	if finished, err := c.await(cmd.Process.Pid, done); finished {
		c.killed = diedOfKill(cmd)
		return c.explain(err, &complaint)
	}
	proc.EndGroup(cmd.Process.Pid)
	<-exited
	c.killed = diedOfKill(cmd)
	return c.cancelled()
}

// await waits for git to finish, for as long as the context lets it.
func (c *command) await(pid int, done <-chan error) (finished bool, err error) {
	begun := time.Now()
	select {
	case err := <-done:
		return true, err
	case <-c.ctx.Done():
	}
	for c.grace && time.Since(begun) < gitGrace && (time.Since(begun) < helperGrace || len(proc.Descendants(pid)) == 0) {
		select {
		case err := <-done:
			return true, err
		case <-time.After(helperGrace / 8):
		}
	}
	return false, nil
}

func diedOfKill(cmd *exec.Cmd) bool {
	return cmd.ProcessState != nil && cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}

func (c *command) cancelled() error { return fmt.Errorf("git %s: %w", c.name(), c.ctx.Err()) }

// pipes carry a child's streams. Unlike those of os/exec, they do not wait for
// a background job that inherited them, and they lose nothing to a time limit.
type pipes struct {
	copies          errgroup.Group
	readers, others []*os.File
}

func (p *pipes) connect(cmd *exec.Cmd, stdin io.Reader, stdout, stderr io.Writer) (err error) {
	if cmd.Stdin, err = p.from(stdin); err != nil {
		return err
	}
	if cmd.Stdout, err = p.to(stdout); err != nil || stderr == stdout {
		cmd.Stderr = cmd.Stdout
		return err
	}
	cmd.Stderr, err = p.to(stderr)
	return err
}

func (p *pipes) from(source io.Reader) (io.Reader, error) {
	if _, isFile := source.(*os.File); isFile || source == nil {
		return source, nil
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.others = append(p.others, reader, writer)
	p.copies.Go(func() error {
		// Git's exit status tells whether it had all that it needed.
		_, _ = io.Copy(writer, source)
		_ = writer.Close()
		return nil
	})
	return reader, nil
}

func (p *pipes) to(sink io.Writer) (io.Writer, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.readers, p.others = append(p.readers, reader), append(p.others, writer)
	p.copies.Go(func() error {
		defer reader.Close()
		_, err := io.Copy(sink, reader)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return drain(sink, reader)
		}
		return err
	})
	return writer, nil
}

// finish is called once the child has exited, when all that it wrote is in the pipes.
func (p *pipes) finish() {
	for _, file := range p.others {
		_ = file.Close()
	}
	for _, reader := range p.readers {
		_ = reader.SetReadDeadline(time.Now())
	}
}

// drain copies what a pipe holds now. It stops at the most that one can hold, since a background job may go on writing.
func drain(sink io.Writer, pipe *os.File) error {
	const largestPipe = 1 << 20
	raw, err := pipe.SyscallConn()
	buffer := make([]byte, 4<<10)
	for total, n := 0, 1; err == nil && n > 0 && total < largestPipe; total += n {
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
		if err == nil && n > 0 {
			_, err = sink.Write(buffer[:n])
		}
	}
	return err
}
