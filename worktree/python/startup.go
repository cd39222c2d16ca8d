package python

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
)

// An overlay serves the Python on the PATH. A command may also name another, as conda run does, or activate one by its
// path. Any Python runs a module named sitecustomize as it starts, and finds ours through PYTHONPATH.

//go:embed sitecustomize.py
var sitecustomize []byte

// StartupDir is the folder of an overlay that goes on PYTHONPATH.
func StartupDir(overlay string) string { return filepath.Join(overlay, "startup") }

// WriteStartup fills that folder.
func WriteStartup(overlay, worktree string, checkouts []string) error {
	dir := StartupDir(overlay)
	return errors.Join(disk.WriteTransient(filepath.Join(dir, "sitecustomize.py"), sitecustomize),
		disk.WriteTransient(filepath.Join(dir, "places"), []byte(strings.Join(append([]string{worktree}, checkouts...), "\x00"))))
}

// Restore points at the checkout any editable install that a command has pointed at the worktree, in the environments that ran there.
func Restore(overlay, worktree, checkout string) (err error) {
	back := strings.NewReplacer(worktree+"/", checkout+"/", worktree+"\n", checkout+"\n", worktree+`"`, checkout+`"`, worktree+"'", checkout+"'")
	for _, site := range glob(StartupDir(overlay), "used-*") {
		for _, pattern := range []string{"*.pth", "*.egg-link", "*editable*.py", "*.dist-info/direct_url.json"} {
			for _, file := range glob(site, pattern) {
				content, _ := os.ReadFile(file)
				// The last line may lack its end.
				if restored := back.Replace(string(content) + "\n"); restored != string(content)+"\n" {
					err = errors.Join(err, disk.WriteShared(file, []byte(strings.TrimSuffix(restored, "\n"))))
				}
			}
		}
	}
	return err
}
