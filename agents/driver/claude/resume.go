package claude

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"fanout/agents/driver"
	"fanout/internal/proc"
)

var notInFolderName = regexp.MustCompile(`[^a-zA-Z0-9]`)

// resumeTarget names the conversation to continue. One that was last held in another
// directory goes by its file, since older versions do not look for it there.
func resumeTarget(l driver.Launch) string {
	config := cmp.Or(proc.Getenv(l.Env, "CLAUDE_CONFIG_DIR"), filepath.Join(proc.Getenv(l.Env, "HOME"), ".claude"))
	copies, _ := filepath.Glob(filepath.Join(config, "projects", "*", l.Session+".jsonl"))
	var newest string
	var changed time.Time
	for _, file := range copies {
		if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() && info.ModTime().After(changed) {
			newest, changed = file, info.ModTime()
		}
	}
	if newest == "" || filepath.Base(filepath.Dir(newest)) == notInFolderName.ReplaceAllString(l.Dir, "-") {
		return l.Session
	}
	return newest
}
