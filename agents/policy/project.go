package policy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/policy/outward"
	"fanout/agents/policy/scan"
)

// projectTool judges a tool that builds, tests, lints or formats. It runs the worker's code, but so does the gate.
func projectTool(j *judge, name string, args []string) error {
	if inner, ok := scan.Unwrap(slices.Concat([]string{name}, args)); ok && len(inner) > 0 {
		return j.runner(name, args[:len(args)-len(inner)], inner)
	}
	t, listed := toolchains[name]
	own := args
	if end := slices.Index(args, "--"); end >= 0 && name != "make" {
		own = args[:end]
	}
	operands := slices.DeleteFunc(scan.Operands(own, t.valued), func(word string) bool { return strings.HasPrefix(word, "+") })
	switch {
	case !listed && !scan.Among(plainTools, name),
		len(operands) > 0 && t.only != "" && !outward.StartsWith(operands, t.only),
		outward.StartsWith(operands, t.except),
		name == "go" && outward.StartsWith(operands, "run") && len(operands) > 1 && strings.Contains(operands[1], "@"):
		return unfamiliar(name, args)
	case j.ReadOnly && slices.ContainsFunc(args, changesSources):
		return fmt.Errorf("the task is read-only, and %s may change its files", show(name))
	}
	for _, arg := range own {
		word, _, _ := strings.Cut(arg, "=")
		if outward.StartsWith([]string{word}, t.never) || len(operands) > 0 && scan.Among(t.never, operands[0]+":"+word) {
			return fmt.Errorf("%s may work outside the worktree", show(name+" "+arg))
		}
	}
	return j.runsInProject("%s is one of the project's tools, and its arguments stay in the worktree", name, args)
}

func (j *judge) runsInProject(reason, name string, args []string) error {
	if j.ReadOnly && j.Shared {
		return fmt.Errorf("the task is read-only, and %s may write in your checkout", show(name))
	}
	if err := cmp.Or(j.workplace("."), j.stayIn(args)); err != nil {
		return err
	}
	j.allow(building, reason, show(name))
	return nil
}

// runner judges a command that is run through npx, uv run or their kin.
func (j *judge) runner(name string, own, inner []string) error {
	if err := j.stayIn(own); err != nil {
		return err
	}
	program, _, _ := strings.Cut(inner[0], "@")
	switch {
	case slices.ContainsFunc(own, func(arg string) bool { return scan.Among("-c --call --shell-mode", arg) }):
		return unfamiliar(name, own)
	case ruleFor(program) != nil && !strings.Contains(inner[0], ":"):
		return j.command(nil, slices.Concat([]string{program}, inner[1:]))
	case scopedPackage.MatchString(inner[0]) && j.hasModule(inner[0]):
		return j.runsInProject("%s is one of the project's own programs", inner[0], inner[1:])
	case strings.Contains(program, "/"), strings.HasSuffix(program, ".py") && !scan.Among(fetchers, name):
		return j.byPath(inner[0], inner[1:])
	case program != "" && j.hasModule(".bin/"+program),
		scan.Among(environments, name) && !slices.Contains(own, "dlx") && !slices.Contains(own, "x") && !installed(program):
		return j.runsInProject("%s is one of the project's own programs", inner[0], inner[1:])
	}
	return fmt.Errorf("%s is not one of the project's own programs", show(inner[0]))
}

var scopedPackage = regexp.MustCompile(`^@[\w-]+/\w[\w.-]*$`)

func (j *judge) hasModule(name string) bool {
	return slices.ContainsFunc([]string{j.dir, j.root, j.Checkout}, func(dir string) bool { return exists(dir + "/node_modules/" + name) })
}

// installed reports whether the system has a program, which a runner would find if the project lacks it.
func installed(program string) bool {
	return strings.Contains(program, unknown) || slices.ContainsFunc(strings.Fields("/bin /sbin /usr/bin /usr/sbin /usr/local/bin /opt/homebrew/bin"),
		func(dir string) bool { return exists(dir + "/" + program) })
}

// pip installs into the user's own Python, unless an environment of the project's is in use.
func pip(j *judge, name string, args []string) error {
	operands := scan.Operands(args, "")
	own := j.variables[virtualEnv] != "" && !strings.Contains(j.variables[virtualEnv], unknown) ||
		slices.ContainsFunc(args, func(arg string) bool { return arg == "-t" || strings.HasPrefix(arg, "--target") })
	switch {
	case len(operands) == 0, scan.Among("list show freeze check index help debug", operands[0]):
		return anything(j, name, args)
	case !scan.Among("install uninstall download wheel", operands[0]), j.ReadOnly:
		return unfamiliar(name, args)
	case strings.HasSuffix(operands[0], "install") && (!own || slices.Contains(args, "--user")):
		return fmt.Errorf("%s would change a Python outside the worktree, since no virtual environment of its own is in use", show(name+" "+operands[0]))
	}
	return j.runsInProject("%s works on an environment in the worktree", name, args)
}
