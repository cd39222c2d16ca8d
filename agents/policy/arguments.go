package policy

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"fanout/agents/policy/scan"
)

// testFilters take the name of a test, which may look like a path.
const testFilters = "-k -g -run --grep --testNamePattern --filter"

// stayIn refuses arguments that name a place outside the worktree. We cannot tell which are paths, so any part of one may be.
func (j *judge) stayIn(args []string) error {
	before := ""
	return each(args, func(arg string) error {
		isText := strings.ContainsAny(arg, " \n") || scan.Among(testFilters, before)
		if before = arg; strings.Contains(arg, unknown) {
			return fmt.Errorf("%s is not known until the command runs", show(arg))
		}
		if filepath.IsAbs(arg) && !strings.ContainsAny(arg, ":,") && j.workplace(arg) == nil {
			return nil
		}
		return each(pieces.FindAllString(url.ReplaceAllString(arg, "$1"), -1), func(piece string) error { return j.piece(piece, isText) })
	})
}

var (
	// url matches an address, and keeps the path of one that is a file's.
	url    = regexp.MustCompile(`\b(?:file://|sqlite:///)(\S*)|\b[a-z][\w+]*://\S*`)
	pieces = regexp.MustCompile(`[^\s=,:;"'@<>|]+`)
	// attached matches a path right after a short option, as in -o../x.
	attached = regexp.MustCompile(`^-([a-zA-Z]+)([./~].*)`)
)

func (j *judge) piece(piece string, isText bool) error {
	use := j.workplace
	if match := attached.FindStringSubmatch(piece); match != nil {
		if piece = match[2]; scan.Among("I L isystem", match[1]) {
			use = j.list
		}
	}
	switch {
	case piece == ".git":
		return nil // It is named to be left out.
	case strings.Contains(piece, "$HOME"), strings.Contains(piece, "(HOME)"), strings.Contains(piece, "{HOME}"):
		piece = "~"
	case (isText || strings.HasPrefix(piece, "//")) && filepath.IsAbs(piece) && !startsAtRealFolder(piece):
		return nil // It is a route in a test's name, or a label of Bazel's.
	}
	// A temporary folder as a whole may be an argument, but an option such as --basetemp would empty it.
	if filepath.IsAbs(piece) && j.leadsTo(piece, j.isTempRoot) {
		use = j.read
	}
	return use(atHome(piece))
}

func startsAtRealFolder(path string) bool {
	top, _, _ := strings.Cut(strings.TrimLeft(path, "/"), "/")
	return top != "" && exists("/"+top)
}
