package hooks_test

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"fanout/hooks"
	"fanout/internal/text"
)

// repo is a real repository whose Program reports each call on a pipe, and then hangs until the test ends.
type repo struct {
	*testing.T
	hooks.Site
	pipe  *os.File
	calls *bufio.Reader
}

func newRepo(t *testing.T) *repo {
	top, err := filepath.EvalSymlinks(t.TempDir())
	r := &repo{T: t}
	r.must(err)
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"} {
		t.Setenv(name, "")
		r.must(os.Unsetenv(name))
	}
	t.Setenv("HOME", top)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	r.write(top+"/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n", 0o644)
	r.Program = top + "/it's bin/git-fanout"
	r.moveTo(top + "/my repo")
	r.must(os.Mkdir(r.Checkout, 0o755))
	r.git("init", "-q")
	r.commit()

	r.pipe = r.fifo(top + "/calls")
	r.calls = bufio.NewReader(r.pipe)
	r.fifo(top + "/hold")
	r.write(r.Program, fmt.Sprintf("#!/bin/sh\nexec <%s\necho \"$*\" >%s\nread -r _\n", text.Quote(top+"/hold"), text.Quote(top+"/calls")), 0o755)
	return r
}

func (r *repo) moveTo(checkout string) {
	r.Checkout, r.Dir, r.Marker = checkout, checkout+"/.git/hooks", checkout+"/.git/fanout/active"
}

func (r *repo) fifo(path string) *os.File {
	r.must(syscall.Mkfifo(path, 0o600))
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	r.must(err)
	r.Cleanup(func() { r.must(file.Close()) })
	return file
}

func (r *repo) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *repo) write(file, content string, mode fs.FileMode) {
	r.Helper()
	r.must(os.MkdirAll(filepath.Dir(file), 0o755))
	r.must(os.WriteFile(file, []byte(content), mode))
}

func (r *repo) git(args ...string) string {
	r.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir = r.Checkout
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("git %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (r *repo) commit() string { return r.git("commit", "-q", "--allow-empty", "-m", "change") }

func (r *repo) openRun() { r.write(r.Marker, "", 0o644) }

func (r *repo) install() []string {
	r.Helper()
	changed, err := hooks.Install(r.Site)
	r.must(err)
	return changed
}

// expectCalls waits for the named hooks to call the program, in any order.
func (r *repo) expectCalls(names ...string) {
	r.Helper()
	// Not every system can put a deadline on a named pipe.
	timer := time.AfterFunc(20*time.Second, func() { _, _ = r.pipe.WriteString(strings.Repeat("nothing\n", len(names))) })
	defer timer.Stop()
	var got string
	for range names {
		line, err := r.calls.ReadString('\n')
		r.must(err)
		got += line
	}
	for _, name := range names {
		if !strings.Contains(got, "hook "+name+"\n") {
			r.Fatalf("got calls %q, want %v", got, names)
		}
	}
}

// snapshot describes the hooks folder and anything that we put beside it.
func (r *repo) snapshot() string {
	var out strings.Builder
	dirs, err := filepath.Glob(r.Dir + "*")
	r.must(err)
	for _, dir := range dirs {
		r.must(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			r.must(err)
			target, _ := os.Readlink(path)
			content, _ := os.ReadFile(path)
			if !strings.HasSuffix(path, ".sample") {
				fmt.Fprintf(&out, "%s %v %q %q\n", path, info.Mode(), target, content)
			}
			return nil
		}))
	}
	return out.String()
}

func (r *repo) expectUninstallRestores(before string) {
	r.Helper()
	_, err := hooks.Uninstall(r.Site)
	r.must(err)
	if after := r.snapshot(); after != before || hooks.Installed(r.Site) {
		r.Errorf("after uninstall:\n%s\nwant:\n%s", after, before)
	}
}
