// Package outward knows the commands that act on the world outside the machine, which no sandbox here can take back.
package outward

import (
	"slices"
	"strings"

	"fanout/agents/policy/scan"
)

// Act is what a command does to the world.
type Act struct {
	// Does completes a sentence about the command, as "pushes to a remote" does.
	Does string
	// Target is the word of a script or target that is known only by its name, such as "deploy:prod".
	Target string
	// Needs names the variables, files and sockets by any of which it may sign in, as the setting expose would.
	Needs []string
	// Root says that it needs another user's rights.
	Root bool
}

// Of returns what a command does to the world, and false if it is not known to do anything.
func Of(c scan.Command) (Act, bool) {
	name, args := c.Name(), c.Words[1:]
	// A guess counts only with a verb, since "mail" or "ssh" alone may be a folder or a package.
	p, known := programs[name]
	if known && (p.verbs != "" || !c.Guessed) && p.acts(args) {
		return Act{Does: p.does, Needs: strings.Fields(p.needs), Root: p.does == asRoot}, true
	}
	if c.Guessed {
		return Act{}, false
	}
	if sendsFromCode(c.Code) || opensSocket(c.Words[0]) {
		return Act{Does: sends}, true
	}
	if changesDatabase(c) {
		return Act{Does: onDatabase}, true
	}
	if target := namedTarget(c, known); target != "" {
		return Act{Does: "may deploy or publish, to judge by its name", Target: target}, true
	}
	return Act{}, false
}

// program says which uses of a program act on the world: those with one of its verbs, or those that its test picks.
type program struct {
	does, needs string
	// verbs lists the subcommands that act, with "+" between the words of one. "*" is any word, and may end one.
	verbs string
	// valued lists the options that take the next word.
	valued string
	test   func(args, operands []string) bool
}

func (p program) acts(args []string) bool {
	operands := slices.DeleteFunc(scan.Operands(args, p.valued), func(word string) bool { return strings.HasPrefix(word, "+") })
	if p.verbs != "" && rehearses(args, p.valued) {
		return false
	}
	return StartsWith(operands, p.verbs) || p.test != nil && p.test(args, operands)
}

// rehearses reports whether a command only says what it would do.
func rehearses(args []string, valued string) bool {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		isValue := i > 0 && scan.Among(valued, args[i-1])
		if !isValue && scan.Among("--help --version --dry-run --dryrun --dry-run=client --dry-run=server", arg) {
			return true
		}
	}
	return false
}

// StartsWith reports whether operands start with any of some verbs, which are written as those of a program are.
func StartsWith(operands []string, verbs string) bool {
	for verb := range strings.FieldsSeq(verbs) {
		words := strings.Split(verb, "+")
		if len(words) <= len(operands) && slices.EqualFunc(words, operands[:len(words)], matches) {
			return true
		}
	}
	return false
}

func matches(pattern, word string) bool {
	start, open := strings.CutSuffix(pattern, "*")
	return word == pattern || open && strings.HasPrefix(word, start)
}

func always(_, _ []string) bool { return true }

func hasOperand(_, operands []string) bool { return len(operands) > 0 }

// withOption picks the uses that have one of some options.
func withOption(options string) func(args, _ []string) bool {
	return func(args, _ []string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return scan.Among(options, arg) })
	}
}
