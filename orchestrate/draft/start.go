package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"fanout/agents"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// checkRepository settles a gem's target, and checks that work can be committed and landed there.
func (d *Draft) checkRepository(repo *git.Repo, chosen *settings.Settings) error {
	var checks errgroup.Group
	var identity error
	var edited bool
	checks.Go(git.CheckVersion)
	checks.Go(func() error { identity = repo.CheckIdentity(); return nil })
	checks.Go(func() error {
		if !repo.Bare() {
			status, _ := repo.Glance()
			edited = len(status.Edits)+len(status.Untracked) > 0
		}
		return nil
	})
	current, err := repo.Branch()
	if err := errors.Join(checks.Wait(), err); err != nil {
		return err
	}
	chosen.Target = strings.TrimPrefix(cmp.Or(chosen.Target, current), git.Heads)
	if chosen.Target == "" {
		return errors.New("HEAD is detached, so there is no branch for the work to land on; switch to one, or name one with --target")
	}
	found, err := repo.Refs(git.Heads + chosen.Target)
	switch exists := slices.ContainsFunc(found, func(ref git.Ref) bool { return ref.Name == git.Heads+chosen.Target }); {
	case err != nil:
		return err
	case !exists && chosen.Target == current:
		return fmt.Errorf("branch %s has no commit yet; make one first: git commit --allow-empty -m Start", current)
	case !exists:
		return fmt.Errorf("the target %q is not a local branch; make it with: git branch %s", chosen.Target, text.Quote(chosen.Target))
	}
	if edited && chosen.Target == current {
		d.Notices = append(d.Notices, fmt.Sprintf("the checkout %s has uncommitted changes, which workers do not see: they start from the last commit of %s", repo.Dir, chosen.Target))
	}
	return identity
}

// linkEarlier ties each dependency that is not in the run to a task of an earlier one.
func (d *Draft) linkEarlier(p *project.Project) error {
	run := d.Run
	for _, task := range run.Tasks {
		for _, id := range task.After {
			if run.Task(id) != nil {
				continue
			}
			dep := d.task(id)
			if dep == nil {
				var err error
				if dep, err = p.Find(id); err != nil {
					return err
				}
			}
			target := run.SettingsOf(task).Target
			if dep.Run == run.ID {
				target = p.Target(dep)
			}
			dep = p.Standing(dep)
			if why := whyUnreachable(p, dep, target); why != "" {
				return fault.Inputf("task %s is after %s, of run %s, %s", task.ID, id, dep.Run, why)
			}
			if dep.Run == run.ID {
				continue
			}
			if task.Earlier == nil {
				task.Earlier = map[string]string{}
			}
			task.Earlier[id] = dep.Run
		}
	}
	return nil
}

// whyUnreachable says why an earlier task's work will never be in a target, if so.
func whyUnreachable(p *project.Project, dep *refs.Task, target string) string {
	switch {
	case p.HomeOf(dep.Run) != p.Home:
		return "which was started before this folder became a repository"
	case dep.Status == refs.Dropped || dep.Status == refs.Undone:
		return "which was " + string(dep.Status)
	case dep.Status != refs.Completed && !p.Owns(dep.Run):
		return "which is another clone's, and has not landed"
	case dep.Gem != "":
	case dep.Status != refs.Completed && p.Target(dep) != target:
		return "which lands on " + p.Target(dep) + ", not on " + target
	case dep.Status == refs.Completed && dep.Merge != nil && dep.Merge.Commit != "" && p.Target(dep) != target:
		tip, _ := p.Repo.Tip(target)
		if has, _ := p.Repo.Contains(tip, dep.Merge.Commit); !has {
			return "which landed on " + p.Target(dep) + " and is not in " + target
		}
	}
	return ""
}

// Start starts a draft.
type Start struct {
	project.AnyFolder
	Draft *Draft
}

// Do returns the run's id, once it is on record.
func (s Start) Do(_ context.Context, p *project.Project) (string, error) {
	if s.Draft.Joins != nil {
		return s.Draft.Run.ID, s.Draft.join(p)
	}
	return s.Draft.Run.ID, s.Draft.Submit(p)
}

// Submit hands the draft to the engine, and returns once it is on record.
func (d *Draft) Submit(p *project.Project) error {
	run := d.Run
	err := p.Create()
	if err == nil && d.Prepare != nil {
		err = d.Prepare()
	}
	if err := errors.Join(err, agents.SaveEnvSources(p.Home, run), saveHosts(p, run)); err != nil {
		return errors.Join(err, disk.Remove(p.Home.Run(run.ID)))
	}
	if err := p.Ask("", request.Submit{Run: run, Tasks: run.Tasks, Tables: agents.TablesOf(run)}); err != nil {
		if fault.IsInput(err) {
			_ = disk.Remove(p.Home.Run(run.ID))
		}
		return err
	}
	return nil
}
