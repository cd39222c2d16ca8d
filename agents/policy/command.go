package policy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"fanout/agents/policy/scan"
)

// simple judges one command with its assignments and arguments.
func (j *judge) simple(call *syntax.CallExpr) (outcome, error) {
	here := anyway([]string{j.dir})
	if len(call.Args) == 0 {
		return here, j.assign(call.Assigns, false)
	}
	var env []string
	for _, assign := range call.Assigns {
		if assign.Append || assign.Index != nil || assign.Array != nil {
			return here, j.unsure(assign)
		}
		value, err := j.value(assign.Value)
		if err != nil {
			return here, err
		}
		env = append(env, assign.Name.Value+"="+value)
	}
	args, err := j.words(call.Args...)
	if err != nil || len(args) == 0 {
		return here, cmp.Or(err, j.unsure(call))
	}
	if _, defined := j.functions[args[0]]; defined && len(env) == 0 {
		return j.function(args)
	}
	if len(args) == 2 && args[0] == "cd" && len(env) == 0 && j.smart() {
		dir, err := j.enter(args[1])
		j.remember("OLDPWD", j.dir)
		return outcome{ok: []string{dir}, failed: here.failed}, err
	}
	if args[0] == "rm" && j.dir == j.root && slices.ContainsFunc(call.Args, func(word *syntax.Word) bool { return scan.Among("* ./*", word.Lit()) }) {
		return here, fmt.Errorf("%s removes the whole worktree", show(j.written(call)))
	}
	return here, j.command(env, args)
}

// enter returns the folder that a cd leads to.
func (j *judge) enter(name string) (string, error) {
	if name == "-" {
		name = j.variable("OLDPWD")
	}
	if strings.HasPrefix(name, "-") || strings.HasPrefix(name, "+") {
		return "", fmt.Errorf("%s goes to a folder that is not known", show("cd "+name))
	}
	places, err := j.locate(name)
	if err != nil && j.list(name) == nil {
		return resolve(j.absolute(name))
	} else if err != nil {
		return "", err
	}
	// The shell resolves ".." by the logical path, which would then differ from the physical one.
	if len(slices.Compact(places)) > 1 {
		return "", fmt.Errorf("%s goes through a link", show("cd "+name))
	}
	j.allow(reading, "it stays inside the worktree")
	return filepath.Join(j.root, places[0]), nil
}

// command judges a program's arguments, and the variables that are set for it.
func (j *judge) command(env, args []string) error {
	if len(args) == 0 {
		return errors.New("the command names no program")
	}
	if err := j.step(); err != nil {
		return err
	}
	held := j.held
	err := each(env, func(assignment string) error {
		name, value, _ := strings.Cut(assignment, "=")
		return cmp.Or(j.unlessManual(), j.set(name, value, true))
	})
	if err == nil {
		if err = j.program(args); err != nil {
			err = j.allowed(args, err)
		}
	}
	if err != nil && len(env) > 0 {
		err = j.allowed(slices.Concat(env, args), err)
	}
	if err == nil {
		j.held = held
		j.printed = j.prints(programName(args[0]), args[1:])
	} else if j.held == nil {
		j.held = args
	}
	return err
}

// program judges a command by the rule for its program.
func (j *judge) program(args []string) error {
	name := programName(args[0])
	switch verb, rest := ourVerb(name, args[1:]); verb {
	case "done", "blocked", "ask", "say":
		return j.report(verb, rest)
	case "approve", "deny":
		return errApproves
	}
	if script, ok := asShell(name, args[1:]); ok {
		return j.script(script)
	}
	if !j.smart() {
		return errManual
	}
	if j.list(".") != nil {
		return fmt.Errorf("%s would run in %s, outside the worktree's own files", show(args[0]), show(j.dir))
	}
	if j.trustsWords(args) {
		return nil
	}
	if err := j.heldByUser(args); err != nil {
		return err
	}
	if strings.Contains(name, "/") {
		return j.byPath(name, args[1:])
	}
	if asksForHelp(name, args[1:]) {
		return anything(j, name, nil)
	}
	if rule := ruleFor(name); rule != nil {
		return rule(j, name, args[1:])
	}
	if tools := j.variables[virtualEnv]; filepath.IsAbs(tools) && exists(tools+"/"+name) {
		return j.runsScript(tools+"/"+name, args[1:])
	}
	return fmt.Errorf("%s is not a command known to be harmless, nor a check, the gate or on the allow list", show(strings.Join(args, " ")))
}

// programName takes off the folder of a program that the system installed, or of our own.
func programName(path string) string {
	dir, name := filepath.Split(path)
	if slices.Contains([]string{"/bin/", "/usr/bin/", "/usr/local/bin/", "/opt/homebrew/bin/"}, dir) {
		return name
	}
	if self, err := os.Executable(); dir != "" && err == nil && path == self {
		return "git-fanout"
	}
	return path
}

// asShell unwraps `bash -lc SCRIPT`, in which some agents put every command.
func asShell(name string, args []string) (script string, ok bool) {
	last := len(args) - 1
	if scan.Among("sh bash zsh dash", name) && last > 0 && shellCommandOptions.MatchString(strings.Join(args[:last], " ")) &&
		!strings.HasPrefix(args[last], "-") && !strings.HasPrefix(args[last], "+") {
		return args[last], true
	}
	return "", false
}

var shellCommandOptions = regexp.MustCompile(`^(-[eulx]+ |-[eux]*o pipefail )*-[eulx]*c$`)

func unfamiliar(name string, args []string) error {
	return fmt.Errorf("%s is not a use of %s known to be harmless", show(name+" "+strings.Join(args, " ")), name)
}
