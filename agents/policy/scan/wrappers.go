package scan

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// wrapper is a program that runs the rest of its arguments, after its options and so many operands of its own.
type wrapper struct {
	valued   string
	operands int
}

var wrappers = map[string]wrapper{
	"env": {valued: "-u -C --unset --chdir"}, "command": {}, "builtin": {}, "exec": {valued: "-a"}, "nohup": {}, "setsid": {},
	"time": {valued: "-f -o"}, "nice": {valued: "-n"}, "ionice": {valued: "-c -n"}, "stdbuf": {valued: "-i -o -e"},
	"caffeinate": {}, "unbuffer": {}, "chronic": {}, "busybox": {}, "corepack": {}, "cross-env": {}, "xvfb-run": {valued: "-s -n"},
	"timeout": {"-k -s --signal --kill-after", 1}, "gtimeout": {"-k -s", 1}, "flock": {"-w", 1}, "taskset": {operands: 1},
	"sudo": {valued: "-u -g"}, "sshpass": {valued: "-p -f"}, "strace": {valued: "-e -o"}, "dotenv": {valued: "-e -v"},
	"xargs": {valued: "-I -n -P -L -d -s -E -a"}, "watch": {valued: "-n"}, "parallel": {valued: "-j"},
	"rtk": {}, "rtk proxy": {}, "rtk test": {}, "rtk err": {},

	"npx": {valued: "-p --package"}, "pnpx": {}, "bunx": {}, "npm exec": {valued: "-p --package -w"}, "npm x": {}, "bun x": {},
	"pnpm exec": {}, "pnpm dlx": {}, "yarn exec": {}, "yarn dlx": {}, "bundle exec": {}, "composer exec": {},
	"uv run": {valued: UvOptions}, "uvx": {valued: UvOptions}, "pipx run": {valued: "--spec"},
	"poetry run": {}, "pipenv run": {}, "pdm run": {}, "hatch run": {}, "rye run": {}, "pixi run": {valued: "-e"},
	"conda run": {valued: "-n -p"}, "micromamba run": {valued: "-n -p"}, "rustup run": {operands: 1}, "direnv exec": {operands: 1},
}

// UvOptions are those of `uv run` that take a value.
const UvOptions = "--with --with-requirements --from --python -p --extra --group --package --project --directory --env-file"

// GitOptions are those before git's subcommand that take a value.
const GitOptions = "-C -c --git-dir --work-tree --namespace --config-env"

// inert programs take their arguments for text or for files, and never for a command or a target.
const inert = `echo printf cat ls ll cd pushd mkdir rmdir rm cp mv ln touch chmod chown stat file head tail less more wc sort uniq cut tr
	tee diff cmp grep egrep fgrep rg ag ack fd find tree du sed awk jq yq test [ which type whereis man help info basename dirname
	realpath readlink tar zip unzip git gh glab tea quest_msg git-fanout export unset read pgrep pkill apt apt-get apt-cache brew pip pip3
	pytest jest vitest mocha eslint prettier black flake8 mypy pylint isort gofmt shellcheck yamllint cloc code vim nano bat nl`

// Inert reports whether a program's arguments are only text and files.
func Inert(name string) bool { return Among(inert, name) }

// IsShell reports whether a program is a shell.
func IsShell(name string) bool { return Among("sh bash zsh dash ksh ash fish", name) }

var assignment = regexp.MustCompile(`^\w+=`)

// Unwrap returns the command that a wrapper runs, and false if the words are not those of a wrapper.
func Unwrap(words []string) ([]string, bool) {
	name, args := path.Base(words[0]), words[1:]
	if rest := AfterOptions(args, "--filter -F -C --dir --cwd --prefix --directory --project"); len(rest) > 0 {
		if _, ok := wrappers[name+" "+rest[0]]; ok {
			name, args = name+" "+rest[0], rest[1:]
		}
	}
	w, ok := wrappers[name]
	if !ok || name == "command" && len(args) > 0 && strings.EqualFold(args[0], "-v") {
		return nil, false
	}
	args = AfterOptions(args, w.valued)
	args = AfterOptions(args[min(w.operands, len(args)):], "")
	for len(args) > 0 && assignment.MatchString(args[0]) {
		args = AfterOptions(args[1:], "")
	}
	return args, true
}

// command records a command, and then whatever it runs.
func (s *scanner) command(c Command, input string) {
	s.runs++
	if len(c.Words) == 0 || s.runs > maxRuns {
		return
	}
	name, args := c.Name(), c.Words[1:]
	c.Input = input
	c.Code = code(name, args, input)
	s.found = append(s.found, c)
	run := func(words []string) {
		if len(words) > 0 && strings.Contains(words[0], " ") {
			s.script(strings.Join(words, " "))
		} else {
			s.command(Command{Words: words, Written: c.Written, Chain: c.Chain}, input)
		}
	}
	inner, wraps := Unwrap(c.Words)
	switch {
	case wraps && name == "xargs":
		run(slices.Concat(inner, strings.Fields(input)))
	case wraps:
		run(inner)
	case strings.Contains(name, " "):
		run(c.Words)
	case IsShell(name), name == "source", c.Words[0] == ".":
		s.shell(args, input)
	case name == "eval", name == "trap":
		s.script(strings.Join(args, " "))
	case Among("tmux screen script concurrently", name):
		for _, arg := range args {
			s.script(arg)
		}
		s.guessAmong(c.Written, args)
	case name == "alias":
		s.definitions(args, "", "")
	case name == "git":
		s.git(args, run)
	case name == "find", name == "fd":
		for i, arg := range args {
			if Among("-exec -execdir -ok -okdir -x -X --exec", arg) {
				run(args[i+1 : i+1+slices.IndexFunc(append(slices.Clone(args[i+1:]), ";"), endsExec)])
			}
		}
	case c.Code != "":
		s.snippet(c)
	case Language(name) == "python" && len(args) > 1 && args[0] == "-m":
		run(args[1:])
	case !Inert(name):
		s.file(c.Words[0])
		s.guessAmong(c.Written, args)
	}
}

func endsExec(word string) bool { return word == ";" || word == "+" }

var commandOption = regexp.MustCompile(`^-[a-zA-Z]*c[a-zA-Z]*$`)

func (s *scanner) shell(args []string, input string) {
	operands := AfterOptions(args, "-o -O -eo -euo -euxo")
	switch {
	case len(operands) == 0:
		s.script(input)
	case slices.ContainsFunc(args[:len(args)-len(operands)], commandOption.MatchString):
		s.script(operands[0])
	default:
		s.file(operands[0])
	}
}

// file scans a script that the same line has written.
func (s *scanner) file(name string) {
	if text, ok := s.files[path.Clean(name)]; ok {
		delete(s.files, path.Clean(name))
		s.script(text)
	}
}

// definitions scans the values of arguments such as "alias.p=push".
func (s *scanner) definitions(args []string, prefix, program string) {
	for _, arg := range args {
		if name, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(name, prefix) {
			s.script(strings.TrimPrefix(program+value, program+"!"))
		}
	}
}

func (s *scanner) git(args []string, run func([]string)) {
	rest := AfterOptions(args, GitOptions)
	s.definitions(args[:len(args)-len(rest)], "alias.", "git ")
	for i := 1; i < len(rest); i++ {
		switch rest[0] + " " + rest[i] {
		case "submodule foreach", "bisect run":
			run(AfterOptions(rest[i+1:], ""))
		case "rebase -x", "rebase --exec":
			run(rest[i+1 : min(i+2, len(rest))])
		}
	}
}
