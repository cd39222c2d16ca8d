package policy_test

import "testing"

// history has the branches main, which holds the task's base, and old, which does not.
type history struct{ own int }

func (h history) OwnCommits() int { return h.own }

func (history) HoldsBase(revision string) (holds, known bool) {
	return revision == "main", revision == "main" || revision == "old" || revision == "release.x"
}

func TestOnlyItsOwnCommitsAreRewritten(t *testing.T) {
	p := existing(t)
	p.Allow = []string{"git"}
	for _, test := range []struct {
		own     int
		command string
		deny    bool
	}{
		{0, `git commit --amend --no-edit`, true},
		{0, `cd src && git add -A && sh -c 'git -C .. commit -a --amend -m x'`, true},
		{0, `rtk git commit --amend`, true},
		{0, `git commit -m x || git commit --amend`, true},
		{0, `git commit -m x; git commit --amend`, true},
		{0, `git commit -m x && git add . && git commit --amend`, false},
		{0, `git commit -m --amend`, false},
		{0, `cd vendor/lib && git commit --amend`, false},
		{0, `git reset --soft HEAD^`, true},
		{0, `git reset HEAD~1 -- README.md`, false},
		{0, `git reset HEAD`, false},
		{1, `git commit --amend`, false},
		{1, `git reset --soft HEAD~1 && git commit -m x`, false},
		{1, `git reset --soft HEAD~1; git commit --amend`, true},
		{1, `git reset main && git commit --amend`, true},
		{2, `git rebase -i HEAD~2`, false},
		{2, `git rebase -i HEAD~2^`, true},
		{2, `git rebase --root`, true},
		{2, `git rebase main`, false},
		{2, `git rebase --onto old main`, true},
		{2, `git reset --hard old`, true},
	} {
		p.History = history{own: test.own}
		for _, p.Confined = range []bool{false, true} {
			if got := p.Judge(run(test.command)); got.Deny != test.deny || got.Allow == test.deny {
				t.Errorf("%+v, confined %v: got %+v", test, p.Confined, got)
			}
		}
	}
}

func TestABranchMayLookLikeAFile(t *testing.T) {
	p := existing(t)
	p.History = history{}
	expect(t, p, true, `git checkout release.md`)
	expect(t, p, false, `git checkout release.x`)
}
