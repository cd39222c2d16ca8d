package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"testing"
)

func TestWrites(t *testing.T) {
	eachBackend(t, func(s *scene) {
		s.policy.Write = append(s.policy.Write, s.path("missing"))
		s.can(`echo x > new; mkdir -p a/b; mv new a/b; ln a/b/new hard; ln -s hard soft; mkfifo pipe; rm -r a`,
			`echo x > "$TMPDIR/new"; mv "$TMPDIR/new" .`, `echo x > /dev/null; head -c1 /dev/urandom; rm "$(mktemp -p /dev/shm)"`)
		s.cannot(`echo x > ~/new`, `echo x >> ~/.gitconfig`, `echo x > $ROOT/checkout/file`, `rm $ROOT/checkout/file`,
			`truncate -s0 $ROOT/checkout/file`, `mv $ROOT/checkout/file .`, `ln $ROOT/checkout/file linked`, `mkdir $ROOT/missing`,
			`ln -s $ROOT/checkout out; echo x > out/file`, `echo x > $ROOT/run/task/prompt`, `echo x > $ROOT/run/new`,
			`echo x > ~/.ssh/authorized_keys`, `mv $ROOT/pool/tree $ROOT/pool/other`)
		s.canIfOpen("modes and times", `chmod 644 $ROOT/checkout/file`)
	})
}

func TestReads(t *testing.T) {
	eachBackend(t, func(s *scene) {
		s.write("elsewhere/kube", "elsewhere/other", "xdg/gcloud/db")
		s.env = append(s.env, "KUBECONFIG=/dev/null:"+s.path("elsewhere/kube"), "XDG_CONFIG_HOME="+s.path("xdg"))
		s.policy.Hide = []string{s.path("home/notes")}
		for _, name := range []string{"home/.gitconfig", "home/.config/git/config", "checkout/file", "run/task/prompt", "elsewhere/other"} {
			s.can(`grep dummy $ROOT/` + name)
		}
		for _, name := range []string{"home/.ssh/key", "home/.aws/credentials", "home/.npmrc", "home/.config/gh/hosts.yml",
			"home/notes/file", "run/key", "elsewhere/kube", "xdg/gcloud/db"} {
			s.cannot(`grep dummy $ROOT/` + name)
			if !s.policy.Hides(s.env, s.path(name)) {
				s.Errorf("Hides does not know of %s", name)
			}
		}
		s.cannot(`grep dummy /proc/$PPID/root$HOME/.ssh/key`)
		s.canIfOpen("names of hidden files", `ls ~/.ssh | grep key`)

		s.policy.Registries = true
		s.policy.Expose = []string{s.path("home/.aws"), "KUBECONFIG"}
		s.can(`grep dummy ~/.npmrc`, `grep dummy ~/.aws/credentials`, `grep dummy "${KUBECONFIG#*:}"`)
		s.cannot(`grep dummy ~/.ssh/key`, `echo x > ~/.aws/credentials`)
	})
}

func TestMostSpecificPathWins(t *testing.T) {
	eachBackend(t, func(s *scene) {
		s.write("home/.ssh/control/file", "home/.ssh/known_hosts", "home/agent/settings", "home/agent/state")
		s.policy.Write = append(s.policy.Write, s.path("home"), s.path("home/.ssh/control"))
		s.policy.Read = append(s.policy.Read, s.path("home/.ssh/known_hosts"), s.path("home/notes"))
		s.policy.Protect = []string{s.path("home/agent/settings"), s.path("home/.aws/credentials")}
		s.can(`echo x > ~/notes/new`, `echo x > ~/.ssh/control/new`, `grep dummy ~/.ssh/known_hosts`, `echo x > ~/agent/state`)
		s.cannot(`grep dummy ~/.ssh/key`, `grep dummy ~/.aws/credentials`, `echo x > ~/.ssh/known_hosts`, `echo x > ~/.ssh/new`,
			`mv ~/.ssh ~/moved`, `mv ~/.config ~/moved`, `rm ~/.npmrc`)
		s.canIfOpen("settings that lie beside", `echo x > ~/agent/settings`)
	})
}

func TestLinks(t *testing.T) {
	eachBackend(t, func(s *scene) {
		s.write("dotfiles/netrc", "dotfiles/id", "dotfiles/hosts", "dotfiles/vimrc", "disk/cache/file")
		for link, target := range map[string]string{"home/.netrc": "dotfiles/netrc", "home/.ssh/id": "dotfiles/id",
			"home/.ssh/known_hosts": "dotfiles/hosts", "home/.cache": "disk", "pool/tree/planted": "home/.aws"} {
			s.must(os.Symlink(s.path(target), s.path(link)))
		}
		s.must(os.Symlink(os.DevNull, s.path("home/.bash_history")))
		s.policy.Write = append(s.policy.Write, s.path("home/.cache/cache"), s.path("pool/tree/planted"))
		s.policy.Expose = []string{s.path("home/.ssh/known_hosts"), s.path("pool/tree/planted")}
		s.can(`echo x > ~/.cache/cache/new`, `grep dummy $ROOT/dotfiles/vimrc`, `grep dummy ~/.ssh/known_hosts`, `echo x > /dev/null`)
		s.cannot(`grep dummy ~/.netrc`, `grep dummy $ROOT/dotfiles/netrc`, `grep dummy $ROOT/dotfiles/id`, `grep dummy planted/credentials`)
	})
}

func TestToolsStartWithTheirFilesHidden(t *testing.T) {
	for _, choice := range []string{"bubblewrap", "landlock"} {
		for tool, script := range map[string]string{
			"npm":    `echo '{"scripts": {"test": "true"}}' > package.json; npm test`,
			"pip":    `pip list --disable-pip-version-check`,
			"cargo":  `cargo init --name probe --vcs none; cargo metadata --offline`,
			"docker": `docker --version`,
			"git":    `git init; git add .; git -c user.name=a -c user.email=a@example.com -c credential.helper=store commit -m start`,
		} {
			t.Run(choice+"/"+tool, func(t *testing.T) {
				s := newScene(t).under(choice)
				s.write("home/.netrc", "home/.config/pip/pip.conf", "home/.cargo/credentials.toml", "home/.docker/config.json", "home/.git-credentials")
				s.must(errors.Join(os.Remove(s.path("home/.gitconfig")), os.Remove(s.path("home/.config/git/config"))))
				s.env = append(s.env, "PATH="+os.Getenv("PATH"))
				check := exec.Command("/bin/sh", "-c", tool+" --version")
				check.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
				if err := check.Run(); err != nil {
					t.Skipf("no %s: %v", tool, err)
				}
				s.can(script)
			})
		}
	}
}
