package policy

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/policy/outward"
)

const (
	// readOptions lets any option through to a command that only reads, but for those that run a program or write a file.
	readOptions = `* -# -UMC? -SGLn= -O! --output> --ext-diff! --open-files-in-pager! --contents< --format? --pretty? --grep= --author=
		--since= --until= --after= --before= --date= --exclude= `
	listOptions = ` -l --list --contains --merged --no-merged --points-at --sort= --format= --color? --no-color `
	gitReaders  = `status diff log show rev-list shortlog blame annotate ls-files ls-tree cat-file check-ignore check-attr merge-base describe
		show-ref rev-parse for-each-ref name-rev diff-tree diff-index diff-files range-diff cherry whatchanged count-objects show-branch version`
)

// gitCommands holds those that read, and those that work on the worker's own index and branch.
func gitCommands() map[string]rule {
	commands := map[string]rule{
		"grep":        accepting("* -eABC= -f< -O! --open-files-in-pager!", searches),
		"branch":      accepting(listOptions+"-arv --all --remotes --verbose --show-current", lists),
		"tag":         accepting(listOptions+"-n?", lists),
		"reflog":      accepting(readOptions, showing("show HEAD")),
		"remote":      accepting("-v --verbose", showing("get-url")),
		"archive":     accepting("-v -o> --format= --prefix= --output>", reads),
		"worktree":    accepting("--porcelain", showing("list")),
		"lfs":         accepting("-ls", showing("ls-files status version")),
		"hash-object": accepting("--stdin", reads),
		"submodule":   accepting("--recursive", showing("status")),
		"config":      accepting("--get --get-all --local --global --show-origin --bool", getsSetting),
	}
	for name := range strings.FieldsSeq(gitReaders) {
		commands[name] = accepting(readOptions, reads)
	}
	maps.Copy(commands, gitChanges())
	return commands
}

// quietConfig matches the settings that change only how git talks, and whom a commit names.
var quietConfig = regexp.MustCompile(`^(color\.\w+=\w+|core\.(pager=cat|editor=true|fsmonitor=false|quotepath=\w+)|user\.(name|email)=.*)$`)

func git(j *judge, name string, args []string) error {
	if len(args) == 0 {
		return unfamiliar(name, args)
	}
	switch {
	case slices.Contains([]string{"--no-pager", "-P", "--no-optional-locks"}, args[0]):
		return git(j, name, args[1:])
	case args[0] == "-c" && len(args) > 1 && quietConfig.MatchString(args[1]):
		return git(j, name, args[2:])
	case args[0] == "-C" && len(args) > 1:
		dir, err := j.enter(args[1])
		if err != nil {
			return err
		}
		defer func(dir string) { j.dir = dir }(j.dir)
		j.dir = dir
		return git(j, name, args[2:])
	}
	subcommand, known := gitCommands()[args[0]]
	if !known {
		return fmt.Errorf("%s does more than read, or work on the worker's own branch", show("git "+args[0]))
	}
	return subcommand(j, "git "+args[0], args[1:])
}

// lists rules out the operand that would create a branch or a tag.
func lists(_ *judge, u usage) error {
	return provided(len(u.operands) == 0 || u.has("-l", "--list", "--contains", "--merged", "--no-merged", "--points-at"), u)
}

// showing allows a command alone, or with one of some words after it.
func showing(words string) func(*judge, usage) error {
	return func(_ *judge, u usage) error {
		return provided(len(u.operands) == 0 || outward.StartsWith(u.operands, words), u)
	}
}

// getsSetting rules out a second operand, which sets one, and the settings that may hold a token.
func getsSetting(_ *judge, u usage) error {
	return provided(len(u.operands) == 1 && strings.Contains(u.operands[0], ".") && !strings.HasPrefix(u.operands[0], "http") &&
		!secret.MatchString(u.operands[0]), u)
}
