package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	diffOptions = ` -pusbwzR -UMC? -SG= --patch --no-patch --stat? --shortstat --numstat --summary --name-only --name-status --raw
		--unified? --color? --no-color --word-diff? --color-words? --diff-filter= --find-renames? --no-renames --relative? --check
		--ignore-all-space --ignore-space-change --ignore-blank-lines --no-ext-diff --no-textconv --exit-code --quiet --minimal --patience --histogram `
	revisionOptions = ` -# -i -n= --max-count= --skip= --all --branches? --tags? --remotes? --since= --until= --after= --before= --author= --grep=
		--merges --no-merges --first-parent --reverse --topo-order --date-order --left-right --oneline --graph --decorate? --no-decorate
		--format? --pretty? --abbrev-commit --abbrev? --date= --follow --parents --notes? --no-notes `
	listOptions = ` -l --list --contains --merged --no-merged --points-at --sort= --format= --color? --no-color `
)

// gitCommands holds those that read, and those that work on the worker's own index and branch.
func gitCommands() map[string]rule {
	return map[string]rule{
		"status":       accepting("-sbvz -u? --short --branch --long --porcelain? --untracked-files? --ignored?", reads),
		"diff":         accepting(diffOptions+"--cached --staged --merge-base --no-index", reads),
		"log":          accepting(diffOptions+revisionOptions+"-L=", reads),
		"show":         accepting(diffOptions+revisionOptions, reads),
		"rev-list":     accepting(revisionOptions+"--count", reads),
		"shortlog":     accepting("-sne --all --no-merges --since=", reads),
		"blame":        accepting("-wesMC -L= --porcelain --line-porcelain --date=", reads),
		"ls-files":     accepting("-cdmosuiz --cached --deleted --modified --others --stage --unmerged --ignored --exclude-standard --error-unmatch", reads),
		"ls-tree":      accepting("-rdtlz --name-only --long --full-tree", reads),
		"cat-file":     accepting("-ptse", reads),
		"check-ignore": accepting("-vq", reads),
		"merge-base":   accepting("-a --all --is-ancestor --fork-point", reads),
		"describe":     accepting("--tags --always --all --long --dirty? --abbrev?", reads),
		"show-ref":     accepting("--heads --tags --verify", reads),
		"rev-parse": accepting(`-q --quiet --verify --short? --abbrev-ref? --symbolic-full-name --show-toplevel --show-prefix
			--git-dir --git-common-dir --is-inside-work-tree`, reads),
		"grep": accepting(`-EFPiIvwclLnhHoq -eABC= --cached --untracked --line-number --ignore-case --count --name-only
			--files-with-matches --fixed-strings --extended-regexp --color? --no-color`, searches),
		"branch":   accepting(listOptions+"-arv --all --remotes --verbose --show-current", lists),
		"tag":      accepting(listOptions+"-n?", lists),
		"reflog":   accepting("-# -n= --oneline --date=", none),
		"version":  accepting("", none),
		"worktree": accepting("--porcelain", func(_ *judge, u usage) error { return provided(slices.Equal(u.operands, []string{"list"}), u) }),

		"add": accepting("-AuvnN --all --update --verbose --dry-run --intent-to-add", stages),
		"commit": accepting(`-aqsv -m= -F< --all --quiet --signoff --message= --file< --trailer= --allow-empty --amend --no-edit
			--only --dry-run`, commits),
		"restore":  accepting("-SWq --staged --worktree", restores),
		"checkout": checkout,
		"rm":       accepting("-fq --cached --force --quiet", changesFiles),
		"mv":       accepting("-fv", moves),
	}
}

func git(j *judge, name string, args []string) error {
	if len(args) == 0 {
		return unfamiliar(name, args)
	}
	switch args[0] {
	case "--version":
		return git(j, name, append([]string{"version"}, args[1:]...))
	case "--no-pager", "-P", "--no-optional-locks":
		return git(j, name, args[1:])
	case "-C":
		if len(args) < 2 {
			return unfamiliar(name, args)
		}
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
		return fmt.Errorf("%s does more than read, or commit on the worker's own branch", show("git "+args[0]))
	}
	return subcommand(j, "git "+args[0], args[1:])
}

// lists rules out the operand that would create a branch or a tag.
func lists(_ *judge, u usage) error {
	return provided(len(u.operands) == 0 || u.has("-l", "--list", "--contains", "--merged", "--no-merged", "--points-at"), u)
}

func stages(j *judge, u usage) error {
	if j.ReadOnly {
		return fmt.Errorf("the task is read-only, and %s changes the repository", show(u.name))
	}
	for dir := j.dir; len(dir) > len(j.root); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return fmt.Errorf("%s would change another repository, nested in the worktree", show(u.name))
		}
	}
	j.allow(editing, "%s works on the worker's own branch", show(u.name))
	return reads(j, u)
}

func commits(j *judge, u usage) error {
	gitDir := filepath.Join(j.root, ".git")
	if u.has("--amend") && isDir(gitDir) {
		return errors.New("`git commit --amend` in a shared checkout may rewrite someone else's commit")
	}
	if link, err := os.ReadFile(gitDir); err == nil {
		if gitDir = strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")); !filepath.IsAbs(gitDir) {
			gitDir = filepath.Join(j.root, gitDir)
		}
	}
	// An imaginary worktree has no HEAD, and under reftable the file is a placeholder.
	if head, err := os.ReadFile(filepath.Join(gitDir, "HEAD")); err == nil && j.Branch != "" {
		if branch := strings.TrimPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/"); branch != j.Branch && branch != ".invalid" {
			return fmt.Errorf("`git commit` would commit on %s, not on the worker's own branch", show(branch))
		}
	}
	return stages(j, u)
}

func restores(j *judge, u usage) error {
	if u.has("-S", "--staged") && !u.has("-W", "--worktree") {
		return stages(j, u)
	}
	return changesFiles(j, u)
}

// checkout accepts only the form that cannot switch branches.
func checkout(j *judge, name string, args []string) error {
	if len(args) < 2 || args[0] != "--" {
		return fmt.Errorf("%s may leave the worker's own branch", show(name))
	}
	return accepting("", changesFiles)(j, name, args)
}

// changesFiles takes files by name only: git reads wildcards, ":" and folders as many files.
func changesFiles(j *judge, u usage) error {
	for _, name := range u.operands {
		if strings.ContainsAny(name, wildcards+`:\`) || isDir(j.absolute(name)) {
			return fmt.Errorf("%s may discard changes to many files", show(u.name+" "+name))
		}
	}
	if err := writes(j, u); err != nil {
		return err
	}
	return stages(j, u)
}
