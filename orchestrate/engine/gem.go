package engine

import (
	"log"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"

	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/merge"
	"fanout/refs"
	"fanout/worktree"
)

// gem is a project that tasks work in.
type gem struct {
	home  layout.Home
	repo  *git.Repo
	quest quest.Log
	// heard is how far the quest log has been read, or -1 before the first attempt here.
	heard int64
}

// exists reports whether the gem is still where it was.
func (g *gem) exists() bool { return disk.Exists(g.home.GitDir) }

func (g *gem) pool(env []string) worktree.Pool {
	return worktree.Pool{Repo: g.repo.WithEnv(env), Home: g.home}
}

func (g *gem) merger(env []string) *merge.Merger { return merge.NewMerger(g.repo.WithEnv(env), g.home) }

// gemOf returns the gem that a task works in.
func (e *Engine) gemOf(task *refs.Task) *gem {
	if other, ok := e.board[task.Run].Gems[task.Gem]; ok {
		return e.gemAt(other.Home, other.Format)
	}
	return e.gemAt(e.home, e.store.Repo.Format())
}

func (e *Engine) gemAt(home layout.Home, format git.Format) *gem {
	if e.gems[home.GitDir] == nil {
		repo := git.Reopen(home.Root, home.GitDir, format)
		if home == e.home {
			repo = e.store.Repo.In(home.Root, home.GitDir)
		}
		e.gems[home.GitDir] = &gem{home: home, repo: repo, quest: quest.Log{Home: home}, heard: -1}
	}
	return e.gems[home.GitDir]
}

// listenFrom has the gem's quest log read from an offset on, now and whenever it grows.
func (e *Engine) listenFrom(g *gem, offset int64) {
	if g.heard < 0 {
		e.watchQuest(g)
		g.heard = offset
	}
	g.heard = min(g.heard, offset)
}

func (e *Engine) watchQuest(g *gem) {
	logged(g.quest.Create())
	e.watch(filepath.Dir(g.home.Quest()))
}

// hear wakes the supervisors of the tasks that have reported, who judge the reports themselves.
func (e *Engine) hear() {
	for _, g := range e.gems {
		if g.heard < 0 {
			continue
		}
		senders := map[string]bool{}
		end, err := g.quest.Read(g.heard, func(line quest.Line) {
			if _, asks := line.Question(); asks || line.Claim() != nil {
				senders[line.Sender] = true
			}
		})
		g.heard = end
		logged(err)
		for _, live := range e.attempts {
			if senders[live.Key.ID] && live.gem == g {
				live.reported = end
				e.wake(live)
			}
		}
	}
}

// startWatching spares us polling. Without it, we still hear of all that our own commands do.
func (e *Engine) startWatching() {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		log.Printf("cannot watch files: %v", err)
		return
	}
	e.watcher = watcher
	e.watch(e.home.State())
	e.watch(e.home.Runtime())
	written := make(chan struct{}, 1)
	// Whoever is deleting our folders is left to finish before we put any back.
	deleted := time.AfterFunc(time.Hour, func() { e.update(e.afterDeletion) })
	deleted.Stop()
	go func() {
		for range written {
			e.update(e.hear)
			// A flood of lines is taken in gulps.
			time.Sleep(5 * time.Millisecond)
		}
	}()
	go func() {
		for {
			select {
			case err := <-watcher.Errors:
				log.Print(err)
			case event := <-watcher.Events:
				switch name := filepath.Base(event.Name); {
				case name == "messages.jsonl" && event.Has(fsnotify.Write|fsnotify.Create):
					select {
					case written <- struct{}{}:
					default:
					}
				case event.Has(fsnotify.Remove|fsnotify.Rename) && (name == "quest" || filepath.Ext(name) == ".lock" || name == "engine.sock"):
					deleted.Reset(500 * time.Millisecond)
				}
			}
		}
	}()
}

func (e *Engine) watch(dir string) {
	if e.watcher != nil {
		if err := e.watcher.Add(dir); err != nil {
			log.Printf("cannot watch %s: %v", dir, err)
		}
	}
}

func (e *Engine) afterDeletion() {
	e.checkSurroundings()
	if e.orphaned {
		return
	}
	for _, g := range e.gems {
		if g.heard >= 0 && g.exists() {
			e.watchQuest(g)
		}
	}
	e.relink()
	e.hear()
}

// relink makes the ways into the worktrees again, after git clean or the like.
func (e *Engine) relink() {
	linked := map[*gem]bool{}
	for _, task := range e.open {
		if g := e.gemOf(task); !linked[g] && task.Attempts > 0 && !task.InPlace() && g.exists() {
			linked[g] = true
			logged(g.pool(nil).Relink())
		}
	}
}
