package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"fanout/internal/disk"
	"fanout/internal/proc"
)

// Overlay describes a virtualenv to make.
type Overlay struct {
	// Dir is where it goes, and Over the interpreter whose packages it has.
	Dir, Over string
	// From and Env are the user's folder and environment, by which a version manager chooses the interpreter.
	From string
	Env  []string
	// Redirect turns the checkout's paths in a text into the worktree's.
	Redirect func(text string) string
}

const overlayMark = "made-by-git-fanout"

// probe makes an empty virtualenv, and describes the interpreter that it was made from.
const probe = `
import sys
sys.path = [path for path in sys.path if path]
import json, os, site, sysconfig, venv
venv.EnvBuilder(symlinks=True).create(sys.argv[1])
user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
sites = user + site.getsitepackages()
scripts = [os.path.dirname(sys.executable), sysconfig.get_path("scripts")] + [site.getuserbase() + "/bin" for _ in user]
print(json.dumps({"executable": sys.executable, "sites": [path for path in sys.path if path in sites], "scripts": scripts}))
`

// base is the Python that an overlay lies over.
type base struct {
	Executable string
	// Sites are its package folders, in the order of its path, and Scripts those of its programs.
	Sites, Scripts []string
}

// Make makes the virtualenv.
func (o Overlay) Make() error {
	if err := disk.Remove(o.Dir); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, o.Over, "-B", "-c", probe, o.Dir)
	cmd.Dir, cmd.Env = o.From, proc.Unsetenv(o.Env, "PYTHONPATH")
	out, err := cmd.Output()
	if err != nil {
		return err
	}
	var under base
	// A startup file of the user's may print something first.
	if err := json.Unmarshal(out[max(0, strings.LastIndex(string(out), `{"executable"`)):], &under); err != nil {
		return err
	}
	sites := glob(o.Dir, "lib/*/site-packages")
	if len(sites) == 0 {
		return errors.New("the new virtualenv has no site-packages")
	}
	return errors.Join(o.addPackages(sites[0], under), o.addScripts(under),
		os.WriteFile(filepath.Join(o.Dir, ".gitignore"), []byte("*\n"), 0o666), os.WriteFile(filepath.Join(o.Dir, overlayMark), nil, 0o666))
}

// Alias gives a virtualenv a second name in a worktree, and runs nothing. That is a folder of links, since git
// would not take a single link for the ignored folder that it stands for.
func Alias(worktree, name, venv string) error {
	root, err := os.OpenRoot(worktree)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.Mkdir(name, 0o777); err != nil {
		return err
	}
	err = errors.Join(root.WriteFile(filepath.Join(name, ".gitignore"), []byte("*\n"), 0o666), root.WriteFile(filepath.Join(name, overlayMark), nil, 0o666))
	for _, part := range []string{"pyvenv.cfg", "bin", "lib", "lib64"} {
		if disk.Exists(filepath.Join(venv, part)) {
			err = errors.Join(err, root.Symlink(filepath.Join(venv, part), filepath.Join(name, part)))
		}
	}
	return err
}

func glob(dir, pattern string) []string {
	paths, _ := filepath.Glob(strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(dir) + "/" + pattern)
	return paths
}

// addPackages writes the .pth file that puts the user's packages on the path, after the project's own code.
// Python reads such files by name, and ours comes last, so that what is installed later goes before it all.
func (o Overlay) addPackages(own string, under base) (err error) {
	var project, packages, startup []string
	for _, site := range under.Sites {
		packages = append(packages, site)
		for _, file := range glob(site, "*.pth") {
			content, _ := os.ReadFile(file)
			if moved := o.redirect(string(content), under); moved == string(content) {
				startup = append(startup, fmt.Sprintf("import site; site.addpackage(%s, %s, None)", strconv.QuoteToASCII(site), strconv.QuoteToASCII(filepath.Base(file))))
			} else {
				paths, imports := pthLines(site, moved)
				project, startup = append(project, paths...), append(startup, imports...)
			}
		}
		// Some editable installs keep their paths in a module, which their .pth file imports.
		for _, file := range glob(site, "*editable*.py") {
			content, _ := os.ReadFile(file)
			err = errors.Join(err, os.WriteFile(filepath.Join(own, filepath.Base(file)), []byte(o.redirect(string(content), under)), 0o666))
		}
		project = append(project, o.installedCopies(site)...)
	}
	lines := append(append(project, packages...), startup...)
	return errors.Join(err, disk.WriteShared(filepath.Join(own, "zz-git-fanout.pth"), []byte(strings.Join(lines, "\n")+"\n")))
}

// redirect leaves the lines that lead into an environment, which may lie in the checkout and is no part of the project.
func (o Overlay) redirect(text string, under base) string {
	env := filepath.Dir(filepath.Dir(under.Executable))
	if IsOverlay(env) {
		return text
	}
	var moved strings.Builder
	for line := range strings.Lines(text) {
		if !strings.Contains(line, env+"/") || o.Redirect(env) == env {
			line = o.Redirect(line)
		}
		moved.WriteString(line)
	}
	return moved.String()
}

func pthLines(site, content string) (paths, imports []string) {
	for line := range strings.Lines(content) {
		switch line = strings.TrimRight(line, " \r\n"); {
		case line == "" || line[0] == '#':
		case strings.HasPrefix(line, "import ") || strings.HasPrefix(line, "import\t"):
			imports = append(imports, line)
		case filepath.IsAbs(line):
			paths = append(paths, line)
		default:
			paths = append(paths, filepath.Join(site, line))
		}
	}
	return paths, imports
}

// installedCopies lists the worktree's sources of the packages that were installed from the checkout as copies.
func (o Overlay) installedCopies(site string) (paths []string) {
	for _, file := range glob(site, "*.dist-info/direct_url.json") {
		// The file is PEP 610's.
		origin, _ := disk.ReadJSON[struct {
			URL string
			Dir *struct{ Editable bool } `json:"dir_info"`
		}](file)
		from, err := url.Parse(origin.URL)
		if err != nil || origin.Dir == nil || origin.Dir.Editable || o.Redirect(from.Path) == from.Path {
			continue
		}
		source := o.Redirect(from.Path)
		if disk.Exists(filepath.Join(source, "src")) {
			source = filepath.Join(source, "src")
		}
		paths = append(paths, source)
	}
	return paths
}
