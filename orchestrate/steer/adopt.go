package steer

import (
	"slices"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// Merge sends the named tasks, or all that are held, to the merge queue. It returns them and the dependencies that go with them.
// One that its gate held up gets the copy and setup of the flags and of the settings as they are now.
func Merge(p *project.Project, names []string, flags settings.Layer) ([]refs.Key, error) {
	var own []string
	var foreign []*refs.Task
	for _, name := range names {
		task, err := p.Find(name)
		if err != nil {
			return nil, err
		}
		if p.Owns(task.Run) {
			own = append(own, task.Key().String())
		} else {
			foreign = append(foreign, task)
		}
	}
	adopted, err := adopt(p, foreign)
	if err != nil || len(own) == 0 && len(names) > 0 {
		return adopted, err
	}
	keys, err := p.AskAbout(own, func(s request.Selection) any { return mergeRequest(p, s, flags) })
	return append(adopted, keys...), err
}

func mergeRequest(p *project.Project, tasks request.Selection, flags settings.Layer) request.Merge {
	chosen, err := p.Settings(flags)
	if err != nil {
		// Settings that cannot be read just now must not hold up a merge.
		chosen = flags.Over(settings.Settings{})
	}
	return request.Merge{Selection: tasks, Copy: chosen.Copy, Setup: chosen.Setup, Replaces: flags.Has("setup")}
}

// adopt lands other clones' branches through a run of our own, under our own settings. It takes none of their commands.
func adopt(p *project.Project, tasks []*refs.Task) ([]refs.Key, error) {
	var specs []refs.Spec
	originals := map[string]*refs.Task{}
	var take func(task *refs.Task) (bool, error)
	take = func(task *refs.Task) (needed bool, err error) {
		if _, landed := p.LandedHere(task); originals[task.ID] != nil || landed || task.Status == refs.Completed {
			return originals[task.ID] != nil, nil
		}
		if tip, _ := p.Repo.Resolve(string(task.Tip)); tip == "" || task.Status.Finished() {
			return false, fault.Inputf("task %s is %s in the clone that runs it, and its work has not been pushed", task.ID, task.Status)
		}
		spec := refs.Spec{ID: task.ID, Prompt: task.Objective(), Agent: settings.Manual, Approval: settings.Smart, Isolation: settings.Isolated}
		originals[task.ID] = task
		for _, key := range task.Deps() {
			if dep := p.Board.Task(key); dep != nil {
				if needed, err = take(dep); err != nil {
					return false, err
				} else if needed {
					spec.After = append(spec.After, dep.ID)
				}
			}
		}
		specs = append(specs, spec)
		return true, nil
	}
	var keys []refs.Key
	for _, task := range tasks {
		if needed, err := take(task); err != nil {
			return nil, err
		} else if !needed {
			keys = append(keys, task.Key())
		}
	}
	if len(specs) == 0 {
		return keys, nil
	}
	chosen, err := p.Settings()
	if err != nil {
		return nil, err
	}
	d, err := draft.FromSpecs(p, chosen, specs)
	if err != nil {
		return nil, err
	}
	for _, task := range d.Run.Tasks {
		if err := takeOver(p, task, originals[task.ID], d.Run.Settings.Target); err != nil {
			return nil, err
		}
		keys = append(keys, task.Key())
	}
	return keys, draft.Start(p, d)
}

func takeOver(p *project.Project, task, original *refs.Task, target string) (err error) {
	head, _ := p.Repo.Tip(target)
	for _, key := range original.Deps() {
		if dep := p.Board.Task(key); dep != nil && dep.Status == refs.Completed && dep.Merge != nil && dep.Merge.Commit != "" {
			if has, _ := p.Repo.Contains(head, dep.Merge.Commit); !has {
				return fault.Inputf("task %s is after %s, which landed in its own clone and is not in your %s; pull that first", task.ID, dep.ID, target)
			}
		}
	}
	// A base that we lack would be taken for work that we have, and chose to leave out.
	task.Base = original.Base
	if len(task.After) == 0 && !slices.ContainsFunc(original.Deps(), func(key refs.Key) bool { return p.Board.Task(key) != nil && p.Board.Task(key).Status != refs.Completed }) {
		if task.Base, err = p.Repo.ForkPoint(original.Base, head); err != nil {
			return fault.Inputf("task %s shares no history with %s", task.ID, target)
		}
	}
	if task.Tip, err = p.BranchOrTip(original); err != nil {
		return err
	}
	if local, _ := p.Repo.Tip(original.Branch); local == task.Tip {
		task.Branch = original.Branch
	}
	task.Status, task.ApprovedByUser, task.Claim, task.Changed, task.SeenTarget = refs.Queued, true, original.Claim, original.Changed, head
	return nil
}
