package cli

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"golang.org/x/term"

	"fanout/agents"
	"fanout/agents/driver/terminal"
	"fanout/internal/fault"
	"fanout/internal/wire"
	"fanout/orchestrate/attend"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// detachKey is Ctrl-], which few programs have a use for.
const detachKey = 0x1d

// tidyTerminal turns off what a worker may have turned on: the other screen, a scrolling region,
// key modes, mouse reports, marked pastes and a hidden cursor. It leaves the cursor below the worker's picture.
const tidyTerminal = "\x1b[?1049l\x1b[r\x1b[?1l\x1b>\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[<u\x1b[?25h\x1b[0m\x1b[999;1H\r\n"

// onLastRow shows a text at the foot of the screen, unwrapped, until the worker draws over it.
const onLastRow = "\x1b7\x1b[999;1H\x1b[?7l\x1b[7m%s\x1b[0m\x1b[?7h\x1b8"

func attach(p *project.Project, task *refs.Task, native bool) error {
	interactive := isTerminal(os.Stdin) && isTerminal(os.Stdout)
	request := sized(agents.Attach)
	if native {
		if !interactive {
			return fault.Inputf("attach --native needs a terminal")
		}
		if !task.AttemptOpen {
			return attend.OpenNative(p, task)
		}
		request.Op = agents.Native
	}
	conn, reply, err := attend.Reach(p, task, request)
	if err != nil {
		return err
	}
	defer conn.Close()
	hint := "attached to " + task.ID + "; Ctrl-] detaches, and leaves it running"
	if reply.Raw && interactive {
		return attachKeys(p, task, conn, reply.Screen+fmt.Sprintf(onLastRow, hint))
	}
	progress("%s", hint)
	defer terminal.EndLinesAt(os.Stdin, detachKey)()
	go sendLines(p, task, conn)
	if reply.Raw {
		reply.Screen = attend.Screen(p, task)
	}
	// Only a person's own terminal is given a worker's escape sequences.
	for output := bufio.NewReader(io.MultiReader(strings.NewReader(reply.Screen+"\n"), conn)); ; {
		line, err := output.ReadSlice('\n')
		_, _ = os.Stdout.WriteString(agents.Plain(line))
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil
		}
	}
}

func sized(op agents.Op) agents.Request {
	request := agents.Request{Op: op}
	if isTerminal(os.Stdin) {
		request.Width, request.Height, _ = term.GetSize(int(os.Stdout.Fd()))
	}
	return request
}

// attachKeys joins our terminal to the worker's.
func attachKeys(p *project.Project, task *refs.Task, conn *wire.Conn, picture string) error {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	defer func() {
		_, _ = os.Stdout.WriteString(tidyTerminal)
		_ = term.Restore(int(os.Stdin.Fd()), before)
	}()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	go func() {
		for range resized {
			_, _ = agents.Latest(p.Home, task).Call(sized(agents.Resize))
		}
	}()
	go func() {
		defer conn.Close()
		buffer := make([]byte, 4096)
		for n, err := os.Stdin.Read(buffer); err == nil; n, err = os.Stdin.Read(buffer) {
			// A program that has asked for the kitty keyboard protocol makes the terminal spell the key out.
			typed := bytes.ReplaceAll(buffer[:n], []byte("\x1b[93;5u"), []byte{detachKey})
			keys, _, detach := bytes.Cut(typed, []byte{detachKey})
			if _, err := conn.Write(keys); detach || err != nil {
				return
			}
		}
	}()
	_, _ = io.Copy(os.Stdout, io.MultiReader(strings.NewReader(picture), conn))
	return nil
}

// sendLines sends each line of our input as a message, and detaches at its end.
func sendLines(p *project.Project, task *refs.Task, conn *wire.Conn) {
	defer conn.Close()
	input := bufio.NewScanner(os.Stdin)
	input.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if at := bytes.IndexByte(data, detachKey); at >= 0 && !bytes.Contains(data[:at], []byte("\n")) {
			return 0, nil, bufio.ErrFinalToken
		}
		return bufio.ScanLines(data, atEOF)
	})
	for input.Scan() {
		if strings.TrimSpace(input.Text()) == "" {
			continue
		}
		if _, err := agents.Latest(p.Home, task).Call(agents.Request{Op: agents.Send, Text: input.Text(), Wait: !isTerminal(os.Stdin)}); err != nil {
			progress("git fanout: %v", err)
		}
	}
}
