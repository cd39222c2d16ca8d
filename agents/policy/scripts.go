package policy

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/policy/scan"
)

// virtualEnv is set once the line uses a Python environment that is the worker's own.
const virtualEnv = "VIRTUAL_ENV"

// byPath judges a program that is named by its path: a tool in a folder of tools, or else a script.
func (j *judge) byPath(path string, args []string) error {
	dir, name := filepath.Dir(path), filepath.Base(path)
	isOurs := j.workplace(dir) == nil
	isTool := scan.Among("bin .bin", filepath.Base(dir)) || scan.Among("gradlew mvnw", name)
	if ruleFor(name) == nil || !isTool || !isOurs && !filepath.IsAbs(dir) {
		return j.runsScript(path, args)
	}
	if isOurs {
		defer func(variables map[string]string) { j.variables = variables }(maps.Clone(j.variables))
		j.remember(virtualEnv, j.absolute(dir))
	}
	return j.program(slices.Concat([]string{name}, args))
}

// runsScript allows a script of the worktree's, or a temporary one. The worker could have a test run the same code.
func (j *judge) runsScript(path string, args []string) error {
	if err := j.workplace(path); err != nil {
		return err
	}
	switch name := filepath.Base(path); {
	case j.ReadOnly:
		return fmt.Errorf("the task is read-only, and %s may change its files", show(path))
	case name == "setup.py" && slices.ContainsFunc(args, func(arg string) bool { return arg == "install" || arg == "develop" }),
		scan.Among("install install.sh uninstall.sh", name):
		return fmt.Errorf("%s may install outside the worktree", show(path))
	}
	return j.runsInProject("%s is the worker's own script, and its arguments stay in the worktree", path, args)
}

// shellScript judges a shell that is given a file, or a here-document.
func shellScript(j *judge, name string, args []string) error {
	operands := scan.AfterOptions(args, "-o -euo")
	options := args[:len(args)-len(operands)]
	switch {
	case slices.ContainsFunc(options, func(option string) bool { return hasOption(option, "cis") || strings.HasPrefix(option, "--") }):
		return unfamiliar(name, args)
	case len(operands) == 0 && strings.Contains(j.input, unknown):
		return fmt.Errorf("%s runs its input, which is not known until then", show(name))
	case len(operands) == 0:
		return j.script(j.input)
	case slices.Contains(options, "-n"):
		return each(operands, j.read)
	}
	return j.runsScript(operands[0], operands[1:])
}

var toolchainScript = regexp.MustCompile(`/(bin/activate|profile\.d/conda\.sh|\.cargo/env|\.nvm/nvm\.sh)$`)

// source allows the scripts that put a toolchain on the path. Any other could change what the rest of the line means.
func source(j *judge, name string, args []string) error {
	switch {
	case len(args) != 1:
	case strings.HasSuffix(args[0], "/bin/activate") && j.workplace(args[0]) == nil:
		j.remember(virtualEnv, j.absolute(filepath.Dir(args[0])))
		return nil
	case filepath.IsAbs(args[0]) && toolchainScript.MatchString(args[0]):
		j.remember(virtualEnv, "")
		return nil
	}
	return unfamiliar(name, args)
}

func deactivate(j *judge, name string, args []string) error {
	j.remember(virtualEnv, "")
	return anything(j, name, args)
}

// interpreter judges Python, Node and their kin, by the script, the module or the code that they are given.
func interpreter(j *judge, name string, args []string) error {
	operands := scan.AfterOptions(args, scan.InterpreterOptions)
	options := args[:len(args)-len(operands)]
	if at := scan.CodeAt(name, args); at >= 0 {
		return j.inline(name, args[:at], args[at], args[at+1:])
	}
	if err := j.stayIn(options); err != nil {
		return err
	}
	switch {
	case len(options) > 0 && options[len(options)-1] == "-m" && len(operands) > 0:
		return j.module(operands[0], operands[1:])
	case slices.ContainsFunc(options, func(option string) bool { return scan.Among("-v -V --version --test -m", option) }):
		return j.runsInProject("%s is one of the project's tools, and its arguments stay in the worktree", name, args)
	case scan.ReadsCode(args):
		return j.inline(name, options, j.input, operands)
	case slices.ContainsFunc(options, func(option string) bool { return strings.ContainsAny(option, " ('\"") }):
		return unfamiliar(name, args) // It has code attached.
	}
	return j.runsScript(operands[0], operands[1:])
}

// bun is an interpreter when it is given code, and otherwise a package manager.
func bun(j *judge, name string, args []string) error {
	if scan.CodeAt(name, args) >= 0 {
		return interpreter(j, name, args)
	}
	return projectTool(j, name, args)
}

// runsFile judges an interpreter whose options and language we do not read.
func runsFile(j *judge, name string, args []string) error {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return unfamiliar(name, args)
	}
	return j.runsScript(args[0], args[1:])
}

// outsideModules install, or reach other hosts.
const outsideModules = "ensurepip pipx conda smtplib ftplib telnetlib webbrowser keyring ipykernel spacy nltk.downloader timeit"

func (j *judge) module(name string, args []string) error {
	switch {
	case scan.Among(outsideModules, name), strings.Contains(name, unknown):
		return unfamiliar("python -m "+name, args)
	case name == "pip", isProjectTool(name):
		return j.command(nil, slices.Concat([]string{name}, args))
	case name == "pre_commit":
		return j.module("pre-commit", args)
	}
	return j.runsScript(name, args)
}

// inline judges code that is given in the line, and the files after it, which -i would change.
func (j *judge) inline(name string, options []string, code string, args []string) error {
	use := j.workplace
	if slices.ContainsFunc(options, func(option string) bool { return hasOption(option, "i") }) {
		use = j.write
	}
	if j.ReadOnly {
		return fmt.Errorf("the task is read-only, and code given to %s may change its files", name)
	}
	// Perl takes several pieces of code.
	if len(args) > 1 && args[0] == "-e" {
		return j.inline(name, options, code+"\n"+args[1], args[2:])
	}
	if err := cmp.Or(j.snippet(name, code), each(args, use), j.workplace("."), j.stayIn(options)); err != nil {
		return err
	}
	j.allow(building, "the code given to %s names nothing outside the worktree, and starts no program", name)
	return nil
}
