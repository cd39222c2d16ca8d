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

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"fanout/agents"
	"fanout/agents/driver/terminal"
	"fanout/internal/fault"
	"fanout/orchestrate/attend"
)

// detachKey is Ctrl-], which few programs have a use for.
const detachKey = 0x1d

// tidyTerminal turns off what a worker may have turned on: the other screen, a scrolling region,
// key modes, mouse reports, marked pastes and a hidden cursor. It leaves the cursor below the worker's picture.
const tidyTerminal = "\x1b[?1049l\x1b[r\x1b[?1l\x1b>\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l\x1b[<u\x1b[?25h\x1b[0m\x1b[999;1H\r\n"

// onLastRow shows a text at the foot of the screen, unwrapped, until the worker draws over it.
const onLastRow = "\x1b7\x1b[999;1H\x1b[?7l\x1b[7m%s\x1b[0m\x1b[?7h\x1b8"

func attach(c *cli.Context, task string, native bool) error {
	request := attend.Attach{Task: task, Native: native, Keys: isTerminal(os.Stdin) && isTerminal(os.Stdout)}
	if native && !request.Keys {
		return fault.Inputf("attach --native needs a terminal")
	}
	request.Width, request.Height = terminalSize()
	conn, err := do(c, request)
	if conn == nil {
		return err
	}
	defer conn.Close()
	hint := "attached to " + conn.ID + "; Ctrl-] detaches, and leaves it running"
	if conn.Raw {
		return attachKeys(conn, conn.Screen+fmt.Sprintf(onLastRow, hint))
	}
	progress("%s", hint)
	defer terminal.EndLinesAt(os.Stdin, detachKey)()
	go sendLines(conn)
	// Only a person's own terminal is given a worker's escape sequences.
	for output := bufio.NewReader(io.MultiReader(strings.NewReader(conn.Screen+"\n"), conn)); ; {
		line, err := output.ReadSlice('\n')
		_, _ = os.Stdout.WriteString(agents.Plain(line))
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil
		}
	}
}

func terminalSize() (width, height int) {
	if isTerminal(os.Stdin) {
		width, height, _ = term.GetSize(int(os.Stdout.Fd()))
	}
	return width, height
}

// attachKeys joins our terminal to the worker's.
func attachKeys(conn *attend.Attached, picture string) error {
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
			conn.Resize(terminalSize())
		}
	}()
	go func() {
		defer conn.Close()
		buffer := make([]byte, 4096)
		for n, err := os.Stdin.Read(buffer); err == nil; n, err = os.Stdin.Read(buffer) {
			// A program that has asked for the kitty keyboard protocol makes the terminal spell the key out.
			input := bytes.ReplaceAll(buffer[:n], []byte("\x1b[93;5u"), []byte{detachKey})
			keys, _, detach := bytes.Cut(input, []byte{detachKey})
			if _, err := conn.Write(keys); detach || err != nil {
				return
			}
		}
	}()
	_, _ = io.Copy(os.Stdout, io.MultiReader(strings.NewReader(picture), conn))
	return nil
}

// sendLines sends each line of our input as a message, and detaches at its end.
func sendLines(conn *attend.Attached) {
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
		if err := conn.Send(input.Text(), !isTerminal(os.Stdin)); err != nil {
			progress("git fanout: %v", err)
		}
	}
}
