package settings

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"fanout/internal/settings/document"
	"fanout/internal/text"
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
		Strategy:    Merge,
		WorktreeDir: ".crystl",
		ProjectsDir: inHome("Projects"),
		Silence:     Duration(10 * time.Minute),
	}
}

// Load layers the defaults, the user's file, the checkout's file and then the
// given layers, lowest first. A file that is missing sets nothing.
func Load(checkout string, above ...Layer) (Settings, error) {
	user, err := readFile(UserDir(), "config.toml")
	if err != nil {
		return Settings{}, err
	}
	project, err := readFile(checkout, ProjectFile)
	if err != nil {
		return Settings{}, err
	}
	// The project's file comes with a clone, so it does not speak for the user.
	if project.values["approval"] == AskNone {
		return Settings{}, document.At(document.Place{File: filepath.Join(checkout, ProjectFile)},
			errors.New(`a project cannot choose approval = "all"; remove it and pass --approval all, or set it in your own config.toml`))
	}
	s := defaults()
	for _, layer := range append([]Layer{user, project}, above...) {
		s = layer.Over(s)
	}
	return s, nil
}

func readFile(dir, name string) (Layer, error) {
	var layer Layer
	if dir == "" {
		return layer, nil
	}
	file := filepath.Join(dir, name)
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return layer, nil
	} else if err != nil {
		return layer, err
	}
	source, err := text.Decode(data)
	if err != nil {
		return layer, document.At(document.Place{File: file}, err)
	}
	table, err := document.ParseTOML(file, source)
	if err != nil {
		return layer, err
	}
	err = table.Each(layer.Decode)
	return layer, err
}
