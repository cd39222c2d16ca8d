package scan

import (
	"path"
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirected returns the text that a statement is given to read, and the file that it writes.
func (s *scanner) redirected(stmt *syntax.Stmt, piped string) (input, file string) {
	input = piped
	for _, r := range stmt.Redirs {
		switch {
		case r.Hdoc != nil:
			input = s.document(r.Hdoc)
		case r.Op == syntax.WordHdoc:
			input = s.text(r.Word)
		case r.Op == syntax.RdrIn:
			input = s.files[path.Clean(s.text(r.Word))]
		case r.N == nil && (r.Op == syntax.RdrOut || r.Op == syntax.AppOut):
			file = s.text(r.Word)
		}
	}
	return input, file
}

// passedOn is the text that a command may print: its arguments if it echoes them, or else its input.
func passedOn(words []string, input string) string {
	if len(words) > 0 && Among("echo printf", words[0]) {
		text := strings.Join(AfterOptions(words[1:], ""), " ")
		return strings.ReplaceAll(strings.TrimPrefix(text, `%s\n `), `\n`, "\n")
	}
	return input
}

// substitute takes <(...) for a file that the line has written, and returns its name.
func (s *scanner) substitute(subst *syntax.ProcSubst) string {
	var lines []string
	for _, stmt := range subst.Stmts {
		if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
			input, _ := s.redirected(stmt, "")
			lines = append(lines, passedOn(s.words(call.Args), input))
		}
	}
	name := "/dev/fd/" + strconv.Itoa(int(subst.Pos().Offset()))
	s.files[name] = strings.Join(lines, "\n")
	return name
}

// Socket matches the paths for which bash opens a connection, and keeps the host.
var Socket = regexp.MustCompile(`^/dev/(?:tcp|udp)/([^/]+)/`)

// sockets records each connection that a statement may write to, as a command of that one word.
func (s *scanner) sockets(stmt *syntax.Stmt, chain int) {
	for _, r := range stmt.Redirs {
		if name := s.text(r.Word); r.Op != syntax.RdrIn && r.Op != syntax.WordHdoc && Socket.MatchString(name) {
			s.found = append(s.found, Command{Words: []string{name}, Written: []string{name}, Chain: chain})
		}
	}
}
