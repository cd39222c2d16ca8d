package terminal

import (
	"regexp"
	"slices"
	"strings"
	"sync"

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
