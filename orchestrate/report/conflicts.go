package report

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"fanout/internal/git"
	"fanout/internal/text"
	"fanout/merge"
	"fanout/orchestrate/project"
	"fanout/refs"
	"fanout/worktree"
)

// Conflict is a conflict that a task is heading for.
type Conflict struct {
	Task string `json:"task"`
	Run  string `json:"run"`
	// With is another task, or else the target branch.
	With   string   `json:"with"`
	Target bool     `json:"target"`
	Files  []string `json:"files"`
	// Hunks hold the lines of both sides.
	Hunks []merge.Hunk `json:"hunks,omitempty"`

	withRun string
}

// conflictSide is one side of a possible conflict.
type conflictSide struct {
	task   *refs.Task
	merger *merge.Merger
	target git.OID
	change merge.Change
	// commit holds its work, uncommitted too. It costs the most, so it is made only for a task whose paths meet another's.
	commit func() (git.OID, error)
}

// Predict says which unfinished tasks would conflict, with their target or with each other. It takes no lock in
// any worktree. If ctx ends first, it returns what it has found.
func Predict(ctx context.Context, p *project.Project) ([]Conflict, error) {
	blips, discard, err := findSides(ctx, p)
	defer discard()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	clashes := []Conflict{}
	trials := project.Parallel()
	try := func(one, other *conflictSide, shared []string) {
		trials.Go(func() error {
			if clash, found := trial(ctx, one, other, shared); found {
				mu.Lock()
				defer mu.Unlock()
				if clash.Target {
					clash.With = p.Target(one.task)
				}
				clashes = append(clashes, clash)
			}
			return nil
		})
	}
	since := map[[2]git.OID][]string{}
	for _, one := range blips {
		span := [2]git.OID{one.change.Base, one.target}
		if _, known := since[span]; !known {
			changes, _ := one.merger.Repo.Changes(span[0], span[1])
			since[span] = git.Paths(changes)
		}
		if len(overlaps([][]string{one.change.Paths, since[span]})) > 0 {
			try(one, nil, nil)
		}
	}
	lists := make([][]string, len(blips))
	for i, one := range blips {
		lists[i] = one.change.Paths
	}
	for pair, shared := range overlaps(lists) {
		if one, other := blips[pair[0]], blips[pair[1]]; one.merger.Home == other.merger.Home && p.Target(one.task) == p.Target(other.task) {
			try(one, other, shared)
		}
	}
	_ = trials.Wait()
	slices.SortFunc(clashes, func(a, b Conflict) int { return strings.Compare(a.Task+" "+a.With, b.Task+" "+b.With) })
	return clashes, nil
}

// findSides finds the paths that each unfinished task touches. One that cannot be read just now is left out.
// The objects that looking makes are kept out of the repository, until discard.
func findSides(ctx context.Context, p *project.Project) (_ []*conflictSide, discard func(), _ error) {
	var discards []func()
	discard = func() {
		for _, each := range discards {
			each()
		}
	}
	open, err := p.OpenTasks()
	blips, looks := make([]*conflictSide, len(open)), project.Parallel()
	mergers, slots := map[string]*merge.Merger{}, map[string]map[refs.Key]worktree.Record{}
	for i, task := range open {
		pool := p.Pool(task)
		if gem := pool.Home.GitDir; mergers[gem] == nil {
			scratch, done, err := pool.Repo.Scratch()
			if err != nil {
				continue
			}
			mergers[gem], discards = merge.NewMerger(scratch, pool.Home), append(discards, done)
			slots[gem], _ = pool.Owned()
		}
		pool.Repo = mergers[pool.Home.GitDir].Repo
		tip, _ := pool.Repo.Tip(task.Branch)
		target, _ := pool.Repo.Tip(p.Target(task))
		if tip == "" || target == "" || task.Base == "" {
			continue
		}
		one, slot := &conflictSide{task: task, merger: mergers[pool.Home.GitDir], target: target}, slots[pool.Home.GitDir][task.Key()]
		looks.Go(func() error {
			if ctx.Err() == nil && one.read(pool, slot, tip) == nil {
				blips[i] = one
			}
			return nil
		})
	}
	_ = looks.Wait()
	return slices.DeleteFunc(blips, func(one *conflictSide) bool { return one == nil }), discard, err
}

func (b *conflictSide) read(pool worktree.Pool, record worktree.Record, tip git.OID) (err error) {
	b.commit = func() (git.OID, error) { return tip, nil }
	var loose []string
	if record.Stage == worktree.InUse {
		if slot, work, err := pool.Peek(record); err == nil && work.Head != "" && (b.task.AttemptOpen || len(work.Loose) > 0) {
			tip, loose = work.Head, work.Loose
			b.commit = sync.OnceValues(func() (git.OID, error) { return slot.Snapshot(work) })
		}
	}
	b.change, err = b.merger.Own(tip, b.task.Base, b.target)
	b.change.Paths = append(b.change.Paths, loose...)
	return err
}

// overlaps returns, for each pair of lists, the paths that are in both, or are a file in one and a folder in the other.
func overlaps(lists [][]string) map[[2]int][]string {
	files := map[string]map[int]bool{}
	for i, list := range lists {
		for _, name := range list {
			if files[name] == nil {
				files[name] = map[int]bool{}
			}
			files[name][i] = true
		}
	}
	met := map[[2]int][]string{}
	for name, holders := range files {
		for above := name; above != "."; above = path.Dir(above) {
			for j := range maps.Keys(files[above]) {
				for i := range holders {
					if i < j || i > j && above != name {
						met[[2]int{min(i, j), max(i, j)}] = append(met[[2]int{min(i, j), max(i, j)}], above)
					}
				}
			}
		}
	}
	return met
}

// trial merges a task onto another, or onto its target if that is nil.
func trial(ctx context.Context, one, other *conflictSide, shared []string) (Conflict, bool) {
	if ctx.Err() != nil {
		return Conflict{}, false
	}
	clash, onto, change := Conflict{Task: one.task.ID, Run: one.task.Run, Target: other == nil}, one.target, one.change
	var err error
	if other != nil {
		// Between two branches, git's own merge base is the right one.
		onto, err = other.commit()
		clash.With, clash.withRun, change.Base = other.task.ID, other.task.Run, onto
	}
	if err == nil {
		change.Tip, err = one.commit()
	}
	if err != nil {
		return clash, false
	}
	tree, files, err := one.merger.Trial(onto, change)
	// A file that only one of two tasks changes conflicts with what the other took from the target.
	clash.Files = slices.DeleteFunc(files, func(file string) bool {
		return other != nil && !slices.ContainsFunc(shared, func(name string) bool { return strings.HasPrefix(file, name) })
	})
	if err != nil || len(clash.Files) == 0 {
		return clash, false
	}
	clash.Hunks = one.merger.Hunks(tree, clash.Files)
	return clash, true
}

// predictBudget is how long a status may spend on predicting conflicts. git fanout conflicts takes as long as it needs.
const predictBudget = 1500 * time.Millisecond

// AddConflicts adds to a report the conflicts that its tasks are heading for, while any worker is at work.
func AddConflicts(p *project.Project, r *Report) {
	if !r.Any(refs.Running) && !r.Any(refs.Waiting) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), predictBudget)
	defer cancel()
	clashes, _ := Predict(ctx, p)
	byKey := map[refs.Key]*TaskReport{}
	for i := range r.Tasks {
		byKey[r.Tasks[i].Key()] = &r.Tasks[i]
	}
	for _, clash := range clashes {
		clash.Hunks = nil
		sides := []Conflict{clash}
		if !clash.Target {
			sides = append(sides, Conflict{Task: clash.With, Run: clash.withRun, With: clash.Task, Files: clash.Files})
		}
		for _, side := range sides {
			if task := byKey[refs.Key{Run: side.Run, ID: side.Task}]; task != nil && task.Cause != refs.Conflicted {
				task.Conflicts = append(task.Conflicts, side)
				if len(task.Conflicts) <= 3 {
					task.add("would conflict with " + side.With + " in " + text.List(side.Files))
				}
			}
		}
	}
}
