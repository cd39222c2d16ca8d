package jobs

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"fanout/hooks"
	"fanout/internal/disk"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/merge"
	"fanout/refs"
)

// Loaded is a run as it was read.
type Loaded struct {
	*refs.Run
	// Own says that it is sound and was started here, and so may be moved along.
	Own bool
	Env Environment
}

// Open reads our own unfinished runs, and finds the targets whose move a killed engine left half done.
func (j *Jobs) Open(ctx context.Context) (runs []Loaded, interrupted []Site, err error) {
	j.repo.ClearDeadLocks()
	listings, err := j.store(ctx).List()
	if err != nil {
		return nil, nil, err
	}
	var ids []string
	for _, listing := range listings {
		if listing.Open && disk.Exists(j.home.Run(listing.ID)) {
			ids = append(ids, listing.ID)
		}
	}
	if runs, err = j.Load(ctx, ids, map[string]bool{}); err != nil {
		return nil, nil, err
	}
	for _, run := range runs {
		if run.Own && run.Unfinished() > 0 {
			logged(j.markUnfinished(run.ID))
		}
	}
	j.markFinished("")

	for journal, place := range merge.Interrupted(j.home.State("landings")) {
		repo, err := git.OpenAt(place.Home.GitDir)
		if logged(err); err != nil {
			continue
		}
		site := Site{Journal: journal, Gem: refs.Gem{Format: repo.Format(), Settings: settings.Settings{Target: place.Branch}}}
		if place.Home != j.home {
			site.Home = place.Home
		}
		interrupted = append(interrupted, site)
	}
	return runs, interrupted, nil
}

func (j *Jobs) store(ctx context.Context) refs.Store {
	return refs.Store{Repo: j.repo.WithContext(ctx)}
}

// Load reads those runs that exist and are not known, and the runs that ours among them need.
func (j *Jobs) Load(ctx context.Context, ids []string, known map[string]bool) (runs []Loaded, err error) {
	for ; len(ids) > 0; ids = ids[1:] {
		id := ids[0]
		if known[id] {
			continue
		}
		known[id] = true
		run, err := j.store(ctx).Load(id)
		if err != nil {
			return nil, err
		}
		if run.Tip == "" {
			continue
		}
		loaded := Loaded{Run: run, Own: len(run.Damage) == 0 && disk.Exists(j.home.Run(id))}
		if loaded.Own {
			loaded.Env = j.loadEnv(id)
			ids = append(ids, run.Needs()...)
		}
		runs = append(runs, loaded)
	}
	return runs, nil
}

// Snapshot is a run as it is to be written.
type Snapshot struct {
	Run     *refs.Run
	Changed []*refs.Task
	// Env is the run's environment, and NewEnv says that it has changed since the last snapshot.
	Env    Environment
	NewEnv bool
	// Hooks asks for our hooks, since the run has new tasks with a branch.
	Hooks bool
}

// Save puts a snapshot on record, as one commit. The run's environment is kept only while the run moves.
func (j *Jobs) Save(ctx context.Context, snapshot Snapshot) error {
	run := snapshot.Run
	moves := slices.ContainsFunc(run.Tasks, func(task *refs.Task) bool {
		return !task.Status.Finished() && !task.Status.Stuck() && (task.Status != refs.Pending || len(task.After) == 0)
	})
	if moves && !snapshot.Env.Lost() && (snapshot.NewEnv || !disk.Exists(j.envFile(run.ID))) {
		j.storeEnv(run.ID, snapshot.Env)
	}
	if len(snapshot.Changed) == 0 {
		return nil
	}
	if err := j.markUnfinished(run.ID); err != nil {
		return err
	}
	// Nobody else writes this ref, so a lock on it that lasts is a dead git's.
	if ref := refs.RunsPrefix + run.ID; disk.Exists(j.repo.RefFile(ref + ".lock")) {
		j.repo.ClearRefLocks(func(locked string) bool { return locked == ref })
	}
	var offering sync.WaitGroup
	if snapshot.Hooks {
		offering.Go(func() { logged(j.offerHooks(ctx)) })
	}
	err := j.store(ctx).Save(run, snapshot.Changed)
	offering.Wait()
	if err != nil && !errors.Is(err, refs.ErrDamaged) {
		return err
	}
	if !moves || err != nil {
		_ = os.Remove(j.envFile(run.ID))
	}
	if run.Unfinished() == 0 || err != nil {
		j.markFinished(run.ID)
	}
	return err
}

// markUnfinished makes the file that the hooks test for.
func (j *Jobs) markUnfinished(run string) error {
	j.unfinishedMu.Lock()
	defer j.unfinishedMu.Unlock()
	j.unfinished[run] = true
	if disk.Exists(j.home.Active()) {
		return nil
	}
	return disk.WriteTransient(j.home.Active(), nil)
}

// markFinished removes that file, and the hooks that we added unasked, with the last unfinished run.
func (j *Jobs) markFinished(run string) {
	j.unfinishedMu.Lock()
	defer j.unfinishedMu.Unlock()
	delete(j.unfinished, run)
	if len(j.unfinished) == 0 && os.Remove(j.home.Active()) == nil {
		logged(hooks.Withdraw(j.hookSite()))
	}
}

// offerHooks adds our hooks where the user has none. They only hurry things, so nothing fails for want of them.
func (j *Jobs) offerHooks(ctx context.Context) error {
	if custom, err := j.repo.WithContext(ctx).Config(`^core\.hookspath$`); err != nil || len(custom) > 0 {
		return err
	}
	j.unfinishedMu.Lock()
	defer j.unfinishedMu.Unlock()
	return hooks.Offer(j.hookSite())
}

func (j *Jobs) hookSite() hooks.Site {
	program, _ := os.Executable()
	return hooks.Site{Dir: filepath.Join(j.home.GitDir, "hooks"), Checkout: j.home.Root, Marker: j.home.Active(), Program: program}
}
