package policy

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fanout/agents/policy/scan"
	"fanout/internal/layout"
)

// Outside its worktree, an unconfined worker may use temporary files, and read dependencies and its own skills.

// leadsTo reports whether a name leads to such a place, whether or not a program cleans it first.
func (j *judge) leadsTo(name string, place func(path string) bool) bool {
	// To climb out of the worktree is a mistake, wherever that ends.
	if through(name, "..") && (filepath.IsAbs(name) || within(j.dir, j.root)) {
		return false
	}
	written := j.absolute(name)
	return !strings.Contains(name, unknown) && every([]string{written, filepath.Clean(written)}, func(path string) bool {
		path, err := resolve(path)
		return err == nil && place(path)
	})
}

// resolved is resolve for a path of ours or the user's, which may be unset.
func resolved(path string) string {
	if !filepath.IsAbs(path) {
		return ""
	}
	path, _ = resolve(path)
	return path
}

// notTemporary lists the folders that are never temporary, wherever they lie.
func (j *judge) notTemporary() []string {
	return []string{resolved(atHome("~")), resolved(layout.UserRuntime()), resolved(j.Checkout), j.root}
}

// tempRoots lists the system's temporary folders, innermost first.
func (j *judge) tempRoots() (roots []string) {
	for _, root := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		root = resolved(root)
		if root != "" && root != "/" && !slices.ContainsFunc(j.notTemporary(), func(folder string) bool { return folder != "/" && within(root, folder) }) {
			roots = append(roots, root)
		}
	}
	return roots
}

func (j *judge) isTempRoot(path string) bool { return slices.Contains(j.tempRoots(), path) }

// othersTemp lists how the names start of what other programs keep in a temporary folder: sockets, tickets, and our runtime folders.
const othersTemp = "git-fanout- ssh- tmux- krb5cc gpg- systemd- .X .ICE " + someFile

func (j *judge) temporary(path string) bool {
	roots := j.tempRoots()
	i := slices.IndexFunc(roots, func(root string) bool { return within(path, root) })
	if i < 0 || path == roots[i] {
		return false
	}
	first, _, _ := strings.Cut(path[len(roots[i])+1:], "/")
	top := filepath.Join(roots[i], first)
	if slices.ContainsFunc(strings.Fields(othersTemp), func(start string) bool { return strings.HasPrefix(first, start) }) ||
		slices.ContainsFunc(append(j.notTemporary(), roots...), func(folder string) bool { return within(folder, top) }) {
		return false
	}
	for dir := path; dir != roots[i]; dir = filepath.Dir(dir) {
		if filepath.Base(dir) == ".git" || exists(dir+"/.git") || exists(dir+"/HEAD") && isDir(dir+"/objects") {
			return false
		}
	}
	return true
}

// dependencyFolders hold other people's code and the tools that build it. None holds a tool's settings or credentials.
const dependencyFolders = `/bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/include /usr/lib /usr/lib64 /usr/libexec /usr/share /nix/store
	/usr/local/bin /usr/local/include /usr/local/lib /usr/local/share /usr/local/go /usr/local/Cellar /usr/local/cargo/bin /go/pkg/mod
	/opt/homebrew/bin /opt/homebrew/include /opt/homebrew/lib /opt/homebrew/share /opt/homebrew/opt /opt/homebrew/Cellar
	/Library/Developer /Library/Java /Library/Frameworks /Applications/Xcode.app
	/etc/os-release /etc/debian_version /proc/cpuinfo /proc/meminfo /proc/version /proc/loadavg /dev/zero /dev/urandom
	~/go/pkg/mod ~/go/bin ~/sdk ~/.cargo/registry ~/.cargo/git/checkouts ~/.cargo/bin ~/.rustup/toolchains ~/.m2/repository ~/.gradle/caches
	~/.ivy2/cache ~/.nuget/packages ~/.nvm/versions ~/.volta/bin ~/.bun/bin ~/.bun/install/cache ~/.pyenv/versions ~/.pyenv/shims
	~/.rbenv/versions ~/.gem/ruby ~/.pub-cache/hosted ~/.sdkman/candidates ~/.asdf/installs ~/.local/bin ~/.local/lib
	~/.local/share/uv/python ~/.local/share/mise/installs
	$GOROOT $GOMODCACHE $GOPATH/pkg/mod $CARGO_HOME/registry $RUSTUP_HOME/toolchains $JAVA_HOME $GEM_HOME $VIRTUAL_ENV $CONDA_PREFIX/lib $CONDA_PREFIX/bin`

// packageFolders hold dependencies wherever they lie.
const packageFolders = "node_modules site-packages dist-packages"

func dependency(path string) bool {
	if slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return scan.Among(packageFolders, part) }) {
		return true
	}
	return withinAny(path, dependencyFolders)
}

// systemFolder reports whether a path is among the system's programs and devices, and away from the user's own files.
func (j *judge) systemFolder(path string) bool {
	return withinAny(path, "/usr /opt /dev /Applications") && !within(path, "/dev/shm") &&
		!slices.ContainsFunc(j.notTemporary(), func(folder string) bool { return within(path, folder) || within(folder, path) })
}

var processFile = regexp.MustCompile(`^/proc/\d+/(cmdline|comm|stat|status|limits)$`)

// skillFolders hold what the user has given their agents to read.
const skillFolders = `~/.agents/skills ~/.claude/skills ~/.claude/plugins/cache ~/.codex/skills ~/.codex/plugins/cache ~/.gemini/skills
	~/.config/opencode/skills ~/.copilot/skills $CLAUDE_CONFIG_DIR/skills $CODEX_HOME/skills`

// agentsOwn also covers the files in which Claude Code keeps a long output.
func agentsOwn(path string) bool {
	return withinAny(path, skillFolders) || agentsPlan(path) ||
		withinAny(path, "~/.claude/projects $CLAUDE_CONFIG_DIR/projects") && through(path, "tool-results")
}

// agentsPlan reports whether a path is where Claude Code writes in plan mode.
func agentsPlan(path string) bool {
	return filepath.Ext(path) == ".md" && withinAny(path, "~/.claude/plans $CLAUDE_CONFIG_DIR/plans")
}

// withinAny reports whether a path is in one of a list of folders. One that holds the home folder does not count.
func withinAny(path, folders string) bool {
	home := resolved(atHome("~"))
	for folder := range strings.FieldsSeq(folders) {
		folder = resolved(atHome(os.Expand(folder, func(name string) string { return cmp.Or(os.Getenv(name), "unset") })))
		if within(path, folder) && !within(home, folder) {
			return true
		}
	}
	return false
}
