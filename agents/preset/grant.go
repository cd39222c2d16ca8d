package preset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/proc"
	"fanout/internal/sandbox"
)

// Access returns what the agent needs to work in dir in the sandbox, on a conversation if one is given:
// Write for its state, Protect for the settings among that,
// and Expose for its sign-in. It makes those that are missing, empty, since only what exists can be listed.
// XDG_CACHE_HOME must be a writable folder of ours: two of the agents run code from their caches.
func (p Preset) Access(env []string, dir, session string) sandbox.Policy {
	g := grant{env: env, worktree: disk.Physical(dir), session: session}
	if filepath.IsAbs(proc.Getenv(env, "HOME")) {
		p.access(&g)
	}
	return g.Policy
}

// grant is an agent's policy in the making. What it fails to make, the agent will report better than we could.
type grant struct {
	sandbox.Policy
	env               []string
	worktree, session string
}

// dir is the folder that a variable names, or else one under HOME.
func (g *grant) dir(variable, underHome string) string {
	if dir := proc.Getenv(g.env, variable); filepath.IsAbs(dir) {
		return filepath.Clean(dir)
	}
	return filepath.Join(proc.Getenv(g.env, "HOME"), underHome)
}

func (g *grant) expose(kinds ...sandbox.Secrets) {
	for _, kind := range kinds {
		g.Expose = append(g.Expose, kind.Entries(g.env)...)
	}
}

// write allows folders in dir, or with "." dir itself.
func (g *grant) write(dir string, names ...string) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		_ = os.MkdirAll(path, 0o700)
		g.Write = append(g.Write, path)
	}
}

// reserve protects settings in dir, and holds the place of those that are missing. A folder's name ends in a slash.
func (g *grant) reserve(dir string, names ...string) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		g.Protect = append(g.Protect, path)
		switch {
		case strings.HasSuffix(name, "/"):
			_ = os.Mkdir(path, 0o700)
		case filepath.Ext(name) == ".json":
			seed(path, "{}\n")
		default:
			seed(path, "")
		}
	}
}

// seed makes a file where there is nothing, not even a link.
func seed(path, content string) {
	if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_, _ = file.WriteString(content)
		_ = file.Close()
	}
}

// protect protects what dir already holds of those names, and whatever else in it a setting may run or include.
func (g *grant) protect(dir string, names ...string) {
	names = append(names, ".git", "bin", "hooks", "scripts")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		runs := err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
		isText := slices.Contains([]string{".md", ".toml", ".sh", ".py", ".js", ".mjs", ".ts"}, filepath.Ext(entry.Name()))
		if runs || isText || slices.Contains(names, entry.Name()) {
			g.Protect = append(g.Protect, filepath.Join(dir, entry.Name()))
		}
	}
}

// contents joins the text of those files in dir that can be read.
func contents(dir string, names ...string) string {
	var text []byte
	for _, name := range names {
		// A worker may have left a pipe there, which would never end.
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			text = append(text, data...)
		}
	}
	return string(text)
}
