package jobs

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"

	"fanout/agents/quest"
	"fanout/internal/disk"
)

const (
	// writePause takes a flood of lines in gulps.
	writePause = 20 * time.Millisecond
	// removalPause lets whoever is deleting our folders finish before we put any back. Without inotify, it is how often we look.
	removalPause = 500 * time.Millisecond
)

// watchSite has Watch follow the gem of an attempt.
func (j *Jobs) watchSite(site Site) {
	if _, known := j.worked.LoadOrStore(j.homeOf(site).GitDir, site); !known {
		select {
		case j.attended <- struct{}{}:
		default:
		}
	}
}

// Watch calls changed when a quest log has grown, or a folder of ours has been cleaned, moved or deleted, until ctx ends.
// It begins with the first attempt, or on SIGCONT, which a command sends if it finds no socket.
func (j *Jobs) Watch(ctx context.Context, changed func()) {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	var watcher *fsnotify.Watcher
	var events <-chan fsnotify.Event
	var lost <-chan error
	var due <-chan time.Time
	for seen := ""; ; {
		select {
		case <-ctx.Done():
			return
		case event := <-events:
			removed := event.Has(fsnotify.Remove|fsnotify.Rename) && filepath.Dir(event.Name) != j.home.Root
			if due == nil && removed {
				due = time.After(removalPause)
			} else if due == nil && filepath.Base(event.Name) == filepath.Base(j.home.Quest()) {
				due = time.After(writePause)
			}
			continue
		case err := <-lost:
			logged(err)
		case <-j.attended:
		case <-continued:
		case <-due:
		}

		files, folders := j.restore(ctx)
		var err error
		if watcher == nil {
			watcher, err = fsnotify.NewWatcher()
		}
		if err == nil {
			events, lost = watcher.Events, watcher.Errors
			for _, folder := range folders {
				err = errors.Join(err, watcher.Add(folder))
			}
		}
		if due = nil; err != nil {
			due = time.After(removalPause)
		}
		if now := disk.Stamp(files...); now != seen {
			seen = now
			changed()
		}
	}
}

// restore makes the quest logs and the ways into the worktrees again, after git clean or the like. It returns what to watch.
func (j *Jobs) restore(ctx context.Context) (files, folders []string) {
	files = []string{j.home.State("engine.lock"), j.home.Runtime()}
	folders = []string{j.home.State(), j.home.Runtime(), j.home.Root}
	for _, value := range j.worked.Range {
		site := value.(Site)
		home := j.homeOf(site)
		if !j.exists(site) || j.Gone() {
			continue
		}
		if !disk.Exists(home.Quest()) {
			logged(quest.Log{Home: home}.Create())
			logged(j.pool(ctx, site).Relink())
		}
		files, folders = append(files, home.Quest()), append(folders, filepath.Dir(home.Quest()))
	}
	return files, folders
}
