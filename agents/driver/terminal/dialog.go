package terminal

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"

	"fanout/internal/text"
)

// dialogLines is how far up from the end of the screen a dialog is looked for.
const dialogLines = 12

var dialogLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)do you trust|trust (this|the)\b.*\?|[\[(]y(es)?/no?[\])]|press (enter|return|any key)|` +
		`(please|must|need to) (sign|log) ?in|(sign|log) ?in (to continue|with|required)|select (a )?(login|auth)|` +
		`(password|passphrase|username|api key|token)\b[^:]*:$`)
})

// Dialog returns the line with which a quiet screen asks a person for something, or "".
// A line of what the worker was told is an echo.
func Dialog(screen, told string) string {
	lines := slices.DeleteFunc(strings.Split(screen, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	for _, line := range text.Last(lines, dialogLines) {
		if line = strings.Trim(line, " │┃|"); dialogLine().MatchString(line) && !strings.Contains(told, line) {
			return line
		}
	}
	return ""
}

// AwaitsInput reports whether the command is waiting for someone to type.
func (t *Terminal) AwaitsInput() bool {
	// A program that polls for keys is in no read, but has turned line editing off.
	mode, err := t.mode()
	return err == nil && mode.Lflag&unix.ICANON == 0 || t.readsLine()
}

// showsPrompt reports whether the output stops in mid-line, on a mark that asks for an answer.
func (s *Screen) showsPrompt() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := strings.TrimRight(ansi.Strip(string(s.recent)), " ")
	return strings.TrimRight(last, "?:>])") != last
}
