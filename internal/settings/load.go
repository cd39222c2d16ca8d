package settings

import (
	"errors"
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

// Load layers the defaults, the user's file, the checkout's file and then the
// given layers, lowest first. A file that is missing sets nothing.
func Load(checkout string, above ...Layer) (Settings, error) {
	var user, project Layer
	s := defaults()
	err := readFile(UserDir(), "config.toml", func(key string, value any) (err error) {
		if table, defines := value.(document.Table); defines && key == hostsKey {
			s.Machines, err = parseHosts(table)
			return err
		}
		return user.Decode(key, value)
	})
	if err == nil {
		err = readFile(checkout, ProjectFile, project.Decode)
	}
	if err != nil {
		return Settings{}, err
	}
	// The project's file comes with a clone, so it does not speak for the user.
	if project.values["approval"] == ApproveAll {
		return Settings{}, document.At(document.Place{File: filepath.Join(checkout, ProjectFile)},
			errors.New(`a project cannot choose approval = "all"; remove it and pass --approval all, or set it in your own config.toml`))
	}
	setsJobs := false
	for _, layer := range append([]Layer{user, project}, above...) {
		s, setsJobs = layer.Over(s), setsJobs || layer.Has("jobs")
	}
	if len(s.Hosts) > 0 && !setsJobs {
		s.spread()
	}
	return s, nil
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
