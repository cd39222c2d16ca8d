package policy

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"
)

// ourVerb returns the subcommand of `git fanout` that a command calls, or "".
func ourVerb(name string, args []string) (verb string, rest []string) {
	switch {
	case name == "quest_msg":
		return "say", args
	case name == "git-fanout" && len(args) > 0:
		return args[0], args[1:]
	case name == "git" && len(args) > 1 && args[0] == "fanout":
		return args[1], args[2:]
	}
	return "", nil
}

// report allows a worker to speak for its own task, in every mode.
func (j *judge) report(verb string, args []string) error {
	for _, arg := range args {
		if arg == "--" {
			break
		}
		option, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch dashed := strings.HasPrefix(arg, "-"); {
		case dashed && (option == "task" || option == "t"):
			return fmt.Errorf("%s would report for another task", show(arg))
		case strings.HasPrefix(arg, unknown), strings.Contains(arg, unknownWords), dashed && strings.Contains(option, unknown):
			return fmt.Errorf("%s is not known until the command runs, and may be an option", show(arg))
		}
	}
	j.allow(granted, "%s only reports on the worker's own task", show("git fanout "+verb))
	return nil
}

// trusts reports whether a command is, to the letter, a check or the gate.
func (j *judge) trusts(command string) bool {
	command = strings.TrimSpace(command)
	same := func(trusted string) bool { return strings.TrimSpace(trusted) == command }
	if !j.smart() || command == "" || !slices.ContainsFunc(j.Trusted, same) || mayApprove(command) {
		return false
	}
	if _, err := j.locate("."); err != nil {
		return false
	}
	j.allow(granted, "%s is one of the task's checks, or the gate", show(command))
	return true
}

// trustsWords is trusts for a check that is quoted in another way, or run through a wrapper such as timeout.
func (j *judge) trustsWords(args []string) bool {
	return slices.ContainsFunc(j.Trusted, func(trusted string) bool {
		return !strings.ContainsAny(trusted, "$~*?[\n") && slices.Equal(split(trusted), args) && j.trusts(trusted)
	})
}

// split returns the words of a simple command, or nil if it is anything more.
func split(command string) []string {
	words, err := shell.Fields(command, func(name string) string {
		if name == "IFS" {
			return ""
		}
		return unknown
	})
	if err != nil {
		return nil
	}
	return words
}

// allows reports whether a command starts with an entry of the user's list.
// The user has vouched for whatever arguments follow, as long as we can see them.
func (j *judge) allows(args []string) bool {
	command := strings.Join(args, " ")
	if !j.smart() || strings.Contains(command, unknown) || mayApprove(command) {
		return false
	}
	if _, err := j.locate("."); err != nil {
		return false
	}
	for _, entry := range j.Allow {
		if hasPrefix(args, entry) {
			j.allow(granted, "%s is on the allow list", show(entry))
			return true
		}
	}
	return false
}

func hasPrefix(args []string, entry string) bool {
	entry, open := strings.CutSuffix(strings.TrimSpace(entry), "*")
	words := split(entry)
	if len(words) == 0 || len(words) > len(args) {
		return false
	}
	last := len(words) - 1
	if open && !strings.HasSuffix(entry, " ") {
		return slices.Equal(args[:last], words[:last]) && strings.HasPrefix(args[last], words[last])
	}
	return slices.Equal(args[:len(words)], words)
}

// mayApprove looks for `fanout approve` anywhere, since an allowed program may run its arguments.
func mayApprove(command string) bool {
	words := strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n'\";&|()=", r) })
	ours := slices.IndexFunc(words, func(word string) bool { return word == "fanout" || strings.HasSuffix(word, "git-fanout") })
	return ours >= 0 && (slices.Contains(words[ours:], "approve") || slices.Contains(words[ours:], "deny"))
}
