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
)

// gitChanges holds the commands that change the worktree, its index or its branch.
func gitChanges() map[string]rule {
	const carriesOn = "-q -X= --quiet --continue --skip --no-edit "
	return map[string]rule{
		"add": accepting("-AuvnN --all --update --verbose --dry-run --intent-to-add --renormalize", stages),
		"commit": accepting(`-aqsv -mC= -F< --all --quiet --signoff --message= --file< --trailer= --allow-empty --amend --no-edit
			--only --dry-run --fixup= --author=`, commits),
		"restore":     accepting("-SWq -s= --staged --worktree --source= --ours --theirs", restores),
		"checkout":    checkout,
		"rm":          accepting("-fqr --cached --force --quiet --ignore-unmatch", changesFiles),
		"mv":          accepting("-fv", func(j *judge, u usage) error { return cmp.Or(j.ownRepository(u.name), moves(j, u)) }),
		"reset":       accepting("-q --quiet --soft --mixed", commits),
		"clean":       accepting("-ndxXf --dry-run", cleans),
		"apply":       accepting("-vR3 -p= --check --stat --reverse --3way --cached --index --reject --recount --ignore-whitespace --whitespace=", applies),
		"stash":       stash,
		"merge":       accepting(carriesOn+"-m= --no-ff --ff-only --no-commit", catchesUp),
		"rebase":      accepting(carriesOn+"--abort", catchesUp),
		"revert":      accepting(carriesOn+"-n --no-commit --abort", commits),
		"cherry-pick": accepting(carriesOn+"--abort", func(j *judge, u usage) error { return cmp.Or(none(j, u), commits(j, u)) }),
	}
}

// nested reports whether a folder belongs to another repository, inside the worktree.
func (j *judge) nested(dir string) bool {
	for ; len(dir) > len(j.root); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return true
		}
	}
	return false
}

// ownRepository refuses a change to an index or a branch that is not the worker's.
func (j *judge) ownRepository(command string) error {
	switch {
	case j.ReadOnly:
		return fmt.Errorf("the task is read-only, and %s changes the repository", show(command))
	case j.Shared:
		return usersWork{fmt.Errorf("the task shares your checkout, where %s may discard or commit your own work", show(command))}
	case !within(j.dir, j.root), j.nested(j.dir):
		return fmt.Errorf("%s would change another repository than the worktree's", show(command))
	}
	j.allow(editing, "%s works on the worker's own branch", show(command))
	return nil
}

func stages(j *judge, u usage) error { return cmp.Or(j.ownRepository(u.name), reads(j, u)) }

func commits(j *judge, u usage) error {
	if err := stages(j, u); err != nil {
		return err
	}
	link, _ := os.ReadFile(filepath.Join(j.root, ".git"))
	gitDir := from(j.root, strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")))
	// An imaginary worktree has no HEAD, under reftable the file is a placeholder, and a rebase detaches it.
	head, err := os.ReadFile(filepath.Join(gitDir, "HEAD"))
	if err != nil || j.Branch == "" || isDir(gitDir+"/rebase-merge") {
		return nil //nolint:nilerr // there is no other branch to be on
	}
	if branch := strings.TrimPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/"); branch != j.Branch && branch != ".invalid" {
		return fmt.Errorf("%s would work on %s, not on the worker's own branch", show(u.name), show(branch))
	}
	return nil
}

// catchesUp allows a merge of the target or a rebase onto it, and finishing one. Another branch would land with the task.
func catchesUp(j *judge, u usage) error {
	if len(u.operands) == 0 && !u.has("--continue", "--skip", "--abort") || len(u.operands) > 0 && !slices.Equal(u.operands, []string{j.Target}) {
		return cmp.Or(j.ownRepository(u.name), fmt.Errorf("%s may bring in commits that are not on the target", show(u.name)))
	}
	return commits(j, u)
}

func restores(j *judge, u usage) error {
	if u.has("-S", "--staged") && !u.has("-W", "--worktree") {
		return stages(j, u)
	}
	return changesFiles(j, u)
}

var fileName = regexp.MustCompile(`\w\.[a-zA-Z]\w*$`)

// checkout accepts only the forms that cannot switch branches.
func checkout(j *judge, name string, args []string) error {
	return accepting("-q --quiet --ours --theirs", func(j *judge, u usage) error {
		end := slices.Index(args, "--")
		switch {
		case end >= 0 && end < len(args)-1:
			u.operands = args[end+1:]
		case len(u.operands) > 1, len(u.operands) == 1 && (u.has("--ours", "--theirs") || j.isFile(u.operands[0])):
		default:
			return cmp.Or(j.ownRepository(name), fmt.Errorf("%s may leave the worker's own branch", show(name)))
		}
		return changesFiles(j, u)
	})(j, name, args)
}

// isFile reports whether git would take a word for a file, and not for a revision.
func (j *judge) isFile(word string) bool {
	_, isRevision := j.history().HoldsBase(word)
	return !isRevision && (exists(j.absolute(word)) || fileName.MatchString(word))
}

// changesFiles takes files and folders by name only: git reads wildcards and ":" as any number of files.
func changesFiles(j *judge, u usage) error {
	if err := j.ownRepository(u.name); err != nil {
		return err
	}
	for _, name := range u.operands {
		if strings.ContainsAny(name, wildcards+`:\`) {
			return fmt.Errorf("%s may discard changes to many files", show(u.name+" "+name))
		}
	}
	// Taking one side of every conflict touches only the files in conflict.
	if u.has("--ours", "--theirs") && slices.Equal(u.operands, []string{"."}) {
		return nil
	}
	return writes(j, u)
}

func cleans(j *judge, u usage) error {
	switch {
	case u.has("-n", "--dry-run"):
		return reads(j, u)
	case len(u.operands) == 0:
		u.operands = []string{"."}
	}
	return changesFiles(j, u)
}

func applies(j *judge, u usage) error {
	if u.has("--check", "--stat") {
		return reads(j, u)
	}
	return stages(j, u)
}

// stash allows only a look, since the user and all unconfined workers have one list of stashes between them.
func stash(j *judge, name string, args []string) error {
	if len(args) > 0 && (args[0] == "list" || args[0] == "show") {
		return accepting(readOptions, reads)(j, name, args[1:])
	}
	return cmp.Or(j.ownRepository(name), errors.New("`git stash` changes a list that you and all worktrees share"))
}
