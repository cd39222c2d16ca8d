package orchestrate

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"fanout/agents"
	"fanout/hooks"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// Settings layers the user's and the repository's settings under the given ones.
func (p *Project) Settings(above ...settings.Layer) (settings.Settings, error) {
	if base, err := p.inherited(); base != nil || err != nil {
		for _, layer := range above {
			*base = layer.Over(*base)
		}
		return *base, err
	}
	chosen, err := settings.Load(p.Repo.Dir, above...)
	if err == nil {
		err = includeWorktreeFiles(&chosen, p.Home.Root)
	}
	return chosen, fault.Input(err)
}

// includeWorktreeFiles adds the patterns of .worktreeinclude to copy.
func includeWorktreeFiles(chosen *settings.Settings, root string) error {
	data, err := os.ReadFile(filepath.Join(root, ".worktreeinclude"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	patterns, decodeErr := text.Decode(data)
	if err := errors.Join(err, decodeErr); err != nil {
		return fmt.Errorf(".worktreeinclude: %w", err)
	}
	var included []string
	for line := range strings.Lines(patterns) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			included = append(included, line)
		}
	}
	chosen.Copy = append(included, chosen.Copy...)
	return nil
}

// inspect settles a gem's target, and checks that work can be committed and landed there.
func (d *Draft) inspect(repo *git.Repo, chosen *settings.Settings) error {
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
func (p *Project) linkEarlier(run *refs.Run) error {
	for _, task := range run.Tasks {
		for _, id := range task.After {
			if run.Task(id) != nil {
				continue
			}
			dep, err := p.Find(id)
			if err != nil {
				return err
			}
			if why := p.unreachable(dep, run.SettingsOf(task).Target); why != "" {
				return fault.Inputf("task %s is after %s, of run %s, %s", task.ID, id, dep.Run, why)
			}
			if task.Earlier == nil {
				task.Earlier = map[string]string{}
			}
			task.Earlier[id] = dep.Run
		}
	}
	return nil
}

// unreachable says why an earlier task's work will never be in a target, if so.
func (p *Project) unreachable(dep *refs.Task, target string) string {
	switch {
	case dep.Status == refs.Dropped || dep.Status == refs.Undone:
		return "which was " + string(dep.Status)
	case dep.Status != refs.Completed && !p.Owns(dep.Run):
		return "which is another clone's, and has not landed"
	case dep.Gem != "":
	case dep.Status != refs.Completed && p.target(dep) != target:
		return "which lands on " + p.target(dep) + ", not on " + target
	case dep.Status == refs.Completed && dep.Merge != nil && dep.Merge.Commit != "" && p.target(dep) != target:
		tip, _ := p.Repo.Tip(target)
		if has, _ := p.Repo.Contains(tip, dep.Merge.Commit); !has {
			return "which landed on " + p.target(dep) + " and is not in " + target
		}
	}
	return ""
}

// Start hands a draft to the engine, and returns once it is on record.
func (p *Project) Start(draft *Draft) error {
	run := draft.Run
	err := p.create()
	if err == nil && draft.prepare != nil {
		err = draft.prepare()
	}
	if err := errors.Join(err, agents.SaveEnvSources(p.Home, run), p.saveHosts(run)); err != nil {
		return errors.Join(err, disk.Remove(p.Home.Run(run.ID)))
	}
	if _, err := p.ask(request.Submit{Run: run, Tasks: run.Tasks, Tables: agents.TablesOf(run)}); err != nil {
		if fault.IsInput(err) {
			_ = disk.Remove(p.Home.Run(run.ID))
		}
		return err
	}
	return nil
}

// HookSite says where this repository's hooks go.
func (p *Project) HookSite() (hooks.Site, error) {
	checkout := p.ownPool().Repo
	dir, err := checkout.HooksDir()
	custom, configErr := checkout.Config(`^core\.hookspath$`)
	program, programErr := Program()
	site := hooks.Site{Dir: dir, Custom: len(custom) > 0, Checkout: p.Home.Root, Marker: p.Home.Active(), Program: program}
	return site, errors.Join(err, configErr, programErr)
}
