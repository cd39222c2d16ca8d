package stdio

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"fanout/agents/driver"
	"fanout/internal/proc"
	"fanout/internal/text"
)

// grace is how long a process may take to leave, and its children to let go of its pipes.
const grace = time.Second

// maxDiagnostic bounds a line of stderr in the transcript. A crash may print a whole minified program.
const maxDiagnostic = 500

// harmless matches what agents print to stderr when all is well, which would pass for the reason of a failure.
var harmless = regexp.MustCompile(strings.Join([]string{
	// Codex
	`failed to install system skills: .*(Read-only file system|Permission denied|Operation not permitted)`,
	`^WARNING: proceeding, even though we could not (create PATH aliases|update PATH)`,
	// Gemini CLI
	`^Ripgrep is not available\. Falling back`,
	`^\[STARTUP\] `,
}, "|"))

// codexLacksSandbox is harmless inside our sandbox, where Codex's own is off.
const codexLacksSandbox = "Codex's Linux sandbox uses bubblewrap"

// Start runs command with the launch's environment plus env, and returns at once.
func (c *Conversation) Start(protocol Protocol, command []string, env ...string) (driver.Driver, error) {
	l := c.launch
	if len(command) == 0 {
		return nil, errors.New("the agent has no command")
	}
	var err error
	if l.Session == "" {
		if c.attachments, err = readAttachments(l.Attach); err != nil {
			return nil, err
		}
	}
	program, err := proc.LookPath(l.Env, command[0])
	if err != nil {
		return nil, &exec.Error{Name: command[0], Err: exec.ErrNotFound}
	}
	stdout := &lineWriter{limit: maxLine, take: func(line []byte) { c.locked(func() { protocol.Receive(line) }) }}
	stderr := &lineWriter{limit: maxLine, take: c.diagnostic}
	cmd := &exec.Cmd{
		Path: program, Args: command, Dir: l.Dir,
		// opencode trusts PWD over its real directory.
		Env:    slices.Concat(l.Env, env, []string{"PWD=" + l.Dir}),
		Stdout: stdout, Stderr: stderr, WaitDelay: grace,
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", command[0], err)
	}

	// Nothing is received before the greeting is on its way.
	c.mu.Lock()
	defer c.mu.Unlock()
	c.protocol, c.cmd, c.name = protocol, cmd, command[0]
	if err := l.Start(cmd); err != nil {
		return nil, fmt.Errorf("start %s: %w", command[0], err)
	}
	protocol.Greet()
	go c.feed(stdin)
	go c.deliver()
	go func() {
		_ = cmd.Wait() // The exit code says all that we need.
		stdout.flush()
		stderr.flush()
		c.locked(c.exit)
	}()
	return c, nil
}

// Write sends one line of JSON to the agent.
func (c *Conversation) Write(message any) {
	line, err := json.Marshal(message)
	if err != nil {
		c.Fail(fmt.Errorf("encode a message for the agent: %w", err))
		return
	}
	c.input.push(append(line, '\n'))
}

// Fail gives up on an agent that cannot get as far as a conversation.
func (c *Conversation) Fail(err error) {
	c.failure = cmp.Or(c.failure, err)
	c.shutDown(syscall.SIGKILL)
}

// shutDown ends the agent's input, which is the sign to leave. Gemini CLI overlooks it, so a signal follows.
func (c *Conversation) shutDown(signal syscall.Signal) {
	c.input.close()
	c.After(grace, func() {
		// It fails only if the process has left. Bubblewrap passes no signal on, but shares its group with the agent.
		if c.cmd.Process.Signal(signal) == nil && c.launch.Confined {
			_ = syscall.Kill(-c.cmd.Process.Pid, signal)
		}
	})
}

// feed drops write errors: they mean that the agent is gone, which Exited reports.
func (c *Conversation) feed(stdin io.WriteCloser) {
	c.input.drain(func(line []byte) { _, _ = stdin.Write(line) })
	_ = stdin.Close()
}

func (c *Conversation) deliver() {
	c.output.drain(func(e driver.Event) { c.events <- e })
	close(c.events)
}

func (c *Conversation) diagnostic(line []byte) {
	if harmless.Match(line) || c.launch.Confined && bytes.Contains(line, []byte(codexLacksSandbox)) {
		return
	}
	if c.launch.Stderr != nil {
		_, _ = fmt.Fprintln(c.launch.Stderr, text.Cut(string(line), maxDiagnostic)) // A full log must not stop the agent.
	}
	c.locked(func() {
		c.lastStderr = Brief(string(line))
		if c.OnDiagnostic != nil {
			c.OnDiagnostic(string(line))
		}
	})
}

func (c *Conversation) exit() {
	exited := driver.Exited{Code: c.cmd.ProcessState.ExitCode()}
	if !c.opened {
		why := cmp.Or(c.lastStderr, c.cmd.ProcessState.String())
		exited.Err = cmp.Or(c.failure, fmt.Errorf("%s ended before a conversation began: %s", c.name, why))
	}
	c.Emit(exited)
	c.exited = true
	c.input.close()
	c.output.close()
}
