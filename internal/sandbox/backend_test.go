package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestWhereNothingWorks(t *testing.T) {
	for choice, why := range map[string]string{"none": "FANOUT_SANDBOX is none", "landlock-2": "Landlock", "landlock-999": "Landlock"} {
		t.Setenv(BackendVar, choice)
		b := Detect(true)
		if _, err := b.Box(Policy{}, nil); err == nil || b.Works() || b.String() != "none" || !strings.Contains(b.Why(), why) {
			t.Errorf("%s: got %s, because %q, and the error %v", choice, b, b.Why(), err)
		}
	}
}

func TestBubblewrapIsProbedAndNeverRelative(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "bwrap"), []byte("#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Dir(dir))
	t.Setenv("PATH", dir)
	if b := probe("bubblewrap"); b.Why() != "bubblewrap cannot start (bwrap: no namespaces)" {
		t.Errorf("got %s, because %q", b, b.Why())
	}
	if b, next := probe(""), probe("landlock"); next.Works() && b != next {
		t.Errorf("got %s in place of %s", b, next)
	}
	t.Setenv("PATH", filepath.Base(dir))
	if b := probe("bubblewrap"); strings.Contains(b.Why(), "no namespaces") {
		t.Error("a program from a relative PATH entry was run")
	}
}

func TestEnviron(t *testing.T) {
	s := newScene(t)
	s.write("home/.pip/pip.conf")
	s.must(os.WriteFile(s.path("home/.npmrc"), []byte("registry = https://mirror.example/npm\n_authToken=dummy\n"), 0o600))
	s.must(os.WriteFile(s.path("home/.pip/pip.conf"), []byte("[global]\nindex-url = https://me:dummy@mirror.example\n"), 0o600))
	home := "HOME=" + s.path("home")
	env := []string{home, "TMPDIR=/var/tmp", "GH_TOKEN=x", "NPM_TOKEN=x", "AWS_SECRET_ACCESS_KEY=x", "AWS_REGION=x", "MY_TOKEN=x"}
	s.policy.Expose = []string{"GH_TOKEN"}
	want := []string{home, "GH_TOKEN=x", "AWS_REGION=x", "MY_TOKEN=x", "NPM_CONFIG_USERCONFIG=/dev/null",
		"NPM_CONFIG_REGISTRY=https://mirror.example/npm", "TMPDIR=" + s.policy.Temp}
	if got := s.policy.Environ(env); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	s.policy.Registries = true
	want = slices.Insert(slices.Delete(want, 4, 6), 2, "NPM_TOKEN=x")
	if got := s.policy.Environ(env); !slices.Equal(got, want) {
		t.Errorf("for an install got %q, want %q", got, want)
	}
}

func TestSeatbeltProfile(t *testing.T) {
	got := seatbeltProfile(rules{{"/run", hidden}, {"/run/task", readable}, {`/run/task/a "b\`, writable}})
	want := seatbeltBase + `(deny file-read-data (subpath "/run"))
(deny network-outbound (remote unix-socket (subpath "/run")))
(deny file-write* (subpath "/run"))
(allow file-read-data (subpath "/run/task"))
(allow network-outbound (remote unix-socket (subpath "/run/task")))
(deny file-write* (subpath "/run/task"))
(allow file-read-data (subpath "/run/task/a \"b\\"))
(allow network-outbound (remote unix-socket (subpath "/run/task/a \"b\\")))
(allow file-write* (subpath "/run/task/a \"b\\"))
`
	if got != want || !strings.Contains(got, "(deny file-write*)\n") {
		t.Errorf("got:\n%s", got)
	}
}
