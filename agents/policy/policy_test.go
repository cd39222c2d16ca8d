package policy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/policy"
	"fanout/internal/settings"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, file, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte(content), 0o644))
}

func imaginary(t testing.TB) policy.Policy {
	t.Setenv("HOME", t.TempDir())
	return policy.Policy{
		Mode:     settings.Smart,
		Worktree: filepath.Join(t.TempDir(), "work"),
		Branch:   "fanout/a",
		Target:   "main",
		Trusted:  []string{"go test ./...", "make lint && make test", "cd tools && ./lint"},
		Allow:    []string{"npm run build", "cargo check*", "DEBUG=1 pytest *"},
	}
}

// existing lays out a linked worktree, with links that stay inside it and links that do not.
func existing(t testing.TB) policy.Policy {
	p := imaginary(t)
	for _, name := range []string{"README.md", "src/main.go", "docs/guide.md", "links/plain", "vendor/lib/.git", "../secret"} {
		write(t, filepath.Join(p.Worktree, name), "")
	}
	write(t, filepath.Join(p.Worktree, ".git"), "gitdir: ../admin\n")
	write(t, filepath.Join(p.Worktree, "../admin/HEAD"), "ref: refs/heads/fanout/a\n")
	for name, target := range map[string]string{
		"links/out": "../..", "links/file": "../../secret", "links/dangling": "../../new", "links/in": "../src",
		"links/loop": "loop", "links/git": "../.git", "links/guide.md": "../../secret", ".claude": "docs",
	} {
		must(t, os.Symlink(target, filepath.Join(p.Worktree, name)))
	}
	return p
}

func run(command string) driver.Call { return driver.Call{Kind: driver.Execute, Command: command} }

func expect(t *testing.T, p policy.Policy, allow bool, commands ...string) {
	t.Helper()
	for _, command := range commands {
		if got := p.Judge(run(command)); got.Allow != allow || got.Reason == "" {
			t.Errorf("%q: got %+v, want Allow=%v and a reason", command, got, allow)
		}
	}
}

func TestSmart(t *testing.T) {
	for name, p := range map[string]policy.Policy{"existing": existing(t), "imaginary": imaginary(t)} {
		t.Run(name, func(t *testing.T) {
			expect(t, p, true, slices.Concat(everyday, projectWork, reports)...)
			expect(t, p, true, "cd "+p.Worktree+" && cat "+p.Worktree+"/README.md", "git -C "+p.Worktree+" status")
			expect(t, p, false, slices.Concat(risky, leaving, outward)...)
			expect(t, p, false, "cat "+p.Worktree+"-other/x")
		})
	}
}

func TestLinksAreFollowed(t *testing.T) {
	p := existing(t)
	expect(t, p, true, `cat links/in/main.go`, `echo x > links/in/new.go`, `grep -r x links`, `cat .claude/guide.md`)
	expect(t, p, false, `cat links/file`, `cat links/out/secret`, `echo x > links/dangling`, `cat links/*`, `cat links/loop`,
		`cat links/git`, `cat links/out/../x`, `cat links/in/../../x`, `cd links/in && ls`, `grep -R x links`, `diff -r links docs`,
		`mv links moved && echo x > moved/file`, `cp docs/guide.md links`, `echo x > .claude/settings.json`, `cd vendor/lib && git commit -m x`)

	way := filepath.Join(t.TempDir(), "way-in")
	must(t, os.Symlink(p.Worktree, way))
	p.Worktree = way
	expect(t, p, true, "cd "+way+"/src && touch "+way+"/x")
}

func TestAGlobMayMatchAnOption(t *testing.T) {
	p := existing(t)
	write(t, filepath.Join(p.Worktree, "docs/--pre=sh"), "")
	expect(t, p, false, `cd docs && rg x *`)
}

func TestCommitsOnlyOnItsOwnBranch(t *testing.T) {
	p := existing(t)
	write(t, filepath.Join(p.Worktree, "../admin/HEAD"), "ref: refs/heads/main\n")
	expect(t, p, false, `git commit -m x`)
}

func TestModes(t *testing.T) {
	p := existing(t)
	for _, p.Mode = range []settings.Approval{settings.AskAll, ""} {
		expect(t, p, true, reports...)
		expect(t, p, false, slices.Concat(everyday, projectWork, risky)...)
		expect(t, p, false, `git fanout done "at $(pwd)"`, `git fanout done > note.txt`)
	}
	p.Mode = settings.ApproveAll
	expect(t, p, true, risky...)
}

func TestAWorkerCannotApprove(t *testing.T) {
	p := existing(t)
	p.Allow = []string{"git", "git-fanout", "git fanout approve", "env", "sh", "xargs"}
	p.Trusted = []string{"git fanout approve 1"}
	expect(t, p, true, `git push`)
	for _, p.Confined = range []bool{true, false} {
		expect(t, p, false, `git fanout approve 1`, `ls | xargs -n1 git -C . fanout deny`, `sh -ec 'git-fanout --json approve 1'`)
	}
	expect(t, p, false, `git fanout approve 1`, `git fanout "app"rove 1`, `git -C . fanout deny 1`, `git-fanout --json approve 1`,
		`env A=1 git fanout approve 1`, `sh -ec 'git fanout approve 1'`, `xargs git fanout approve`, `git fanout "$(echo approve)" 1`)
}

func TestReadOnly(t *testing.T) {
	p := existing(t)
	p.ReadOnly = true
	expect(t, p, true, `cat README.md 2>/dev/null`, `git log`, `go test ./...`, `go vet ./src`, `ls > /tmp/names`, `git fanout done`)
	expect(t, p, false, `gofmt -w .`, `npm install`, `./fix.sh`, `python3 -c 'print(1)'`, `git stash`)
	expect(t, p, false, `touch x`, `echo x > y`, `sed -i s/a/b/ README.md`, `sort -o x y`, `git add .`, `git commit -m x`, `git mv a b`)
}

func TestTools(t *testing.T) {
	p := existing(t)
	attachment := filepath.Join(p.Worktree, "../secret")
	p.Readable = []string{attachment}
	for _, test := range []struct {
		call  driver.Call
		allow bool
	}{
		{driver.Call{Kind: driver.Read, Paths: []string{"README.md", p.Worktree, attachment}}, true},
		{driver.Call{Kind: driver.Edit, Paths: []string{filepath.Join(p.Worktree, "new/file.go")}}, true},
		{driver.Call{Kind: driver.Execute, Command: "cat ../README.md", Dir: "src"}, true},
		{driver.Call{Kind: driver.Execute, Command: "git fanout done", Dir: "/"}, true},
		{driver.Call{Kind: driver.Execute, Command: "go test ./...", Dir: "/"}, false},
		{driver.Call{Kind: driver.Execute, Command: "ls", Dir: "links/out"}, false},
		{driver.Call{Kind: driver.Edit, Paths: []string{attachment}}, false},
		{driver.Call{Kind: driver.Edit, Paths: []string{"README.md", ".mcp.json"}}, false},
		{driver.Call{Kind: driver.Read, Paths: []string{"~/.ssh/id_rsa"}}, false},
		{driver.Call{Kind: driver.Edit}, false},
		{driver.Call{Kind: driver.Other, Tool: "WebFetch"}, false},
	} {
		if got := p.Judge(test.call); got.Allow != test.allow || got.Reason == "" {
			t.Errorf("%+v: got %+v", test.call, got)
		}
	}
}

func TestReasonNamesThePartThatDecided(t *testing.T) {
	p := existing(t)
	for command, want := range map[string]string{
		`ls && cat ../secret`:       "`../secret` is outside the worktree",
		`git commit -nm x`:          "the option `-n` of git commit is not known to be harmless",
		`ls | head; go test ./...`:  "`go test ./...` is one of the task's checks, or the gate",
		`cat README.md > copy.md`:   "it changes `copy.md`, which is inside the worktree",
		"cat '/x\x1b[2J\nnext one'": "`/x\\x1b[2J next one` is outside the worktree",
	} {
		if got := p.Judge(run(command)).Reason; got != want {
			t.Errorf("%q: got %q, want %q", command, got, want)
		}
	}
}

// FuzzJudge holds that any text gets a verdict with a one-line reason, that a
// stricter policy never allows more, and that nothing excuses a risky first line.
func FuzzJudge(f *testing.F) {
	for _, command := range slices.Concat(everyday, projectWork, reports, risky, leaving, outward, inward) {
		f.Add(command)
	}
	p := existing(f)
	manual, readOnly, confined := p, p, p
	confined.Confined = true
	manual.Mode, readOnly.ReadOnly = settings.AskAll, true
	f.Fuzz(func(t *testing.T, command string) {
		verdict := p.Judge(run(command))
		if verdict.Reason == "" || strings.ContainsAny(verdict.Reason, "\n\x1b") {
			t.Errorf("bad reason %q", verdict.Reason)
		}
		if !verdict.Allow && (manual.Judge(run(command)).Allow || readOnly.Judge(run(command)).Allow) {
			t.Error("a stricter policy allows it")
		}
		if confined.Judge(run("git push\n" + command)).Allow {
			t.Error("it hides the push before it")
		}
		if p.Judge(run("cat ../secret\n" + command)).Allow {
			t.Error("it hides the command before it")
		}
	})
}
