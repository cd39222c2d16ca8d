package policy

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const wildcards = "*?["

func mayGlob(word *syntax.Word) bool {
	return slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		literal, ok := part.(*syntax.Lit)
		return splits(part) || ok && strings.ContainsAny(literal.Value, wildcards)
	})
}

// glob judges a pattern by what it could match, whatever is there now.
func (j *judge) glob(pattern string) error {
	first := strings.IndexAny(pattern, wildcards)
	if first < 0 || pattern == "[" {
		return nil
	}
	for part := range strings.SplitSeq(strings.ToLower(pattern), "/") {
		end := strings.IndexAny(part, wildcards)
		if end > 0 && part[0] == '.' && slices.ContainsFunc(append([]string{"..", ".git"}, guarded...), func(name string) bool {
			return strings.HasPrefix(name, part[:end])
		}) {
			return fmt.Errorf("%s may match the folder above, git's own files or an agent's settings", show(pattern))
		}
	}
	folder := pattern[:strings.LastIndexByte(pattern[:first], '/')+1]
	if name, _, _ := strings.Cut(pattern[len(folder):], "/"); strings.Trim(name, "*?.") == "" && j.leadsTo(folder, j.isTempRoot) {
		return fmt.Errorf("%s matches other programs' temporary files too", show(pattern))
	}
	if folder != "" {
		return j.browse(folder)
	}
	return nil
}
