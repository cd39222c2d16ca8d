package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	shellwords "mvdan.cc/sh/v3/shell"

	"fanout/agents/policy/scan"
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
	words, err := shellwords.Fields(command, func(name string) string {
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

// entry is one that allows a command, with the list that it is on.
type entry struct{ text, list string }

const agentsList = "your agent's own allow list"

// entriesFor returns the entries of the user's lists that a command starts with.
func (j *judge) entriesFor(args []string) (entries []entry) {
	for _, text := range j.Allow {
		if hasPrefix(args, text) {
			entries = append(entries, entry{text, "the allow list"})
		}
	}
	// A confined worker may be able to write its agent's settings.
	if rule, ok := j.UserRules.ForCommand(args); ok && rule.Allow && !j.sandboxed() {
		entries = append(entries, entry{rule.Pattern, agentsList})
	}
	return entries
}

// allowed judges a command that its own rule has refused, and returns that refusal unless the user allows the command.
// They have vouched for the program, but not for every place that it may be pointed at.
func (j *judge) allowed(args []string, refusal error) error {
	command := strings.Join(args, " ")
	entries := j.entriesFor(args)
	if !j.smart() || len(entries) == 0 || strings.Contains(command, unknown) || mayApprove(command) || j.workplace(".") != nil {
		return refusal
	}
	// What they allow an agent that they watch is no leave to touch their work while they are away.
	e := entries[0]
	if e.list == agentsList && errors.As(refusal, new(usersWork)) {
		return refusal
	}
	// Our own commands take messages, and a forge's take the paths of its API.
	if verb, _ := ourVerb(programName(args[0]), args[1:]); verb == "" && !scan.Among("gh glab tea", args[0]) {
		named := split(strings.TrimRight(e.text, "*"))
		if err := j.stayIn(slices.DeleteFunc(slices.Clone(args[1:]), func(arg string) bool { return slices.Contains(named, arg) })); err != nil {
			return fmt.Errorf("%s is on %s, but %w", show(e.text), e.list, err)
		}
	}
	j.allow(granted, "%s is on %s", show(e.text), e.list)
	return nil
}

// heldByUser refuses a command that the user has told their agent to deny, or to ask about.
func (j *judge) heldByUser(args []string) error {
	if rule, ok := j.UserRules.ForCommand(args); ok && !rule.Allow && rule.Pattern != "*" {
		return fmt.Errorf("your agent's own settings deny %s, or ask about it", show(rule.Pattern))
	}
	return nil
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
