package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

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
	defer func(source string, variables map[string]string) { j.source, j.variables = source, variables }(j.source, j.variables)
	j.source, j.variables = source, map[string]string{}
	return j.subshell(file.Stmts)
}

func (j *judge) subshell(stmts []*syntax.Stmt) error {
	defer func(dir string) { j.dir = dir }(j.dir)
	_, err := j.list(stmts, []string{j.dir})
	return err
}

func (j *judge) written(node syntax.Node) string {
	start, end := int(node.Pos().Offset()), min(int(node.End().Offset()), len(j.source))
	return j.source[min(start, end):end]
}

func (j *judge) unsure(node syntax.Node) error {
	return fmt.Errorf("%s cannot be judged without running it", show(j.written(node)))
}

func (j *judge) list(stmts []*syntax.Stmt, dirs []string) (out outcome, err error) {
	out = anyway(dirs)
	for _, stmt := range stmts {
		if out, err = j.statement(stmt, out.either()); err != nil {
			break
		}
	}
	return out, err
}

// statement judges stmt in each folder where it may start.
func (j *judge) statement(stmt *syntax.Stmt, dirs []string) (outcome, error) {
	if stmt.Background || stmt.Coprocess {
		return outcome{}, fmt.Errorf("%s leaves a process running", show(j.written(stmt)))
	}
	var all outcome
	for _, dir := range dirs {
		j.dir = dir
		if err := j.step(); err != nil {
			return all, err
		}
		if err := each(stmt.Redirs, j.redirect); err != nil {
			return all, err
		}
		out, err := j.construct(stmt)
		if err != nil {
			return all, err
		}
		all = outcome{union(all.ok, out.ok), union(all.failed, out.failed)}
	}
	if stmt.Negated {
		all.ok, all.failed = all.failed, all.ok
	}
	return all, nil
}

func (j *judge) construct(stmt *syntax.Stmt) (outcome, error) {
	here := []string{j.dir}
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
	case *syntax.Block:
		return j.list(cmd.Stmts, here)
	case *syntax.Subshell:
		return anyway(here), j.subshell(cmd.Stmts)
	case *syntax.IfClause:
		return j.conditional(cmd, here)
	case *syntax.ForClause:
		return j.loop(cmd, here)
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return j.statement(cmd.Stmt, here)
		}
	}
	return outcome{}, j.unsure(stmt)
}

func (j *judge) binary(cmd *syntax.BinaryCmd, here []string) (outcome, error) {
	left, err := j.statement(cmd.X, here)
	if err != nil {
		return left, err
	}
	switch cmd.Op {
	case syntax.AndStmt:
		right, err := j.statement(cmd.Y, left.ok)
		return outcome{right.ok, union(left.failed, right.failed)}, err
	case syntax.OrStmt:
		right, err := j.statement(cmd.Y, left.failed)
		return outcome{union(left.ok, right.ok), right.failed}, err
	}
	// Some shells run a pipeline's last command themselves, and keep its cd.
	right, err := j.statement(cmd.Y, here)
	return anyway(union(here, right.either())), err
}

func (j *judge) conditional(clause *syntax.IfClause, dirs []string) (outcome, error) {
	if clause == nil {
		return anyway(dirs), nil
	}
	condition, err := j.list(clause.Cond, dirs)
	if err != nil {
		return condition, err
	}
	then, err := j.list(clause.Then, condition.ok)
	if err != nil {
		return then, err
	}
	otherwise, err := j.conditional(clause.Else, condition.failed)
	return anyway(union(then.either(), otherwise.either())), err
}

// loop judges the body of a `for` once for each of its words.
func (j *judge) loop(clause *syntax.ForClause, dirs []string) (outcome, error) {
	iteration, ok := clause.Loop.(*syntax.WordIter)
	if !ok || clause.Select || len(iteration.Items) == 0 || !ordinaryVariable(iteration.Name.Value) {
		return outcome{}, j.unsure(clause)
	}
	name := iteration.Name.Value
	values, err := j.words(iteration.Items...)
	if _, nested := j.variables[name]; err == nil && (nested || len(values) == 0) {
		err = j.unsure(clause)
	}
	if err != nil {
		return outcome{}, err
	}
	defer delete(j.variables, name)
	for _, value := range values {
		j.variables[name] = value
		out, err := j.list(clause.Do, dirs)
		if err != nil {
			return out, err
		}
		dirs = union(dirs, out.either())
	}
	return anyway(dirs), nil
}

// ordinaryVariable rules out the names that steer a shell or a program, such as PATH, zsh's path, or http_proxy.
func ordinaryVariable(name string) bool {
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") == "" && !strings.HasSuffix(name, "path")
}

func (j *judge) redirect(r *syntax.Redirect) error {
	if r.N != nil && !isNumber(r.N.Value) {
		return j.unsure(r)
	}
	use := j.output
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		if r.Hdoc == nil {
			return nil
		}
		return j.parts(r.Hdoc.Parts)
	case syntax.WordHdoc:
		return j.parts(r.Word.Parts)
	case syntax.DplIn, syntax.DplOut:
		if !slices.Contains([]string{"0", "1", "2", "-"}, r.Word.Lit()) {
			return j.unsure(r)
		}
		return nil
	case syntax.RdrIn:
		use = j.read
	}
	names, err := j.words(r.Word)
	if err != nil {
		return err
	}
	return each(names, use)
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
