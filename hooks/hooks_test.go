package hooks_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"fanout/hooks"
)

func TestHooksPokeWithoutHoldingUpGit(t *testing.T) {
	r := newRepo(t)
	before := r.snapshot()
	r.must(hooks.Offer(r.Site))
	if !hooks.Installed(r.Site) {
		t.Fatal("not installed")
	}
	r.openRun()
	r.git("worktree", "add", "-q", "../side")
	r.git("-C", "../side", "commit", "-q", "--allow-empty", "-m", "side")
	r.expectCalls("post-commit")
	r.git("merge", "-q", "side")
	r.expectCalls("post-merge")
	r.git("commit", "-q", "--allow-empty", "--amend", "-m", "again")
	r.expectCalls("post-commit", "post-rewrite")
	r.expectUninstallRestores(before)
}

func TestNothingStartsWithoutARun(t *testing.T) {
	r := newRepo(t)
	r.install()
	cmd := exec.Command("/bin/sh", "-eux", r.Dir+"/post-commit")
	cmd.Dir, cmd.Env = r.Checkout, []string{"PATH=/nowhere"}
	if trace, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(trace), "git-fanout") {
		t.Errorf("%v\n%s", err, trace)
	}
}

func TestRepositoryAndProgramMayMove(t *testing.T) {
	r := newRepo(t)
	r.install()
	r.must(os.Rename(r.Checkout, r.Checkout+" moved"))
	r.moveTo(r.Checkout + " moved")
	bin := t.TempDir()
	r.must(os.Rename(r.Program, bin+"/git-fanout"))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	r.openRun()
	r.commit()
	r.expectCalls("post-commit")

	r.Program = bin + "/git-fanout"
	if changed := r.install(); len(changed) != 3 {
		t.Errorf("renewed %v, want all three", changed)
	}
}

func TestOfferChangesNothing(t *testing.T) {
	for name, arrange := range map[string]func(r *repo){
		"custom path": func(r *repo) { r.Custom = true },
		"hooks exist": func(r *repo) {
			r.write(r.Dir+"/post-commit", "#!/bin/sh\n", 0o755)
			r.write(r.Dir+"/post-merge", "off", 0o644)
			r.must(os.Symlink("gone", r.Dir+"/post-rewrite"))
		},
		"folder links into the checkout": func(r *repo) {
			r.must(os.RemoveAll(r.Dir))
			r.must(os.Mkdir(r.Checkout+"/scripts", 0o755))
			r.must(os.Symlink("../scripts", r.Dir))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			arrange(r)
			before := r.snapshot()
			r.must(hooks.Offer(r.Site))
			if r.snapshot() != before || r.git("status", "--porcelain") != "" {
				t.Errorf("changed to:\n%s", r.snapshot())
			}
		})
	}
}

func TestExistingHooksBehaveAsBefore(t *testing.T) {
	const body = "echo \"${0##*/} $* $(cat) $(cat \"${0%/*}/neighbour\")\"\nexit 7\n"
	script := func(content string) func(*repo, string) {
		return func(r *repo, hook string) { r.write(hook, content, 0o750) }
	}
	for name, arrange := range map[string]func(r *repo, hook string){
		"shell":      script("#!/bin/sh -eu\n" + body),
		"exec":       script("#!/usr/bin/env bash\nexec cat"),
		"waits":      script("#!/bin/sh\nwait\n"),
		"bare":       script("#!/bin/sh\n"),
		"no shebang": script(body),
		"polyglot":   script("#!/bin/sh\nexec sed -n 3p \"$0\" \nthird line\n"),
		"other":      script("#!/bin/cat\nnot a shell script\n"),
		"inert":      func(r *repo, hook string) { r.write(hook, "#!/bin/sh\n"+body, 0o644) },
		"dangling":   func(r *repo, hook string) { r.must(os.Symlink("gone", hook)) },
		"link": func(r *repo, hook string) {
			r.write(r.Checkout+"/dispatch", "#!/bin/sh\n"+body, 0o755)
			r.must(os.Symlink("../../dispatch", hook))
		},
		"link to another hook": func(r *repo, hook string) {
			r.write(r.Dir+"/post-merge", body, 0o755)
			r.must(os.Symlink("post-merge", hook))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRepo(t)
			hook := r.Dir + "/post-rewrite"
			r.write(r.Dir+"/neighbour", "next door", 0o644)
			arrange(r, hook)
			before := r.snapshot()
			wantOutput, wantCode := r.fire(hook)

			if changed := r.install(); len(changed) != 3 || !hooks.Installed(r.Site) {
				t.Fatalf("changed %v", changed)
			}
			if changed := r.install(); changed != nil {
				t.Errorf("a second install changed %v", changed)
			}
			r.openRun()
			if output, code := r.fire(hook); output != wantOutput || code != wantCode {
				t.Errorf("got %q and status %d, want %q and %d", output, code, wantOutput, wantCode)
			}
			r.expectCalls("post-rewrite")
			r.expectUninstallRestores(before)
		})
	}
}

// fire runs a hook as git does, which skips one that it cannot execute.
func (r *repo) fire(hook string) (output string, status int) {
	cmd := exec.Command("/bin/sh", "-c", `[ -x "$0" ] || exit 0; "$0" amend`, hook)
	cmd.Dir, cmd.Stdin = r.Checkout, strings.NewReader("old new")
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		r.must(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func (r *repo) useHooksPath(dir string) {
	r.git("config", "core.hooksPath", dir)
	r.Dir, r.Custom = filepath.Join(r.Checkout, dir), true
}

func TestGeneratedHooksInTheCheckout(t *testing.T) {
	r := newRepo(t)
	r.useHooksPath(".husky/_")
	r.write(r.Dir+"/.gitignore", "*", 0o644)
	r.write(r.Dir+"/h", "echo \"theirs ${0##*/}\"\nexit 0\n", 0o644)
	r.write(r.Dir+"/post-commit", "#!/usr/bin/env sh\n. \"$(dirname \"$0\")/h\"", 0o755)
	r.write(r.Dir+"/post-merge", "#!/bin/cat\n", 0o755)
	before := r.snapshot()
	r.install()
	r.openRun()
	if out := r.commit() + r.git("status", "--porcelain"); out != "theirs post-commit\n" {
		t.Errorf("got %q", out)
	}
	r.expectCalls("post-commit")
	r.expectUninstallRestores(before)
}

func TestTrackedHooksAreLeftAlone(t *testing.T) {
	r := newRepo(t)
	r.write(r.Checkout+"/.githooks/post-commit", "#!/bin/sh\n", 0o755)
	r.git("add", ".")
	r.commit()
	r.useHooksPath(".githooks")
	before := r.snapshot()
	changed, err := hooks.Install(r.Site)
	if len(changed) != 2 || err == nil || !strings.Contains(err.Error(), "git fanout hook post-commit") {
		t.Errorf("got %v, %v", changed, err)
	}
	if r.git("diff") != "" || strings.Contains(r.snapshot(), "s bin/") {
		t.Errorf("a tracked file changed, or one holds the program's path:\n%s", r.snapshot())
	}
	r.expectUninstallRestores(before)
}

func TestAMissingFolderIsMissingAgain(t *testing.T) {
	r := newRepo(t)
	r.must(os.RemoveAll(r.Dir))
	r.install()
	r.expectUninstallRestores("")
}

func TestUninstallKeepsWhatTheUserAdded(t *testing.T) {
	r := newRepo(t)
	r.install()
	hook := r.Dir + "/post-commit"
	content, err := os.ReadFile(hook)
	r.must(err)
	r.write(hook, string(content)+"echo mine\n", 0o755)
	_, err = hooks.Uninstall(r.Site)
	r.must(err)
	if out := r.commit(); out != "mine\n" {
		t.Errorf("got %q", out)
	}
}
