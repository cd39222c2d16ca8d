package terminal

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/charmbracelet/x/vt"

	"fanout/internal/disk"
)

const (
	columns, rows = 120, 40
	// backlog is how much output is kept for the emulator to catch up on.
	backlog = 128 << 10
	// overlap covers a control sequence that is split between two reads.
	overlap = 16
	// pastesOn and pastesOff are how a program says whether it wants pastes marked.
	pastesOn, pastesOff = "\x1b[?2004h", "\x1b[?2004l"
)

// query matches what a program sends to ask its terminal something: status, identity, a mode or a colour.
var query = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[?>=]?[0-9;]*(n|c|\$p)|\]1[012];\?(\x07|\x1b\\))`)
})

// Screen emulates the terminal's display. Emulation is far slower than a pipe,
// so it catches up only when someone looks, or the program asks a question.
type Screen struct {
	// Attendants counts the people whose own terminals are there to answer queries.
	Attendants atomic.Int32

	mu     sync.Mutex
	unseen disk.Tail
	// recent is the last read, after the end of the one before it.
	recent        []byte
	emulator      *vt.Emulator
	width, height int
	marksPastes   bool
	reply         func([]byte)
}

func newScreen(reply func([]byte)) *Screen {
	return &Screen{unseen: disk.Tail{Limit: backlog}, reply: reply}
}

func (s *Screen) take(output []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.unseen.Write(output)
	s.recent = append(append(s.recent[:0], s.recent[max(0, len(s.recent)-overlap):]...), output...)
	recent := s.recent
	if bytes.IndexByte(recent, 0x1b) < 0 {
		return
	}
	if on, off := bytes.LastIndex(recent, []byte(pastesOn)), bytes.LastIndex(recent, []byte(pastesOff)); on != off {
		s.marksPastes = on > off
	}
	if query().Match(recent) {
		s.catchUp()
	}
}

func (s *Screen) catchUp() {
	if s.emulator == nil {
		s.emulator = vt.NewEmulator(s.width, s.height)
		s.emulator.SetScrollbackSize(1)
		go func(replies io.Reader) {
			buffer := make([]byte, 256)
			for n, err := replies.Read(buffer); err == nil; n, err = replies.Read(buffer) {
				if s.Attendants.Load() == 0 {
					s.reply(buffer[:n])
				}
			}
		}(s.emulator)
	}
	defer s.unseen.Reset()
	// A worker can print anything, and must not be able to take its supervisor down with it.
	defer func() { _ = recover() }()
	_, _ = s.emulator.Write(s.unseen.Bytes())
}

func (s *Screen) resize(width, height int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.width, s.height = width, height
	if s.emulator != nil {
		s.catchUp()
		s.emulator.Resize(width, height)
	}
}

func (s *Screen) wantsPastesMarked() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.marksPastes
}

// Text is what the screen shows.
func (s *Screen) Text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	return strings.TrimRight(s.emulator.String(), " \n")
}

// Paint is the output that makes another terminal show the same.
func (s *Screen) Paint() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	cursor := s.emulator.CursorPosition()
	picture := strings.ReplaceAll(strings.TrimRight(s.emulator.Render(), "\r\n"), "\n", "\r\n")
	if s.marksPastes {
		picture += pastesOn
	}
	return fmt.Sprintf("\x1b[H\x1b[2J%s\x1b[%d;%dH", picture, cursor.Y+1, cursor.X+1)
}
