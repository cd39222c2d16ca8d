package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
)

// Safe makes s harmless on a terminal: whatever could move the cursor, change a
// mode or reorder the text is shown as an escape. Newlines and tabs stay.
func Safe(s string) string {
	var safe strings.Builder
	safe.Grow(len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if invalid := r == utf8.RuneError && size == 1; invalid || steers(r) {
			safe.WriteString(strings.Trim(strconv.QuoteToASCII(s[:size]), `"`))
		} else {
			safe.WriteString(s[:size])
		}
		s = s[size:]
	}
	return safe.String()
}

func steers(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line is Safe on one line of at most width columns, ending in an ellipsis if it was cut.
func Line(s string, width int) string {
	if width <= 0 {
		return ""
	}
	var words []string
	for word := range strings.FieldsSeq(s) {
		// With the spaces between them, this many words are sure to overflow.
		words = append(words, word)
		if len(words)-1 > width {
			break
		}
	}
	return displaywidth.TruncateString(Safe(strings.Join(words, " ")), width, "…")
}
