// Package scan finds the commands in a shell line, wherever they stand. It never fails: what it cannot parse, it guesses at.
package scan

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Command is one program that a line may run. A part of a word that is not known yet starts with "$".
type Command struct {
	Words []string
	// Written is the whole of the simple command that holds it, with its variables and wrappers.
	Written []string
	// Code is the program that an interpreter is given in the line.
	Code string
	// Input is what it reads, where the line spells that out.
	Input string
	// Chain is the same for commands that are joined by &&, each of which runs only if those before it worked.
	Chain int
	// Guessed says that the words may be no command at all, such as those among an unknown program's arguments.
	Guessed bool
}

// Name is the program without its folder or its version, as in "npx vercel@latest".
func (c Command) Name() string {
	name, _, _ := strings.Cut(path.Base(c.Words[0]), "@")
	return name
}

// Commands lists the commands of a line in order. A wrapper comes before what it runs.
func Commands(source string) []Command {
	s := &scanner{variables: map[string][]string{}, files: map[string]string{}}
	s.script(source)
	return s.found
}

// These bound the work.
const (
	maxRead    = 2 << 20
	maxDepth   = 16
	maxNesting = 10_000
	maxRuns    = 1000
	maxWords   = 10_000
)

type scanner struct {
	found []Command
	// variables and files hold what the line itself has assigned and written.
	variables     map[string][]string
	files         map[string]string
	chains, depth int
	// read counts the bytes scanned, which a line that evaluates itself would multiply.
	read int
	// runs counts the commands found in the current statement, which a find within a find would multiply.
	runs int
}

func (s *scanner) script(source string) {
	s.depth++
	defer func() { s.depth-- }()
	if s.read += len(source) + 1; s.depth > 1 && s.read > maxRead {
		return
	}
	if s.depth > maxDepth || strings.Count(source, "(")+strings.Count(source, "{") > maxNesting {
		s.guess(source)
		return
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		s.guess(source)
		return
	}
	s.inside(file)
}

// inside scans the statements below a node.
func (s *scanner) inside(top syntax.Node) {
	syntax.Walk(top, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			if node != top {
				s.statement(node, s.newChain(), "")
				return false
			}
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				s.variables[node.Name.Value] = []string{s.text(node.Value)}
			} else if node.Name != nil && node.Array != nil {
				s.variables[node.Name.Value] = s.elements(node.Array)
			}
		case *syntax.WordIter:
			s.variables[node.Name.Value] = s.words(node.Items)
		}
		return true
	})
}

func (s *scanner) newChain() int {
	s.chains++
	return s.chains
}

// statement scans stmt, which reads input, and returns the text that it may pass down a pipe.
func (s *scanner) statement(stmt *syntax.Stmt, chain int, input string) (output string) {
	if both, ok := stmt.Cmd.(*syntax.BinaryCmd); ok {
		if both.Op != syntax.AndStmt {
			chain = s.newChain()
		}
		output = s.statement(both.X, chain, input)
		if both.Op == syntax.AndStmt || both.Op == syntax.OrStmt {
			output = ""
		}
		if both.Op != syntax.AndStmt {
			chain = s.newChain()
		}
		return s.statement(both.Y, chain, output)
	}
	s.inside(stmt)
	s.sockets(stmt, chain)
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok {
		return ""
	}
	words := s.words(call.Args)
	if len(words) == 0 {
		return ""
	}
	input, file := s.redirected(stmt, input)
	s.runs = 0
	s.command(Command{Words: words, Written: slices.Concat(s.assignments(call), words), Chain: chain}, input)
	input = passedOn(words, input)
	if file != "" {
		s.files[path.Clean(file)] = input
	}
	return input
}

var separators = regexp.MustCompile("[;&|(){}`\n]")

// guess reads text that is not known to be shell as commands, one to each piece of it.
func (s *scanner) guess(text string) {
	for _, piece := range separators.Split(strings.NewReplacer(`"`, " ", `'`, " ").Replace(text), -1) {
		words := strings.Fields(piece)
		for len(words) > 0 && (Among("if then elif else while until do !", words[0]) || assignment.MatchString(words[0])) {
			words = words[1:]
		}
		if len(words) > 0 {
			s.found = append(s.found, Command{Words: words, Written: words, Chain: s.newChain()})
			s.guessAmong(words, words[1:])
		}
	}
}

// guessAmong takes each of some words for the start of a command.
func (s *scanner) guessAmong(written, words []string) {
	const longest = 32
	for i := range words {
		s.found = append(s.found, Command{Words: words[i:min(len(words), i+longest)], Written: written, Guessed: true})
	}
}
