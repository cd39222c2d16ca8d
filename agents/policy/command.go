package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// simple judges one command with its assignments and arguments.
func (j *judge) simple(call *syntax.CallExpr) (outcome, error) {
	here := anyway([]string{j.dir})
	var env []string
	for _, assign := range call.Assigns {
		if len(call.Args) == 0 || assign.Append || assign.Index != nil || assign.Array != nil {
			return here, j.unsure(assign)
		}
		var value []string
		if assign.Value != nil {
			var err error
			if value, err = j.words(assign.Value); err != nil {
				return here, err
			}
		}
		env = append(env, assign.Name.Value+"="+strings.Join(value, " "))
	}
	args, err := j.words(call.Args...)
	if err != nil {
		return here, err
	}
	if len(args) == 2 && args[0] == "cd" && len(env) == 0 && j.smart() {
		dir, err := j.enter(args[1])
		return outcome{ok: []string{dir}, failed: here.failed}, err
	}
	return here, j.command(env, args)
}

// enter returns the folder that a cd leads to.
func (j *judge) enter(name string) (string, error) {
	if strings.HasPrefix(name, "-") || strings.HasPrefix(name, "+") {
		return "", fmt.Errorf("%s goes to a folder that is not known", show("cd "+name))
	}
	places, err := j.locate(name)
	if err != nil {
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
	if len(env) > 0 && j.allows(slices.Concat(env, args)) {
		return nil
	}
	if err := each(env, harmlessAssignment); err != nil {
		return err
	}
	name := programName(args[0])
	switch verb, rest := ourVerb(name, args[1:]); verb {
	case "done", "blocked", "ask", "say":
		return j.report(verb, rest)
	case "approve", "deny":
		return errors.New("a worker cannot approve or deny calls")
	}
	if script, ok := asShell(name, args[1:]); ok {
		return j.script(script)
	}
	if !j.smart() {
		return errManual
	}
	if _, err := j.locate("."); err != nil {
		return fmt.Errorf("%s would run in %s, outside the worktree's own files", show(args[0]), show(j.dir))
	}
	if j.trustsWords(args) || j.allows(args) {
		return nil
	}
	rule, known := programs()[name]
	if !known {
		return fmt.Errorf("%s is not a command known to be harmless, nor a check, the gate or on the allow list", show(strings.Join(args, " ")))
	}
	return rule(j, name, args[1:])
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
	if slices.Contains([]string{"sh", "bash", "zsh", "dash"}, name) && len(args) == 2 &&
		(args[0] == "-c" || args[0] == "-lc") && !strings.HasPrefix(args[1], "-") && !strings.HasPrefix(args[1], "+") {
		return args[1], true
	}
	return "", false
}

func harmlessAssignment(assignment string) error {
	name, value, _ := strings.Cut(assignment, "=")
	switch name {
	case "CI", "NO_COLOR", "FORCE_COLOR", "TERM", "COLUMNS", "LANG", "LC_ALL", "TZ",
		"CGO_ENABLED", "GOOS", "GOARCH", "NODE_ENV", "RUST_BACKTRACE", "RUST_LOG", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE":
		if !strings.ContainsAny(value, "/$"+unknown) {
			return nil
		}
	case "PAGER", "GIT_PAGER":
		if value == "cat" || value == "" {
			return nil
		}
	}
	return fmt.Errorf("setting %s may change what the command does", show(assignment))
}

// env judges `env NAME=VALUE... COMMAND`.
func env(j *judge, name string, args []string) error {
	start := slices.IndexFunc(args, func(arg string) bool { return !strings.Contains(arg, "=") })
	if start < 0 {
		return fmt.Errorf("%s prints the environment, which may hold secrets", show(name))
	}
	return j.command(args[:start], args[start:])
}

// timeout judges `timeout DURATION COMMAND`.
func timeout(j *judge, name string, args []string) error {
	if len(args) < 2 || !isNumber(strings.TrimRight(args[0], "smh")) {
		return unfamiliar(name, args)
	}
	return j.command(nil, args[1:])
}

// lookUp judges `command -v NAME`, which without its option would run NAME.
func lookUp(j *judge, name string, args []string) error {
	if len(args) == 0 || args[0] != "-v" {
		return unfamiliar(name, args)
	}
	return anything(j, name, args)
}

func unfamiliar(name string, args []string) error {
	return fmt.Errorf("%s is not a use of %s known to be harmless", show(name+" "+strings.Join(args, " ")), name)
}
