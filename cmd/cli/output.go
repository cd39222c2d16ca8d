package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"fanout/cmd/render"
	"fanout/internal/text"
	"fanout/orchestrate/report"
)

// result prints a command's result on stdout: as JSON if that was asked for, and else for people.
func result(c *cli.Context, value any, forPeople func(*render.Page)) error {
	out := bufio.NewWriter(os.Stdout)
	if !c.Bool("json") {
		forPeople(render.NewPage(out, colours(os.Stdout)))
	} else if err := writeJSON(out, value); err != nil {
		return err
	}
	return out.Flush()
}

// judged is result for a command whose exit code says how things stand.
func judged(c *cli.Context, value any, health report.Health, forPeople func(*render.Page)) error {
	return cmp.Or(result(c, value, forPeople), exitWith(health))
}

func writeJSON(w io.Writer, value any) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON lets these controls stand as they are, and a terminal would obey them.
	for rest := data.String(); ; {
		at := strings.IndexFunc(rest, func(r rune) bool { return r >= 0x7f && unicode.IsControl(r) })
		if at < 0 {
			_, err := io.WriteString(w, rest)
			return err
		}
		control := []rune(rest[at:min(at+2, len(rest))])[0]
		_, _ = fmt.Fprintf(w, `%s\u%04x`, rest[:at], control)
		rest = rest[at+len(string(control)):]
	}
}

// jsonLine is writeJSON on one line.
func jsonLine(value any) ([]byte, error) {
	var indented, line bytes.Buffer
	if err := writeJSON(&indented, value); err != nil {
		return nil, err
	}
	err := json.Compact(&line, indented.Bytes())
	return append(line.Bytes(), '\n'), err
}

// progress prints a line that is not the result.
func progress(format string, args ...any) {
	fmt.Fprintln(os.Stderr, text.Safe(fmt.Sprintf(format, args...)))
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func colours(file *os.File) bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(file)
}
