package settings_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"fanout/internal/settings"
)

func TestProjectOnlyTightensTheSandbox(t *testing.T) {
	for _, c := range []struct{ user, project, want string }{
		{"auto", "on", "on"}, {"off", "on", "on"}, {"off", "auto", "auto"}, {"on", "auto", "on"},
	} {
		got, err := load(t, fmt.Sprintf("sandbox = %q", c.user), fmt.Sprintf("sandbox = %q\nwritable = []", c.project))
		if err != nil || string(got.Sandbox) != c.want {
			t.Errorf("%+v: got %q, %v", c, got.Sandbox, err)
		}
	}
	for project, want := range map[string]string{
		"Sandbox = 'OFF'":                    `a project cannot loosen the sandbox with sandbox = "off"`,
		"writable = '/srv'":                  "with writable; remove it and pass the flag",
		"expose = ['GH_TOKEN']":              "or set it under [repositories.",
		"[repositories.'/']\nwritable = '/'": "only in your own config.toml",
	} {
		if _, err := load(t, "", project); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", project, err, want)
		}
	}
}

func TestAnchor(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	s := settings.Settings{
		Writable: []string{"out", "../../me/b/", "~/a/../b", "~", "/home/meg", "/", "~/../you", "/srv/my files"},
		Expose:   []string{"keys", "./keys", ".env", "/home/me/.ssh"},
	}
	for range 2 {
		s.Anchor("/home/src/shop")
		if want := []string{"/home/src/shop/out", "~/b", "~/", "/home/meg", "/", "/home/you", "/srv/my files"}; !slices.Equal(s.Writable, want) {
			t.Errorf("writable is %q, want %q", s.Writable, want)
		}
		if want := []string{"keys", "/home/src/shop/keys", "/home/src/shop/.env", "~/.ssh"}; !slices.Equal(s.Expose, want) {
			t.Errorf("expose is %q, want %q", s.Expose, want)
		}
	}
}

func TestBadPaths(t *testing.T) {
	for flag, want := range map[string]string{
		"writable=~you/x":           "only ~/ stands for",
		"writable=$HOME/x":          "holds a variable",
		"writable=/srv/*":           "is a pattern",
		"writable=/a,/b":            "names several",
		"writable=~/a:~/b":          "names several",
		"writable=a\nb":             "control character",
		"expose=A_KEY, B_KEY":       "names several",
		"expose=unix:///run/d.sock": "is a URL",
		"expose=TOKEN=hunter2":      "TOKEN is given a value",
	} {
		if _, err := load(t, "", "", flag); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", flag, err, want)
		}
	}
}

func TestRepositoryTables(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	write := func(name, content string) {
		t.Helper()
		file := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for _, checkout := range []string{"Shop", "linked", "Shop/inner"} {
		write(checkout+"/.crystl.toml", "sandbox = 'on'")
	}
	if err := os.Symlink("Shop", filepath.Join(home, "alias")); err != nil {
		t.Fatal(err)
	}
	const config = ".config/git-fanout/config.toml"
	write(config, "writable = '/all'\n[repositories.'~/alias/']\nsandbox = 'off'\nwritable = 'out'\n[repositories.'/gone']\nexpose = 'KEY'")
	for _, c := range []struct{ checkout, main, want string }{
		{"Shop", "Shop", "off [~/Shop/out] []"}, {"linked", "Shop", "off [~/linked/out] []"}, {"Shop/inner", "Shop/inner", "on [/all] []"},
	} {
		s, err := settings.LoadLinked(filepath.Join(home, c.checkout), filepath.Join(home, c.main))
		if got := fmt.Sprint(s.Sandbox, " ", s.Writable, s.Expose); err != nil || got != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
	for content, want := range map[string]string{
		"repositories = '~/Shop'":                 "must be tables written as",
		"[repositories.Shop]":                     "a repository's full path",
		"[repository.'~/Shop']":                   `did you mean "repositories"?`,
		"[repositories.'/gone']\njobs = 2":        `"jobs" cannot be set here`,
		"[repositories.'/gone']\nwriteable = 'x'": `did you mean "writable"?`,
		"[repositories.'~/Shop']\nsandbox = 'on'\n[repositories.'~/alias']\nsandbox = 'off'": "they disagree",
	} {
		write(config, content)
		if _, err := settings.Load(filepath.Join(home, "Shop")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}
