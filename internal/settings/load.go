package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"fanout/internal/settings/document"
)

// ProjectFile is the name of a project's settings, in the top folder of its checkout.
const ProjectFile = ".crystl.toml"

// UserDir is the folder of the user's own settings, or "" if they have no home.
func UserDir() string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "git-fanout")
	}
	return inHome(".config/git-fanout")
}

func inHome(name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, name)
}

func defaults() Settings {
	return Settings{
		Jobs:        4,
		Isolation:   Isolated,
		Approval:    Smart,
		Sandbox:     SandboxAuto,
		Strategy:    Merge,
		ProjectsDir: inHome("Projects"),
		Silence:     Duration(10 * time.Minute),
	}
}

// Load is LoadLinked for a folder that is no linked worktree.
func Load(checkout string, above ...Layer) (Settings, error) {
	return LoadLinked(checkout, checkout, above...)
}

// LoadLinked layers the defaults, the user's file, the checkout's file, the user's table for the repository whose
// main checkout is given, and then the given layers, lowest first. A file that is missing sets nothing.
func LoadLinked(checkout, main string, above ...Layer) (Settings, error) {
	var user, project, repository Layer
	s := defaults()
	err := readFile(UserDir(), "config.toml", func(key string, value any) (err error) {
		switch table, isTable := value.(document.Table); {
		case key == hostsKey && isTable:
			s.Machines, err = parseHosts(table)
		case key == repositoriesKey:
			repository, err = parseRepositories(value, main, checkout)
		case key == "repository" || key == "repos" || key == "repo":
			err = fmt.Errorf("unknown key %q; did you mean %q?", key, repositoriesKey)
		default:
			err = user.Decode(key, value)
		}
		return err
	})
	if err == nil {
		err = readFile(checkout, ProjectFile, project.Decode)
	}
	if err == nil {
		err = document.At(document.Place{File: filepath.Join(checkout, ProjectFile)}, project.limit(user, main))
	}
	if err != nil {
		return Settings{}, err
	}
	setsJobs := false
	for _, layer := range append([]Layer{user, project, repository}, above...) {
		s, setsJobs = layer.Over(s), setsJobs || layer.Has("jobs")
	}
	if len(s.Hosts) > 0 && !setsJobs {
		s.spread()
	}
	s.Anchor(checkout)
	return s, nil
}

// limit keeps a project's file, which comes with a clone, from speaking for the user.
func (l *Layer) limit(user Layer, main string) error {
	if l.values["approval"] == ApproveAll {
		return errors.New(`a project cannot choose approval = "all"; remove it and pass --approval all, or set it in your own config.toml`)
	}
	if setting := l.Loosening(); setting != "" {
		return fmt.Errorf("a project cannot loosen the sandbox with %s; remove it and pass the flag of that name, or set it under [%s.%q] in %s",
			setting, repositoriesKey, anchoredPath(main, ""), anchoredPath(filepath.Join(UserDir(), "config.toml"), ""))
	}
	if user.values["sandbox"] == SandboxOn {
		delete(l.values, "sandbox")
	}
	return nil
}

func readFile(dir, name string, decode func(key string, value any) error) error {
	file := filepath.Join(dir, name)
	if _, err := os.Stat(file); dir == "" || errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	table, err := document.ReadTable(file, ".toml")
	if err != nil {
		return err
	}
	return table.Each(decode)
}
