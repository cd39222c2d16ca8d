package policy

import (
	"cmp"
	"maps"
	"strconv"

	"mvdan.cc/sh/v3/syntax"

	"fanout/agents/policy/scan"
)

// compound judges a statement that is neither a simple command nor two that are joined.
func (j *judge) compound(stmt *syntax.Stmt, here []string) (outcome, error) {
	switch cmd := stmt.Cmd.(type) {
	case nil:
		return anyway(here), nil
	case *syntax.Block:
		return j.sequence(cmd.Stmts, here)
	case *syntax.Subshell:
		_, err := j.subshell(cmd.Stmts)
		return anyway(here), err
	case *syntax.IfClause:
		return j.conditional(cmd, here)
	case *syntax.CaseClause:
		return j.cases(cmd, here)
	case *syntax.ForClause:
		return j.loop(cmd, here)
	case *syntax.WhileClause:
		return j.repeat(append(cmd.Cond[:len(cmd.Cond):len(cmd.Cond)], cmd.Do...), here)
	case *syntax.TestClause, *syntax.ArithmCmd:
		_, err := j.parts(cmd)
		return anyway(here), cmp.Or(err, j.unlessManual())
	case *syntax.DeclClause:
		if scan.Among("export local readonly", cmd.Variant.Value) && len(cmd.Args) > 0 {
			return anyway(here), j.assign(cmd.Args, cmd.Variant.Value == "export")
		}
	case *syntax.FuncDecl:
		if cmd.Name != nil {
			functions := map[string]*syntax.Stmt{}
			maps.Copy(functions, j.functions)
			functions[cmd.Name.Value] = cmd.Body
			j.functions = functions
			return anyway(here), j.unlessManual()
		}
	case *syntax.TimeClause:
		if cmd.Stmt != nil {
			return j.statement(cmd.Stmt, here)
		}
	}
	return outcome{}, j.unsure(stmt)
}

func (j *judge) unlessManual() error {
	if !j.smart() {
		return errManual
	}
	return nil
}

// maybe judges statements that may not run, after which what they have set is not known.
func (j *judge) maybe(stmts []*syntax.Stmt, dirs []string) (outcome, error) {
	before, end := len(j.doubtful), j.doubt()
	out, err := j.sequence(stmts, dirs)
	end()
	j.forget(j.doubtful[before:])
	return out, err
}

func (j *judge) conditional(clause *syntax.IfClause, dirs []string) (outcome, error) {
	if clause == nil {
		return anyway(dirs), nil
	}
	condition, err := j.sequence(clause.Cond, dirs)
	if err != nil {
		return condition, err
	}
	then, err := j.maybe(clause.Then, condition.ok)
	if err != nil {
		return then, err
	}
	otherwise, err := j.conditional(clause.Else, condition.failed)
	return anyway(union(then.either(), otherwise.either())), err
}

func (j *judge) cases(clause *syntax.CaseClause, dirs []string) (outcome, error) {
	_, err := j.parts(clause.Word)
	for _, item := range clause.Items {
		for _, pattern := range item.Patterns {
			_, patternErr := j.parts(pattern)
			err = cmp.Or(err, patternErr)
		}
		out, itemErr := j.maybe(item.Stmts, dirs)
		dirs, err = union(dirs, out.either()), cmp.Or(err, itemErr)
	}
	return anyway(dirs), err
}

// repeat judges a loop's body twice: as it first runs, and with all that it has changed.
func (j *judge) repeat(body []*syntax.Stmt, dirs []string) (outcome, error) {
	for range 2 {
		out, err := j.maybe(body, dirs)
		if err != nil {
			return out, err
		}
		dirs = union(dirs, out.either())
	}
	return anyway(dirs), nil
}

// loop judges the body of a `for` once for each of its words.
func (j *judge) loop(clause *syntax.ForClause, dirs []string) (outcome, error) {
	if counting, ok := clause.Loop.(*syntax.CStyleLoop); ok {
		if _, err := j.parts(counting); err != nil {
			return outcome{}, err
		}
		return j.repeat(clause.Do, dirs)
	}
	iteration, ok := clause.Loop.(*syntax.WordIter)
	if !ok || clause.Select || len(iteration.Items) == 0 || searched.MatchString(iteration.Name.Value) {
		return outcome{}, j.unsure(clause)
	}
	name := iteration.Name.Value
	values, err := j.words(iteration.Items...)
	if err != nil {
		return outcome{}, err
	}
	for _, value := range append(values, values[:min(1, len(values))]...) {
		if err := j.set(name, value, false); err != nil {
			return outcome{}, err
		}
		j.remember(name, value)
		out, err := j.sequence(clause.Do, dirs)
		if err != nil {
			return out, err
		}
		dirs = union(dirs, out.either())
	}
	j.forget([]string{name})
	return anyway(dirs), nil
}

// function judges a call of one that the line has defined. It cannot call itself.
func (j *judge) function(args []string) (outcome, error) {
	body, functions := j.functions[args[0]], j.functions
	defer func() { j.functions = functions }()
	j.functions = maps.Clone(functions)
	j.functions[args[0]] = nil
	if body == nil {
		return outcome{}, unfamiliar(args[0], args[1:])
	}
	var names []string
	for i, arg := range args[1:] {
		names = append(names, strconv.Itoa(i+1))
		j.remember(names[i], arg)
	}
	defer j.forget(names)
	return j.statement(body, []string{j.dir})
}
