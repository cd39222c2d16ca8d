package codex

import (
	"path"
	"slices"
	"strings"
)

// unwrap returns the script in Codex's `/bin/bash -lc 'script'`. Any other command stays whole.
// That includes a shell outside the system's folders: the model can name the shell, and could name its own program.
func unwrap(command string) string {
	words, ok := split(command)
	if !ok || len(words) != 3 || (words[1] != "-lc" && words[1] != "-c") {
		return command
	}
	dir, shell := path.Split(words[0])
	system := []string{"", "/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/", "/run/current-system/sw/bin/"}
	if slices.Contains(system, dir) && slices.Contains([]string{"bash", "sh", "zsh"}, shell) {
		return words[2]
	}
	return command
}

// split undoes the quoting with which Codex joins an argument list.
// It fails on whatever a shell would do more with than unquote.
func split(command string) (words []string, ok bool) {
	var word strings.Builder
	var quote byte
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			word.WriteByte(c)
		case c == '\\' && i+1 < len(command) && (quote == 0 || strings.IndexByte("\"\\$`", command[i+1]) >= 0):
			i++
			word.WriteByte(command[i])
		case c == '$' || c == '`':
			return nil, false
		case quote == '"':
			word.WriteByte(c)
		case c == '\'' || c == '"':
			quote = c
		case c == ' ':
			words = append(words, word.String())
			word.Reset()
		case strings.IndexByte(";&|<>()\n\t", c) >= 0:
			return nil, false
		default:
			word.WriteByte(c)
		}
	}
	return append(words, word.String()), quote == 0
}
