package scan

import (
	"regexp"
	"slices"
	"strings"
)

// codeOptions gives the options by which each interpreter takes a program in the line.
var codeOptions = map[string]*regexp.Regexp{
	"python": regexp.MustCompile(`^-[BEIOSsu]*c$`),
	"node":   regexp.MustCompile(`^(-e|-p|-pe|--eval|--print)$`),
	"ruby":   regexp.MustCompile(`^-[wnpla]*i?e$`),
	"perl":   regexp.MustCompile(`^-[\dwnpla]*[eE]$`),
	"php":    regexp.MustCompile(`^-r$`),
}

var python = regexp.MustCompile(`^(python|pypy)[\d.]*$`)

// Language is that of an interpreter, or "".
func Language(name string) string {
	switch {
	case python.MatchString(name):
		return "python"
	case Among("node nodejs tsx ts-node bun", name):
		return "node"
	case codeOptions[name] != nil:
		return name
	}
	return ""
}

// InterpreterOptions are those that take a value, before the script's name.
const InterpreterOptions = "-W -X -r --require --import --loader --env-file --input-type -I -d"

// CodeAt is the place among an interpreter's arguments of a program that is given in the line, or -1.
func CodeAt(name string, args []string) int {
	option := codeOptions[Language(name)]
	for i := 0; option != nil && i+1 < len(args) && strings.HasPrefix(args[i], "-") && args[i] != "-m" && args[i] != "-"; i++ {
		if option.MatchString(args[i]) {
			return i + 1
		} else if Among(InterpreterOptions, args[i]) {
			i++
		}
	}
	return -1
}

// ReadsCode reports whether an interpreter takes its program from its input.
func ReadsCode(args []string) bool {
	operands := AfterOptions(args, InterpreterOptions)
	return len(operands) == 0 || slices.Contains(args[:len(args)-len(operands)], "-")
}

func code(name string, args []string, input string) string {
	if at := CodeAt(name, args); at >= 0 {
		return args[at]
	} else if Language(name) != "" && ReadsCode(args) {
		return input
	}
	return ""
}

// Literal is a string in a program, with the code between it and the string before.
type Literal struct{ Before, Text string }

// The comments are matched so that an apostrophe in one opens no string.
var literal = regexp.MustCompile(`(?m:(?:^|\s)(?:#|//) .*$)|(?s:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?''')|` +
	`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|` + "`(?:\\\\.|[^`\\\\])*`")

// Split parts a program into its code, in which each string is left empty, and those strings.
func Split(program string) (code string, literals []Literal) {
	var bare strings.Builder
	from := 0
	for _, span := range literal.FindAllStringIndex(program, -1) {
		before, text := program[from:span[0]], program[span[0]:span[1]]
		bare.WriteString(before)
		if quote := text[:1]; strings.Contains("\"'`", quote) {
			bare.WriteString(quote + quote)
			literals = append(literals, Literal{Before: before, Text: strings.Trim(text, quote)})
		}
		from = span[1]
	}
	return bare.String() + program[from:], literals
}

var startsProcess = regexp.MustCompile(`\b(system|popen|Popen|run|call|check_call|check_output|getoutput|exec\w*|spawn\w*|shell_exec)\s*[( ]\s*\[?\s*f?$`)

// snippet scans the commands that a program starts, where it spells them out.
func (s *scanner) snippet(c Command) {
	_, literals := Split(c.Code)
	for i, first := range literals {
		if !startsProcess.MatchString(first.Before) {
			continue
		}
		line := first.Text
		for _, next := range literals[i+1:] {
			if strings.Trim(next.Before, ", [\n") != "" {
				break
			}
			line += " " + next.Text
		}
		s.script(line)
	}
}
