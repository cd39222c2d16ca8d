package steer

import (
	"context"
	"slices"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// Merge sends the named tasks, or all that are held, to the merge queue, with the dependencies that they need.
// One that its gate held up gets the copy and setup of the flags and of the settings as they are now.
type Merge struct {
	Names []string
	Flags settings.Layer
}

// Do returns once the tasks are in the queue.
func (m Merge) Do(_ context.Context, p *project.Project) (Moving, error) {
	var own []string
	var foreign []*refs.Task
	named := map[string]bool{}
	for _, name := range m.Names {
		task, err := p.Find(name)
		if err != nil {
			return Moving{}, err
		}
		named[task.ID] = true
		if p.Owns(task.Run) {
			own = append(own, task.Key().String())
		} else {
			foreign = append(foreign, task)
		}
	}
	keys, err := adopt(p, foreign)
	if err == nil && (len(own) > 0 || len(foreign) == 0) {
		var queued []refs.Key
		queued, err = ask(p, own, func(tasks request.Selection) any { return mergeRequest(p, tasks, m.Flags) })
		keys = append(keys, queued...)
	}
	if err != nil {
		return Moving{}, err
	}
	view, err := moving(p, keys, len(named) > 0)
	for _, key := range keys {
		if len(named) > 0 && !named[key.ID] {
			view.Dependencies = append(view.Dependencies, key.ID)
		}
	}
	return view, err
}

func mergeRequest(p *project.Project, tasks request.Selection, flags settings.Layer) request.Merge {
	chosen := current(p, flags)
	return request.Merge{Selection: tasks, Grant: grant(chosen), Copy: chosen.Copy, Setup: chosen.Setup, Replaces: flags.Has("setup")}
}

// current is the settings as they are now. If their files cannot be read, that must not hold a task up.
func current(p *project.Project, flags settings.Layer) settings.Settings {
	chosen, err := p.Settings(flags)
	if err != nil {
		return flags.Over(settings.Settings{})
	}
	return chosen
}

func grant(chosen settings.Settings) request.Grant {
	return request.Grant{Writable: chosen.Writable, Expose: chosen.Expose}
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
		// An agent's code has not landed for having been fetched.
		if chosen.Sandbox == settings.SandboxOn || chosen.Sandbox == settings.SandboxAuto && originals[task.ID].Sandbox != "" {
			task.Sandbox = chosen.Sandbox
		}
		keys = append(keys, task.Key())
	}
	return keys, d.Submit(p)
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
	// With no unlanded dependency, start from the fork point: commits under the base that we lack must land too.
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
	task.Claim, task.Changed = original.Claim, original.Changed
	task.SeenTarget = head
	return nil
}
