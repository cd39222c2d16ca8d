package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The programs here take a small language, of which we accept a part that only reads and prints.

func beyondPrinting(name, program string) error {
	return fmt.Errorf("the %s program %s may run a command, or reach other files or the environment", name, show(program))
}

// filter judges a program followed by its input files, given what the code outside its strings must not hold.
func filter(j *judge, u usage, forbidden *regexp.Regexp) error {
	if len(u.operands) == 0 {
		return unfamiliar(u.name, nil)
	}
	program := u.operands[0]
	if strings.Contains(program, unknown) || forbidden.MatchString(plainString.ReplaceAllString(program, `""`)) {
		return beyondPrinting(u.name, program)
	}
	return each(u.operands[1:], j.read)
}

var (
	// plainString leaves out a string with "\(", in which jq runs code.
	plainString = regexp.MustCompile(`"(?:\\[^(]|[^"\\\n])*"`)
	// awk's only ways out are these words, and a pipe or ">" after a print and its parentheses.
	awkEscapes = regexp.MustCompile(`system\s*\(|getline|extension|ENVIRON|ARG[CV]|SYMTAB|@[a-z]|\\\n|print(?:[^;}\n(]|\((?:[^()]|\([^()]*\))*\)|,\s*\n)*(?:[>|]|\([^)]*\([^)]*\()`)
	jqEscapes  = regexp.MustCompile(`(^|[^.\w])(env|ENV|import|include|modulemeta)\b`)
)

func awk(j *judge, u usage) error { return filter(j, u, awkEscapes) }

// jq first sets aside the two words that each --arg takes.
func jq(j *judge, name string, args []string) error {
	for i := 0; i+2 < len(args); i++ {
		if args[i] == "--arg" || args[i] == "--argjson" {
			return jq(j, name, slices.Concat(args[:i], args[i+3:]))
		}
	}
	return accepting("* -fLi! --from-file! --rawfile! --slurpfile! --inplace! --indent=", func(j *judge, u usage) error {
		u.operands = append(u.operands, ".")
		return filter(j, u, jqEscapes)
	})(j, name, args)
}

// printf is a shell builtin: %n sets a variable, and zsh evaluates what %d is given.
func printf(_ *judge, name string, args []string) error {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	u := usage{name: name, operands: args}
	if len(u.operands) == 0 || strings.HasPrefix(u.operands[0], "-v") || strings.HasPrefix(u.operands[0], unknown) {
		return unfamiliar(u.name, u.operands)
	}
	format, values := strings.ReplaceAll(u.operands[0], "%%", ""), u.operands[1:]
	verbs := printfVerb.FindAllString(format, -1)
	if strings.Count(format, "%") != len(verbs) {
		return unfamiliar(u.name, u.operands)
	}
	if every(verbs, func(verb string) bool { return strings.HasSuffix(verb, "s") }) {
		return nil
	}
	for i, value := range values {
		// A value that splits would move the rest to other verbs.
		if strings.Contains(value, unknownWords) || !strings.HasSuffix(verbs[i%len(verbs)], "s") && !isNumber(value) {
			return unfamiliar(u.name, u.operands)
		}
	}
	return nil
}

var printfVerb = regexp.MustCompile(`%[-\d.]*[sdfx]`)

// test only looks, but -v evaluates a subscript.
func test(j *judge, name string, args []string) error {
	if slices.Contains(args, "-v") {
		return unfamiliar(name, args)
	}
	return anything(j, name, args)
}

var patchedFile = regexp.MustCompile(`(?m)^\s*\*\*\* (Add File|Update File|Delete File|Move to): *(.*?)\s*$`)

// applyPatch judges Codex's edit tool, where it is called as a command.
func applyPatch(j *judge, name string, args []string) error {
	patch := j.input
	if len(args) > 0 {
		patch = args[0]
	}
	if strings.Contains(patch, unknown) {
		return notYetKnown(name)
	}
	return each(patchedFile.FindAllStringSubmatch(patch, -1), func(match []string) error {
		if match[1] == "Delete File" {
			return j.remove(name, match[2])
		}
		return j.write(match[2])
	})
}
