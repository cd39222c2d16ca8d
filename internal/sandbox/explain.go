package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"fanout/internal/disk"
	"fanout/internal/text"
)

var (
	// refused is how bubblewrap, Landlock and Seatbelt come out in a program's words, and absent how a masked folder or file does.
	refused = regexp.MustCompile(`(?i)read-only file system|permission denied|operation not permitted|\b(EROFS|EACCES|EPERM)\b`)
	absent  = regexp.MustCompile(`(?i)no such file|not found|does not exist|cannot find|connection refused|invalid format|\b(ENOENT|ECONNREFUSED)\b`)
	// running is a refusal that is about a file's mode, or about reading it, and so not about a write.
	running = regexp.MustCompile(`(?i)fork/exec|\bspawn|\bexec\b|cannot execute|\bconnect\b|sh: \d+: /|unable to access`)
	// makesFolder is a complaint about a folder. Node makes one of a read-only file system that says ENOENT.
	makesFolder = regexp.MustCompile(`(?i)\bmkdir\b|\bmakedirs\b|create (the )?director`)

	quotedPath = regexp.MustCompile("['\"`‘](/[^'\"`’]+)['\"`’]")
	barePath   = regexp.MustCompile("(?:^|[\\s(=\\[]|unix://)(~?/[^\\s:'\"`’,;()\\[\\]]+)")
	colour     = regexp.MustCompile(`\x1b\[[0-9;]*m`)

	noPrivileges = regexp.MustCompile(`"no new privileges" flag|sudo.* must be owned by uid 0|sudo.* is owned by uid \d+, should be 0`)
	noSSH        = regexp.MustCompile(`Permission denied \(publickey|Host key verification failed|Could not open a connection to your authentication agent`)
	noDocker     = regexp.MustCompile(`(?i)connect to the Docker (daemon|API)|Could not find a (valid Docker environment|working container runtime)`)
	noRegistry   = regexp.MustCompile(`\b(E401|ENEEDAUTH)\b|401 (Client Error|Unauthorized)|no token found`)
	noAWS        = regexp.MustCompile(`Unable to locate credentials|Could not load credentials from any providers|NoCredentialProviders`)
)

// Explain says in a sentence what the sandbox refused a command that failed with that output, and which setting allows it.
// It is empty if nothing points at the sandbox. The environment is the one before Environ.
func (p Policy) Explain(env []string, output []byte) string {
	const most = 256 << 10
	plain := colour.ReplaceAllString(string(output[max(0, len(output)-most):]), "")
	if noPrivileges.MatchString(plain) {
		return `the sandbox refused sudo; do that step outside the run, or set sandbox = "off"`
	}
	e := explainer{env, p.rules(env, filepath.IsAbs), p.hiddenVariables(env)}
	return cmp.Or(e.service(plain), e.path(plain), e.variable(plain))
}

type explainer struct {
	env       []string
	rules     rules
	variables []string
}

// service knows the tools that do not name what they missed.
func (e explainer) service(text string) string {
	var what string
	var candidates []string
	switch {
	case noSSH.MatchString(text):
		what, candidates = "your ssh keys", []string{"SSH_AUTH_SOCK", "~/.ssh"}
	case noDocker.MatchString(text):
		what, candidates = "Docker", []string{"DOCKER_HOST", "/var/run/docker.sock", "$XDG_RUNTIME_DIR/docker.sock", "~/.docker/run", "~/.docker/desktop"}
	case noRegistry.MatchString(text):
		what, candidates = "your registry credentials", []string{"~/.npmrc", "NPM_TOKEN", "NODE_AUTH_TOKEN", "~/.netrc", "~/.cargo/credentials.toml"}
	case noAWS.MatchString(text):
		what, candidates = "your AWS credentials", []string{"~/.aws", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"}
	}
	var entries []string
	for _, candidate := range candidates {
		if slices.Contains(e.variables, candidate) {
			entries = append(entries, candidate)
		} else if strings.Contains(candidate, "/") {
			for _, path := range expand(candidate, e.env) {
				if e.hides(path) {
					entries = append(entries, e.short(path))
				}
			}
		}
	}
	if len(entries) == 0 {
		return ""
	}
	return hint("hides "+what, "expose", slices.Compact(entries)...)
}

// path looks for a refusal that names a path. The last is the likeliest to have ended the command.
func (e explainer) path(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range slices.Backward(lines) {
		isRefusal := refused.MatchString(line) || strings.Contains(line, "ENOENT: no such file or directory, mkdir")
		if !isRefusal && !absent.MatchString(line) {
			continue
		}
		paths := e.pathsOn(line)
		if len(paths) == 0 && i >= 3 && strings.TrimSpace(lines[i-1]) == "Caused by:" {
			// Cargo and uv put the path above the cause.
			paths = e.pathsOn(lines[i-3] + " " + lines[i-2])
		} else if len(paths) == 0 && i > 0 && strings.Contains(line, "Caused by:") {
			paths = e.pathsOn(lines[i-1])
		}
		for _, path := range paths {
			if e.hides(path) {
				return hint("hides "+path, "expose", e.short(path))
			}
		}
		// What comes before the last path is the script that complains, or the source of a copy.
		if len(paths) > 0 && isRefusal && !running.MatchString(line) && filepath.Ext(paths[len(paths)-1]) != ".sh" {
			if sentence := e.write(paths[len(paths)-1], makesFolder.MatchString(strings.Join(lines[max(0, i-3):i+1], "\n"))); sentence != "" {
				return sentence
			}
		}
	}
	return ""
}

// write blames the sandbox if the user could have written the path without it.
func (e explainer) write(path string, isFolder bool) string {
	if e.rules.at(disk.Physical(path)) != readable || withinAny(path, []string{"/dev/null", "/dev/tty", "/dev/pts", "/dev/shm", "/proc"}) {
		return ""
	}
	// The least to allow is the first part of the path that is missing.
	grant, existing := path, path
	for !exists(existing) {
		grant, existing = existing, filepath.Dir(existing)
	}
	if unix.Access(existing, unix.W_OK) != nil {
		return ""
	}
	// A missing path would be made a folder. One that may be a file is allowed by its own folder, unless that holds much else.
	var rider string
	if grant == path && existing != path && !isFolder {
		if slices.Contains([]string{"/", "/tmp", "/var/tmp", "~", "~/.config", "~/.cache", "~/.local", "~/.local/share", "~/.local/state"}, e.short(existing)) {
			rider = ", and if that is a file, create it first"
		} else {
			grant = existing
		}
	}
	return hint("refused a write to "+path, "writable", e.short(grant)) + rider
}

func (e explainer) variable(text string) string {
	for _, name := range e.variables {
		if regexp.MustCompile(`\b` + name + `\b`).MatchString(text) {
			return hint("hides the variable "+name, "expose", name)
		}
	}
	return ""
}

// hides reports whether there is something at a path that confined code does not see.
func (e explainer) hides(path string) bool {
	return exists(path) && e.rules.at(disk.Physical(path)) == hidden
}

func (e explainer) pathsOn(line string) (paths []string) {
	// A shell starts its complaint with its own name or the script's.
	if who, rest, ok := strings.Cut(line, ": "); ok && filepath.IsAbs(who) && strings.Contains(rest, ": ") {
		line = rest
	}
	bare := quotedPath.ReplaceAllString(line, "")
	for _, match := range barePath.FindAllStringSubmatchIndex(bare, -1) {
		path := strings.TrimSuffix(bare[match[2]:match[3]], ".")
		// With a space in it, it runs up to the colon.
		if whole, _, _ := strings.Cut(bare[match[2]:], ":"); len(nearest(whole)) > len(path) {
			path = whole
		}
		paths = append(paths, path)
	}
	for _, match := range quotedPath.FindAllStringSubmatch(line, -1) {
		paths = append(paths, match[1])
	}
	for i, path := range paths {
		if rest, ok := strings.CutPrefix(path, "~"); ok {
			path = getenv(e.env, "HOME") + rest
		}
		paths[i] = filepath.Clean(path)
	}
	return paths
}

// nearest is the longest part of a path that exists.
func nearest(path string) string {
	for filepath.IsAbs(path) && !exists(path) {
		path = filepath.Dir(path)
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return path
}

// short writes a path as the user would in a setting.
func (e explainer) short(path string) string {
	if home := getenv(e.env, "HOME"); len(home) > 1 && disk.Within(path, home) {
		return "~" + path[len(home):]
	}
	return path
}

func hint(what, setting string, entries ...string) string {
	quoted := make([]string, len(entries))
	for i, entry := range entries {
		quoted[i] = fmt.Sprintf("%q", entry)
	}
	return fmt.Sprintf("the sandbox %s; allow it with %s = [%s]", what, setting, strings.Join(quoted, ", "))
}

var hinted = regexp.MustCompile(`; allow it with (writable|expose) = (\[".*?"\])`)

// Flags gives the flags that allow what the last explanation in a text names, each after a space. It is empty if there is none.
func Flags(explained string) (flags string) {
	var entries []string
	for _, match := range hinted.FindAllStringSubmatch(explained, -1) {
		if flags = ""; json.Unmarshal([]byte(match[2]), &entries) == nil {
			for _, entry := range entries {
				flags += " --" + match[1] + " " + text.Quote(entry)
			}
		}
	}
	return flags
}
