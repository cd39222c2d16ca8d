package settings_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"fanout/internal/settings"
)

// load reads a user's file and a project's file from a private home, under flags given as name=value.
func load(t *testing.T, user, project string, flags ...string) (settings.Settings, error) {
	t.Helper()
	t.Setenv("HOME", "/home/me")
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	checkout := t.TempDir()
	for file, content := range map[string]string{settings.UserDir() + "/config.toml": user, checkout + "/.crystl.toml": project} {
		if content == "" {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	var layer settings.Layer
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		if err := layer.Set(name, value); err != nil {
			return settings.Settings{}, err
		}
	}
	return settings.Load(checkout, layer)
}

func defaults() settings.Settings {
	return settings.Settings{
		Jobs: 4, Isolation: settings.Isolated, Approval: settings.Smart, Sandbox: settings.SandboxAuto, Strategy: settings.Merge,
		ProjectsDir: "/home/me/Projects", Silence: settings.Duration(10 * time.Minute),
	}
}

func TestLayers(t *testing.T) {
	got, err := load(t, `
		agent = "claude"
		model = "opus"
		jobs = 2
		approval = "all"
		review = true
		gate = "make"
		allow = "go test"
		copy = ".env"
		projects_dir = "~/src"
		agents.mine = { command = ["old"], done = "exit" }
		agents.claude = { command = ["wrapped", ""], protocol = "ACP", env = { Key = "v" } }`,
		"\xef\xbb\xbfJobs = 3\r\nStrategy = 'Squash'\r\ngate-timeout = '1h 30m'\r\nkeep = ['./cache/']\r\n[Agents.Mine]\r\ncommand = ['new']\r\n",
		"agent=Codex", "review=false", "allow=a", "allow=b", "copy=", "gate=", "budget=2.5", "rework=1", "worktree-dir=~/w")

	want := defaults()
	want.Agent, want.Jobs, want.Approval, want.Strategy = "codex", 3, settings.ApproveAll, settings.Squash
	want.Allow, want.Keep, want.Budget, want.Rework = []string{"a", "b"}, []string{"/cache/"}, 2.5, 1
	want.GateTimeout, want.ProjectsDir, want.WorktreeDir = settings.Duration(90*time.Minute), "/home/me/src", "/home/me/w"
	want.Agents = map[string]settings.Agent{
		"mine":   {Command: []string{"new"}, Protocol: settings.PTY},
		"claude": {Command: []string{"wrapped", ""}, Protocol: settings.ACP, Env: map[string]string{"Key": "v"}},
	}
	claude := want.Agents["claude"]
	claude.EnvFrom = settings.EnvSource{File: filepath.Join(settings.UserDir(), "config.toml"), Names: []string{"Key"}}
	want.Agents["claude"] = claude
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	for project, want := range map[string]string{
		"\njobs = ":                   ".crystl.toml:2: not valid TOML",
		"gate = '\xe9'":               ".crystl.toml: line 1 is not UTF-8",
		"gaet = 'x'":                  `.crystl.toml: unknown key "gaet"; did you mean "gate"?`,
		"jobs = 1\nJOBS = 2":          `"JOBS" and "jobs" are the same key`,
		"jobs = 0":                    "jobs: must be a whole number from 1 to 1000, not the number 0",
		"jobs = 1.5":                  "not the number 1.5",
		"review = 'yes'":              `review: must be true or false, not the string "yes"`,
		"strategy = 'sqash'":          `did you mean "squash"?`,
		"approval = 'ALL'":            `.crystl.toml: a project cannot choose approval = "all"`,
		"allow = '*'":                 "names no command",
		"timeout = 90":                `timeout: 90 needs a unit: write "90s"`,
		"timeout = '-1s'":             "must be a length of time",
		"silence = '0s'":              "must be longer than 0",
		"budget = nan":                "must be a number of dollars",
		"target = '--force'":          "cannot start with a dash",
		"setup = ['a', 1]":            "setup: item 2 must be a string",
		`gate = "a\u0000"`:            "gate: holds a NUL byte",
		"copy = 'a/../../x'":          "leaves the repository",
		"keep = '[a'":                 "not a pattern",
		"worktree_dir = ''":           "must name a folder",
		"[agents.shell]":              "is reserved",
		"[agents.x]":                  "agents.x: needs a command",
		"agents.x.command = 'a b'":    "agents.x: command: must be a list of arguments",
		"agents.x.comand = ['a']":     `agents.x: unknown key "comand"; did you mean "command"?`,
		"agents.x.env = { PIN = 12 }": `env: "PIN" must be a string`,
	} {
		if _, err := load(t, "", project); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", project, err, want)
		}
	}
	if _, err := load(t, "", "", "jobs=many"); err == nil || !strings.HasPrefix(err.Error(), "--jobs: must be a whole number") {
		t.Errorf("got %v", err)
	}
}

func TestExample(t *testing.T) {
	example, err := os.ReadFile("../../.crystl.toml.example")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := load(t, "", string(example)); err != nil || !reflect.DeepEqual(got, defaults()) {
		t.Errorf("as it is: got %+v, %v", got, err)
	}
	uncommented := regexp.MustCompile(`(?m)^#([a-z\[])`).ReplaceAllString(string(example), "$1")
	if got, err := load(t, "", uncommented); err != nil || got.Gate != "make test" || !got.Agents["mine"].DoneOnExit {
		t.Errorf("uncommented: got %+v, %v", got, err)
	}
	manual, err := os.ReadFile("../../docs/plans.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range settings.Keys() {
		usersOwn := key.Name == "writable" || key.Name == "expose"
		if !usersOwn && !strings.Contains(uncommented, "\n"+key.Name+" = ") || !strings.Contains(string(manual), "`"+key.Name+"`") {
			t.Errorf("the example or the manual leaves out %q", key.Name)
		}
	}
}
