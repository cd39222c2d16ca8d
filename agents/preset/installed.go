package preset

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"fanout/internal/disk"
	"fanout/internal/layout"
	"fanout/internal/proc"
)

const (
	// versionTimeout is short, since the user waits in silence, and an agent of unknown version still runs.
	versionTimeout = 5 * time.Second
	// versionLife bounds our trust in a wrapper script, which stays the same while the CLI behind it changes.
	versionLife = 24 * time.Hour
)

// versionLine takes whole lines only, since a wrapper may first print the version of something else.
var versionLine = regexp.MustCompile(`(?m)^(?:codex-cli |opencode |GitHub Copilot CLI )?v?(\d+\.\d+\.\d+)\S*(?: \(Claude Code\))?\r?$`)

// Installed returns the version of the agent on env's PATH. Asking a CLI takes seconds, so that comes last.
// A version is refused only on the program's own word, since it may have been upgraded behind an unchanged file.
func (p Preset) Installed(env []string) Version {
	program, err := proc.LookPath(env, p.Program)
	if err != nil {
		return ""
	}
	file := disk.Physical(program)
	if v := p.packaged(file); v != "" && p.Support(v) != Unsupported {
		return v
	}
	cache := p.versionCache(env, file)
	if v, ok := remembered(cache); ok && p.Support(v) != Unsupported {
		return v
	}
	// A lack of an answer is remembered too, or a program that hangs would hold up every command.
	v := askVersion(env, program)
	if cache != "" {
		_ = disk.WriteTransient(cache, []byte(v)) // Without it we only ask again.
	}
	return v
}

// packaged reads the version of a program that lies in the agent's npm package.
func (p Preset) packaged(file string) Version {
	for _, up := range []string{"..", "../.."} {
		manifest, _ := disk.ReadJSON[struct{ Name, Version string }](filepath.Join(file, up, "package.json"))
		if slices.ContainsFunc(p.Versions, func(s Series) bool { return s.Package == manifest.Name }) {
			return parseVersion(manifest.Version)
		}
	}
	return ""
}

// versionCache names the file for a program as it now is. A version manager links every agent to one program.
func (p Preset) versionCache(env []string, file string) string {
	dir := (&grant{env: env}).dir("XDG_CACHE_HOME", ".cache")
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, "git-fanout", "versions", p.Name+"-"+layout.Digest(disk.Stamp(file)))
}

func remembered(cache string) (Version, bool) {
	info, err := os.Stat(cache)
	if err != nil || time.Since(info.ModTime()) > versionLife {
		return "", false
	}
	return parseVersion(contents(cache, ".")), true
}

func askVersion(env []string, program string) Version {
	ctx, cancel := context.WithTimeout(context.Background(), versionTimeout)
	defer cancel()
	output := &disk.Tail{Limit: 4 << 10}
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.Env, cmd.Stdout, cmd.WaitDelay = Scrub(env), output, 200*time.Millisecond
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if proc.Start(cmd) == nil {
		_ = cmd.Wait() // What it printed is all that counts.
	}
	return parseVersion(string(output.Bytes()))
}

// parseVersion takes 0.0.0, which marks a build from source, for no version.
func parseVersion(output string) Version {
	if match := versionLine.FindStringSubmatch(output); match != nil && match[1] != "0.0.0" {
		return Version(match[1])
	}
	return ""
}
