package document

import "strings"

// tooDeep returns the offset at which TOML text nests further than any real
// file does, or -1. The parser has no such limit, and would run out of stack or memory.
func tooDeep(source string) int {
	const limit = 64
	brackets, dots := 0, 0
	for i := 0; i < len(source); i++ {
		switch source[i] {
		case '#':
			comment, _, _ := strings.Cut(source[i:], "\n")
			i += len(comment) - 1
		case '"', '\'':
			i += stringLength(source[i:]) - 1
		case '[', '{':
			brackets++
		case ']', '}':
			brackets--
		case '.':
			dots++
		case '\n', ',':
			dots = 0
		}
		if brackets > limit || dots > limit {
			return i
		}
	}
	return -1
}

// stringLength measures the TOML string that s starts with, quotes included.
func stringLength(s string) int {
	quote := s[:1]
	if strings.HasPrefix(s, quote+quote+quote) {
		quote = s[:3]
	}
	for i := len(quote); i < len(s); i++ {
		if s[i] == '\\' && quote[0] == '"' {
			i++
		} else if strings.HasPrefix(s[i:], quote) {
			// A long string may end in quotes of its own.
			return len(s) - len(strings.TrimLeft(s[i:], quote))
		}
	}
	return len(s)
}
