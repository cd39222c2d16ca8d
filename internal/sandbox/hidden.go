package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"fanout/internal/disk"
)

// Environ returns env without the hidden variables that are not exposed, and with TMPDIR set to the private folder.
func (p Policy) Environ(env []string) []string {
	dropped := p.hiddenVariables(env)
	added := p.standIns(env)
	if p.Temp != "" {
		added = append(added, "TMPDIR="+p.Temp)
	}
	for _, entry := range added {
		dropped = append(dropped, nameOf(entry))
	}
	kept := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return slices.Contains(dropped, nameOf(entry)) })
	return append(kept, added...)
}

// hiddenVariables lists the names that are set in env and that confined code does not get.
func (p Policy) hiddenVariables(env []string) []string {
	_, pointers, variables := p.secrets()
	exposed := p.exposedPaths(env)
	pointers = slices.DeleteFunc(pointers, func(name string) bool {
		return slices.ContainsFunc(pathsIn(getenv(env, name)), func(path string) bool { return withinAny(disk.Physical(path), exposed) })
	})
	return slices.DeleteFunc(append(pointers, variables...), func(name string) bool {
		return getenv(env, name) == "" || slices.Contains(p.Expose, name)
	})
}

// exposedPaths lists, without links, the paths that Expose names itself or through a variable.
func (p Policy) exposedPaths(env []string) []string {
	return physical(p.trusted(p.exposedNames(env)))
}

func (p Policy) exposedNames(env []string) (paths []string) {
	for _, entry := range p.Expose {
		if filepath.IsAbs(entry) {
			paths = append(paths, entry)
		} else {
			paths = append(paths, pathsIn(getenv(env, entry))...)
		}
	}
	// The agent is of no use to an ssh that knows neither its hosts nor which key to offer. None of this is secret.
	if dir := filepath.Join(getenv(env, "HOME"), ".ssh"); slices.Contains(p.Expose, "SSH_AUTH_SOCK") {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if name := entry.Name(); name == "known_hosts" || name == "config" || filepath.Ext(name) == ".pub" {
				paths = append(paths, filepath.Join(dir, name))
			}
		}
	}
	return paths
}

// secretPaths lists where the usual credentials and sockets would be, exposed or not.
func (p Policy) secretPaths(env []string) (paths []string) {
	templates, pointers, _ := p.secrets()
	for _, template := range templates {
		paths = append(paths, expand(template, env)...)
	}
	for _, name := range pointers {
		paths = append(paths, pathsIn(getenv(env, name))...)
	}
	if os.Getuid() == 0 {
		// Root may ask systemd for anything there.
		paths = append(paths, "/run/dbus/system_bus_socket")
	}
	return paths
}

// expand returns the paths that an entry of Secrets.paths stands for.
func expand(template string, env []string) (paths []string) {
	uid := strconv.Itoa(os.Getuid())
	template = strings.ReplaceAll(strings.ReplaceAll(template, "?", " "), "$UID", uid)
	first, rest, _ := strings.Cut(template, "/")
	if first == "" {
		return []string{template}
	}
	home := getenv(env, "HOME")
	bases := []string{getenv(env, first[1:])}
	switch first {
	case "~":
		bases = []string{home}
	case "$XDG_CONFIG_HOME":
		bases = append(bases, filepath.Join(home, ".config"))
	case "$XDG_DATA_HOME":
		bases = append(bases, filepath.Join(home, ".local/share"))
	case "$XDG_CACHE_HOME":
		bases = append(bases, filepath.Join(home, ".cache"))
	case "$XDG_RUNTIME_DIR":
		bases = append(bases, "/run/user/"+uid)
	}
	for _, base := range bases {
		if filepath.IsAbs(base) {
			paths = append(paths, filepath.Join(base, rest))
		}
	}
	return paths
}

// pathsIn finds the paths in a variable's value: a list as KUBECONFIG's, or an address as Docker's, D-Bus's or tmux's.
func pathsIn(value string) (paths []string) {
	if strings.Contains(value, "://") && !strings.HasPrefix(value, "unix://") {
		return nil
	}
	for _, part := range strings.FieldsFunc(value, func(r rune) bool { return r == ':' || r == ',' || r == ';' }) {
		if part = strings.TrimPrefix(part, "path="); filepath.IsAbs(part) {
			paths = append(paths, filepath.Clean(part))
		}
	}
	return paths
}

// linkedFiles lists the links to files in a folder, as a dotfile manager leaves them in ~/.ssh.
func linkedFiles(dir string) (links []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() != os.ModeSymlink {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			links = append(links, path)
		}
	}
	return links
}

func getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if nameOf(entry) == name {
			return strings.TrimPrefix(entry[len(name):], "=")
		}
	}
	return ""
}

func nameOf(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}
