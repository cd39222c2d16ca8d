package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shell is what we know of the shell that runs the part being judged.
type shell struct {
	// source is its text, and dir its folder.
	source, dir string
	variables   map[string]string
	functions   map[string]*syntax.Stmt
	// doubtful names the variables that the current statement may or may not have set.
	doubtful []string
	// input is what the part reads, and printed what the last command wrote, as far as those are known.
	input, printed string
}

// outcome holds the folders that the shell may be in after a statement, by
// whether it succeeded: in `cd sub; rm ../x` the rm also runs if the cd failed.
type outcome struct{ ok, failed []string }

func anyway(dirs []string) outcome { return outcome{dirs, dirs} }

func (o outcome) either() []string { return union(o.ok, o.failed) }

func union(sets ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(sets...))))
}

// script judges shell text that a new shell runs in the current folder.
func (j *judge) script(source string) error {
	const maxLength, maxNesting = 1 << 20, 10_000
	switch {
	case len(source) > maxLength, strings.Count(source, "(")+strings.Count(source, "{") > maxNesting:
		return errors.New("the command is too long to be checked")
	case strings.ContainsAny(source, "\x00\r"+unknown):
		return errors.New("the command holds a character that shells read in different ways")
	case j.trusts(source):
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return fmt.Errorf("the command cannot be parsed: %s", show(err.Error()))
	}
	if len(file.Stmts) == 0 {
		return errors.New("the command is empty")
	}
	defer func(outer shell) { j.shell = outer }(j.shell)
	j.source, j.functions = source, nil
	j.input = unknown
	_, err = j.subshell(file.Stmts)
	return err
}

// subshell judges statements that leave the shell as it is, and returns what they print.
func (j *judge) subshell(stmts []*syntax.Stmt) (printed string, err error) {
	defer func(outer shell) { j.shell = outer }(j.shell)
	j.variables, j.functions = maps.Clone(j.variables), maps.Clone(j.functions)
	if _, err = j.sequence(stmts, []string{j.dir}); len(stmts) != 1 {
		return unknown, err
	}
	return j.printed, err
}

func (j *judge) written(node syntax.Node) string {
	start, end := int(node.Pos().Offset()), min(int(node.End().Offset()), len(j.source))
	return j.source[min(start, end):end]
}

func (j *judge) unsure(node syntax.Node) error {
	return fmt.Errorf("%s cannot be judged without running it", show(j.written(node)))
}

func (j *judge) sequence(stmts []*syntax.Stmt, dirs []string) (out outcome, err error) {
	out = anyway(dirs)
	for _, stmt := range stmts {
		before := len(j.doubtful)
		if out, err = j.statement(stmt, out.either()); err != nil {
			break
		}
		j.forget(j.doubtful[before:])
		j.doubtful = j.doubtful[:before]
	}
	return out, err
}

// statement judges stmt in each folder where it may start.
func (j *judge) statement(stmt *syntax.Stmt, dirs []string) (outcome, error) {
	if stmt.Coprocess {
		return outcome{}, j.unsure(stmt)
	}
	defer func(input string) { j.input = input }(j.input)
	if stmt.Background {
		defer j.doubt()()
	}
	var all outcome
	for _, dir := range dirs {
		j.dir = dir
		if err := cmp.Or(j.step(), each(stmt.Redirs, j.redirect)); err != nil {
			return all, err
		}
		out, err := j.construct(stmt)
		if err != nil {
			return all, err
		}
		all = outcome{union(all.ok, out.ok), union(all.failed, out.failed)}
	}
	if stmt.Background {
		return anyway(dirs), nil
	}
	if stmt.Negated {
		all.ok, all.failed = all.failed, all.ok
	}
	return all, nil
}

func (j *judge) construct(stmt *syntax.Stmt) (outcome, error) {
	here := []string{j.dir}
	j.printed = unknown
	if stmt.Cmd != nil && j.trusts(j.written(stmt.Cmd)) {
		if slices.Contains(strings.Fields(j.written(stmt.Cmd)), "cd") {
			return anyway([]string{"/"}), nil // We have lost track of the folder.
		}
		return anyway(here), nil
	}
	switch cmd := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return j.simple(cmd)
	case *syntax.BinaryCmd:
		return j.binary(cmd, here)
	}
	defer func() { j.printed = unknown }()
	return j.compound(stmt, here)
}

func (j *judge) binary(cmd *syntax.BinaryCmd, here []string) (outcome, error) {
	left, err := j.statement(cmd.X, here)
	if err != nil {
		return left, err
	}
	if cmd.Op != syntax.AndStmt || !prepares(cmd.X) {
		defer j.doubt()()
	}
	switch cmd.Op {
	case syntax.AndStmt:
		right, err := j.statement(cmd.Y, left.ok)
		if !prepares(cmd.X) {
			j.printed = unknown
		}
		return outcome{right.ok, union(left.failed, right.failed)}, err
	case syntax.OrStmt:
		right, err := j.statement(cmd.Y, left.failed)
		j.printed = unknown
		return outcome{union(left.ok, right.ok), right.failed}, err
	}
	// Some shells run a pipeline's last command themselves, and keep its cd.
	j.input = j.printed
	right, err := j.statement(cmd.Y, here)
	return anyway(union(here, right.either())), err
}

// prepares reports whether a statement only sets variables or changes folder, which prints nothing and seldom fails.
func prepares(stmt *syntax.Stmt) bool {
	switch cmd := stmt.Cmd.(type) {
	case *syntax.BinaryCmd:
		return cmd.Op == syntax.AndStmt && prepares(cmd.X) && prepares(cmd.Y)
	case *syntax.CallExpr:
		return len(cmd.Args) == 0 || cmd.Args[0].Lit() == "cd"
	case *syntax.DeclClause:
		return true
	}
	return false
}

func (j *judge) redirect(r *syntax.Redirect) (err error) {
	if r.N != nil && !isNumber(r.N.Value) {
		return j.unsure(r)
	}
	use := j.output
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		j.input, err = j.document(r)
		return err
	case syntax.WordHdoc:
		j.input, err = j.value(r.Word)
		return err
	case syntax.DplIn, syntax.DplOut:
		if !slices.Contains([]string{"0", "1", "2", "-"}, r.Word.Lit()) {
			return j.unsure(r)
		}
		return nil
	case syntax.RdrIn:
		use, j.input = j.read, unknown
	}
	names, err := j.words(r.Word)
	if err != nil {
		return err
	}
	return each(names, use)
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
