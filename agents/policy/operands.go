package policy

import (
	"slices"
	"strings"

	"fanout/agents/policy/scan"
)

func anything(j *judge, name string, _ []string) error {
	j.allow(reading, "%s changes nothing", show(name))
	return nil
}

func plainText(*judge, usage) error { return nil }

// provided is the verdict of a rule that has a single condition.
func provided(ok bool, u usage) error {
	if !ok {
		return unfamiliar(u.name, u.operands)
	}
	return nil
}

func every(items []string, ok func(string) bool) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !ok(item) })
}

func none(_ *judge, u usage) error { return provided(len(u.operands) == 0, u) }

// dateFormat rules out the operand that sets the clock.
func dateFormat(_ *judge, u usage) error {
	return provided(every(u.operands, func(s string) bool { return strings.HasPrefix(s, "+") }), u)
}

// shellOptions rules out a bare set, which prints every variable.
func shellOptions(_ *judge, u usage) error {
	turnsOff := every(u.operands, func(s string) bool { return scan.Among("+e +u +x", s) })
	return provided(len(u.options)+len(u.operands) > 0 && turnsOff && every(u.options["-o"], func(s string) bool { return s == "pipefail" }), u)
}

func reads(j *judge, u usage) error { return each(u.operands, j.read) }

func listsNames(j *judge, u usage) error { return each(u.operands, j.browse) }

func readsTrees(j *judge, u usage) error { return each(u.operands, j.readTree) }

func writes(j *judge, u usage) error { return each(u.operands, j.write) }

func outputs(j *judge, u usage) error { return each(u.operands, j.output) }

func makesFolders(j *judge, u usage) error {
	return each(u.operands, func(name string) error {
		if isDir(j.absolute(name)) {
			return j.list(name)
		}
		return j.write(name)
	})
}

func inputThenOutput(j *judge, u usage) error {
	inputs := min(1, len(u.operands))
	if err := each(u.operands[:inputs], j.read); err != nil {
		return err
	}
	return each(u.operands[inputs:], j.output)
}

// searches judges a pattern followed by files.
func searches(j *judge, u usage) error {
	files := u.operands
	if len(files) > 0 && !u.has("-e", "--regexp", "-f", "--file", "--files") {
		files = files[1:]
	}
	if len(files) == 0 && (u.name == "rg" || u.has("-r", "-R", "--recursive")) {
		files = []string{"."}
	}
	if u.has("-R", "--dereference-recursive") {
		return each(files, j.readTree)
	}
	return each(files, j.read)
}

func chmod(j *judge, u usage) error {
	if len(u.operands) < 2 {
		return unfamiliar(u.name, u.operands)
	}
	mode := u.operands[0]
	if octal := isNumber(mode) && len(strings.TrimPrefix(mode, "0")) == 3; !octal && strings.Trim(mode, "ugoa+-=,rwx") != "" {
		return unfamiliar(u.name, u.operands)
	}
	return each(u.operands[1:], j.write)
}
