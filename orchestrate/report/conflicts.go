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
	// commit holds its work, uncommitted too. It costs the most, so it is made only for a task whose paths overlap another's.
	commit func() (git.OID, error)
}

// Predict asks which unfinished tasks would conflict, with their target or with each other.
type Predict struct{}

// Do takes as long as it needs.
func (Predict) Do(ctx context.Context, p *project.Project) ([]Conflict, error) {
	p.CatchUp(project.Everything)
	return predict(ctx, p)
}

// predict takes no lock in any worktree. If ctx ends first, it returns what it has found.
func predict(ctx context.Context, p *project.Project) ([]Conflict, error) {
	sides, discard, err := findSides(ctx, p)
	defer discard()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	conflicts := []Conflict{}
	trials := project.Parallel()
	try := func(one, other *conflictSide, shared []string) {
		trials.Go(func() error {
			if conflict, found := trial(ctx, one, other, shared); found {
				mu.Lock()
				defer mu.Unlock()
				if conflict.Target {
					conflict.With = p.Target(one.task)
				}
				conflicts = append(conflicts, conflict)
			}
			return nil
		})
	}
	since := map[[2]git.OID][]string{}
	for _, one := range sides {
		span := [2]git.OID{one.change.Base, one.target}
		if _, known := since[span]; !known {
			changes, _ := one.merger.Repo.Changes(span[0], span[1])
			since[span] = git.Paths(changes)
		}
		if len(overlaps([][]string{one.change.Paths, since[span]})) > 0 {
			try(one, nil, nil)
		}
	}
	lists := make([][]string, len(sides))
	for i, one := range sides {
		lists[i] = one.change.Paths
	}
	for pair, shared := range overlaps(lists) {
		if one, other := sides[pair[0]], sides[pair[1]]; one.merger.Home == other.merger.Home && p.Target(one.task) == p.Target(other.task) {
			try(one, other, shared)
		}
	}
	_ = trials.Wait()
	slices.SortFunc(conflicts, func(a, b Conflict) int { return strings.Compare(a.Task+" "+a.With, b.Task+" "+b.With) })
	return conflicts, nil
}

// findSides finds the paths that each unfinished task touches. One that cannot be read just now is left out.
// The objects that this makes are kept out of the repository, until discard.
func findSides(ctx context.Context, p *project.Project) (_ []*conflictSide, discard func(), _ error) {
	var discards []func()
	discard = func() {
		for _, each := range discards {
			each()
		}
	}
	open, err := p.OpenTasks()
	sides, reads := make([]*conflictSide, len(open)), project.Parallel()
	mergers, slots := map[string]*merge.Merger{}, map[string]map[refs.Key]worktree.Record{}
	for i, task := range open {
		pool := p.Pool(task)
		if gem := pool.Home.GitDir; mergers[gem] == nil {
			scratch, done, err := pool.Repo.WithContext(ctx).Scratch()
			if err != nil {
				continue
			}
			mergers[gem] = merge.NewMerger(scratch, pool.Home)
			discards = append(discards, done)
			slots[gem], _ = pool.Owned()
		}
		pool.Repo = mergers[pool.Home.GitDir].Repo
		tip, _ := pool.Repo.Tip(task.Branch)
		target, _ := pool.Repo.Tip(p.Target(task))
		if tip == "" || target == "" || task.Base == "" {
			continue
		}
		one, slot := &conflictSide{task: task, merger: mergers[pool.Home.GitDir], target: target}, slots[pool.Home.GitDir][task.Key()]
		reads.Go(func() error {
			if ctx.Err() == nil && one.read(pool, slot, tip) == nil {
				sides[i] = one
			}
			return nil
		})
	}
	_ = reads.Wait()
	return slices.DeleteFunc(sides, func(one *conflictSide) bool { return one == nil }), discard, err
}

func (s *conflictSide) read(pool worktree.Pool, record worktree.Record, tip git.OID) (err error) {
	s.commit = func() (git.OID, error) { return tip, nil }
	var loose []string
	if record.Stage == worktree.InUse {
		if slot, work, err := pool.Peek(record); err == nil && work.Head != "" && (s.task.AttemptOpen || len(work.Loose) > 0) {
			tip, loose = work.Head, work.Loose
			s.commit = sync.OnceValues(func() (git.OID, error) { return slot.Snapshot(work) })
		}
	}
	s.change, err = s.merger.Own(tip, s.task.Base, s.target)
	s.change.Paths = append(s.change.Paths, loose...)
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
	shared := map[[2]int][]string{}
	for name, holders := range files {
		for above := name; above != "."; above = path.Dir(above) {
			for j := range maps.Keys(files[above]) {
				for i := range holders {
					if i < j || i > j && above != name {
						shared[[2]int{min(i, j), max(i, j)}] = append(shared[[2]int{min(i, j), max(i, j)}], above)
					}
				}
			}
		}
	}
	return shared
}

// trial merges a task onto another, or onto its target if that is nil.
func trial(ctx context.Context, one, other *conflictSide, shared []string) (Conflict, bool) {
	if ctx.Err() != nil {
		return Conflict{}, false
	}
	conflict := Conflict{Task: one.task.ID, Run: one.task.Run, Target: other == nil}
	onto, change := one.target, one.change
	var err error
	if other != nil {
		// Between two branches, git's own merge base is the right one.
		onto, err = other.commit()
		change.Base = onto
		conflict.With, conflict.withRun = other.task.ID, other.task.Run
	}
	if err == nil {
		change.Tip, err = one.commit()
	}
	if err != nil {
		return conflict, false
	}
	tree, files, err := one.merger.Trial(onto, change)
	// A file that only one of two tasks changes conflicts with what the other took from the target.
	conflict.Files = slices.DeleteFunc(files, func(file string) bool {
		return other != nil && !slices.ContainsFunc(shared, func(name string) bool { return strings.HasPrefix(file, name) })
	})
	if err != nil || len(conflict.Files) == 0 {
		return conflict, false
	}
	conflict.Hunks = one.merger.Hunks(tree, conflict.Files)
	return conflict, true
}

// predictBudget is how long a status may spend on predicting conflicts. git fanout conflicts takes as long as it needs.
const predictBudget = 1500 * time.Millisecond

// addConflicts adds to a report the conflicts that its tasks are heading for, while any worker is at work.
func addConflicts(ctx context.Context, p *project.Project, r *Report) {
	if !r.Any(refs.Running) && !r.Any(refs.Waiting) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, predictBudget)
	defer cancel()
	conflicts, _ := predict(ctx, p)
	byKey := map[refs.Key]*TaskReport{}
	for i := range r.Tasks {
		byKey[r.Tasks[i].Key()] = &r.Tasks[i]
	}
	for _, conflict := range conflicts {
		conflict.Hunks = nil
		sides := []Conflict{conflict}
		if !conflict.Target {
			sides = append(sides, Conflict{Task: conflict.With, Run: conflict.withRun, With: conflict.Task, Files: conflict.Files})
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
