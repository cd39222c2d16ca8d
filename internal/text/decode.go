// Package text reads text as people save it, and words it for a terminal or a shell.
package text

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns a file's bytes into text whose lines end in LF.
// They are UTF-8, unless a byte-order mark says UTF-16.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fmt.Errorf("not text: %w", err)
	}
	s := strings.ReplaceAll(strings.ReplaceAll(string(decoded), "\r\n", "\n"), "\r", "\n")
	number := 0
	for line := range strings.Lines(s) {
		number++
		if strings.Contains(line, "\x00") {
			return "", fmt.Errorf("line %d holds a NUL byte, so this is not text; save it as UTF-8", number)
		}
		if !utf8.ValidString(line) {
			return "", fmt.Errorf("line %d is not UTF-8 text; save it as UTF-8", number)
		}
	}
	return s, nil
}
