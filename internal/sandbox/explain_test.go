package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestExplainRealFailures runs those of the tools that this machine has.
func TestExplainRealFailures(t *testing.T) {
	const cache, notes, key = `writable = ["~/notes/cache"]`, `writable = ["~/notes"]`, `expose = ["~/.ssh/key"]`
	for _, choice := range []string{"bubblewrap", "landlock"} {
		for _, c := range []struct{ tool, args, want string }{
			{"sh", `-c 'echo x > ~/notes/cache'`, notes},
			{"sh", `-c 'echo x > ~/log'`, `writable = ["~/log"], and if that is a file, create it first`},
			{"sh", `-c 'echo x > ~/"my notes/log"'`, `writable = ["~/my notes"]`},
			{"node", `-e 'fs.mkdirSync(os.homedir() + "/notes/cache/deep", {recursive: true})'`, cache},
			{"bash", `-c 'echo x > ~/notes/cache'`, notes},
			{"mkdir", `-p ~/notes/cache/deep`, cache},
			{"cp", `$PWD/file ~/notes/cache`, notes},
			{"cat", `~/.ssh/key`, key},
			{"git", `init -q ~/notes/cache`, cache},
			{"git", `config --global a.b c`, `writable = ["~/.gitconfig"]`},
			{"python3", `-c 'import os; os.makedirs(os.path.expanduser("~/notes/cache/deep"))'`, cache},
			{"python3", `-c 'import os; open(os.path.expanduser("~/.ssh/key"))'`, key},
			{"python3", `-c 'import os; os.environ["GH_TOKEN"]'`, `expose = ["GH_TOKEN"]`},
			{"node", `-e 'fs.writeFileSync(os.homedir() + "/notes/cache", "")'`, notes},
			{"node", `-e 'fs.readFileSync(os.homedir() + "/.ssh/key")'`, key},
			{"go", `list -e std`, cache},
			{"cat", `~/notes/missing`, ""},
			{"cat", `~/.ssh/missing`, ""},
			{"touch", `/etc/not-yours`, ""},
			{"sh", `-c 'chmod 400 file; echo x > $PWD/file'`, ""},
			{"sh", `-c ~/notes/file`, ""},
		} {
			t.Run(choice+"/"+c.tool, func(t *testing.T) {
				s := newScene(t).under(choice)
				program, err := exec.LookPath(c.tool)
				if err != nil {
					t.Skip(err)
				}
				s.must(os.WriteFile(s.path("home/.gitconfig"), nil, 0o600))
				s.must(os.Mkdir(s.path("home/my notes"), 0o700))
				s.env = append(s.env, "GH_TOKEN=dummy", "GOCACHE="+s.path("home/notes/cache"), "TOOL="+program)
				output, err := s.command("$TOOL " + c.args).CombinedOutput()
				if got := s.policy.Explain(s.env, output); err == nil || !strings.HasSuffix(got, c.want) || c.want == "" && got != "" {
					t.Errorf("%s: %v\n%s\ngot %q, want %q", c.args, err, output, got, c.want)
				}
			})
		}
	}
}

func TestExplain(t *testing.T) {
	s := newScene(t)
	s.write("docker.sock", "agent.sock")
	s.env = append(s.env, "DOCKER_HOST=unix://"+s.path("docker.sock"), "SSH_AUTH_SOCK="+s.path("agent.sock"))
	for output, want := range map[string]string{
		"mkdir ~/.cache/foo: read-only file system":                                                               `the sandbox refused a write to ~~/.cache/foo; allow it with writable = ["~/.cache"]`,
		"error: failed to create directory `~/notes/target`\n\nCaused by:\n  Read-only file system (os error 30)": `writable = ["~/notes/target"]`,
		"error: Failed to initialize cache at `~/notes/uv`\n  Caused by: Permission denied (os error 13)":         `writable = ["~/notes"]`,
		"npm error rofs EROFS: read-only file system, mkdir '~/notes/my npm'":                                     `writable = ["~/notes/my npm"]`,
		"git@example.com: Permission denied (publickey).":                                                         `expose = ["SSH_AUTH_SOCK", "~/.ssh"]`,
		"Cannot connect to the Docker daemon at unix:///var/run/docker.sock. Is the docker daemon running?":       `expose = ["DOCKER_HOST"`,
		`sudo: The "no new privileges" flag is set, which prevents sudo from running as root.`:                    `sandbox = "off"`,
		"fatal: unable to access '~/notes/file': Permission denied":                                               "",
		"npm error code E401": `expose = ["~/.npmrc"]`,
		"Unable to locate credentials. You can configure credentials by running \"aws configure\".": `expose = ["~/.aws"]`,
		"fork/exec ~/notes/file: permission denied":                                                 "",
		"--- FAIL: TestLogin\n    GH_TOKEN is not set, and access was not permitted":                "",
	} {
		output = strings.ReplaceAll(output, "~/", s.path("home")+"/")
		want = strings.ReplaceAll(want, "~~", s.path("home"))
		if got := s.policy.Explain(s.env, []byte(output)); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s\ngot %q, want %q", output, got, want)
		}
	}
	s.policy.Expose = []string{"SSH_AUTH_SOCK", filepath.Join(s.path("home"), ".ssh")}
	if got := s.policy.Explain(s.env, []byte("Permission denied (publickey).")); got != "" {
		t.Errorf("what is exposed was blamed: %s", got)
	}
}
