// Package jobs does the engine's slow work: all that runs git, a process or a flush.
//
// A job is given copies, and returns what it found. It ends soon after its context does, and so do its children.
package jobs

import (
	"cmp"
	"context"
	"crypto/rand"
	"log"
	"sync"
	"time"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/proc"
	"fanout/internal/text"
	"fanout/merge"
	"fanout/refs"
	"fanout/worktree"
)

// Jobs does the work of one repository's engine. It is safe for concurrent use.
type Jobs struct {
	home layout.Home
	repo *git.Repo

	// gems holds the other repositories that have been opened, and worked the sites of attempts, by git directory.
	gems, worked sync.Map
	// attended fires when worked has grown.
	attended chan struct{}
	// green holds, by run, the trees that have passed its gates.
	green sync.Map
	// styles holds how the commits of each run's gems are worded, as a function that reads that once.
	styles sync.Map
	// unfinished holds the runs for whose sake the hooks and their marker are there.
	unfinished   map[string]bool
	unfinishedMu sync.Mutex
	// targetsMu guards the files that say where the targets have been.
	targetsMu sync.Mutex
}

// New returns the jobs of the repository at home.
func New(home layout.Home, repo *git.Repo) *Jobs {
	return &Jobs{home: home, repo: repo, attended: make(chan struct{}, 1), unfinished: map[string]bool{}}
}

// Close ends the processes that were started to read other gems.
func (j *Jobs) Close() {
	for _, repo := range j.gems.Range {
		repo.(*git.Repo).Close()
	}
}

// Gone reports whether the repository has been deleted or moved.
func (j *Jobs) Gone() bool { return !disk.Exists(j.home.State("engine.lock")) }

// Site is where some tasks of a run work and land, and under what.
type Site struct {
	Run string
	// Gem is the repository, and the settings that the run has for it. The engine's own has no Home.
	refs.Gem
	// Env is the run's environment, unless that is lost.
	Env Environment
	// Journal is the file of the target's moves, if not the usual one.
	Journal string
}

// Place names the site's target.
func (s Site) Place() merge.Place { return merge.Place{Home: s.Home, Branch: s.Settings.Target} }

// homeOf is where a site's repository is.
func (j *Jobs) homeOf(site Site) layout.Home { return cmp.Or(site.Home, j.home) }

// Repo is a site's repository, whose git runs under the site's environment and ends with ctx.
func (j *Jobs) Repo(ctx context.Context, site Site) *git.Repo {
	repo := j.repo.In(j.home.Root, j.home.GitDir)
	if j.homeOf(site) != j.home {
		other, _ := j.gems.LoadOrStore(site.Home.GitDir, git.Reopen(site.Home.Root, site.Home.GitDir, site.Format))
		repo = other.(*git.Repo)
	}
	return repo.WithEnv(site.Env.OrOurs()).WithContext(ctx)
}

func (j *Jobs) exists(site Site) bool { return disk.Exists(j.homeOf(site).GitDir) }

func (j *Jobs) pool(ctx context.Context, site Site) worktree.Pool {
	return worktree.Pool{Repo: j.Repo(ctx, site), Home: j.homeOf(site)}
}

// tidyingPool is a pool whose worktrees are put away also after a stop, unless a hook holds that up. What is left, clean removes.
func (j *Jobs) tidyingPool(ctx context.Context, site Site) worktree.Pool {
	return worktree.Pool{Repo: j.Repo(ctx, site).WithGrace(ctx), Home: j.homeOf(site)}
}

func (j *Jobs) target(ctx context.Context, site Site) merge.Target {
	home, branch := j.homeOf(site), site.Settings.Target
	journal := cmp.Or(site.Journal, j.home.State("landings", layout.Digest(home.GitDir+"\x00"+branch)+".json"))
	return merge.Target{Merger: merge.NewMerger(j.Repo(ctx, site), home), Branch: branch, Journal: journal}
}

// notifyTimeout bounds a notify command.
const notifyTimeout = time.Minute

// Notify runs a run's notify command, which is given the news in its environment and so never as code.
func (j *Jobs) Notify(ctx context.Context, site Site, event, task, message string) {
	shell := proc.Shell{
		Owner: proc.Owner("notify-" + rand.Text()), Dir: j.home.Root, Output: log.Writer(), Timeout: notifyTimeout,
		Env: proc.Setenv(site.Env.OrOurs(), agents.RunVar+"="+site.Run, "FANOUT_EVENT="+event, "FANOUT_SUBJECT="+task, "FANOUT_MESSAGE="+text.Line(message, 1000)),
	}
	if err := shell.Run(ctx, site.Settings.Notify); err != nil {
		log.Printf("notify: %v", err)
	}
}

// logged takes the error of a step that nobody waits for.
func logged(err error) {
	if err != nil {
		log.Print(err)
	}
}
