// Package draft validates a run, and starts it.
package draft

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"fanout/internal/fault"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/gems"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/project"
	"fanout/refs"
)

// Draft is a run that has been validated, and of which nothing exists yet.
type Draft struct {
	Run *refs.Run
	// Notices are what the user should know as it starts.
	Notices []string
	// Backend is set if it has a task that is to be confined on this machine.
	Backend *Backend
	// Prepare, if set, makes what the run needs besides its records.
	Prepare func() error
	// Joins is the run that the tasks are to be added to, if any. Run then stands for that one, but holds only the new tasks.
	Joins *refs.Run
	// redraft makes a joining draft again, from the records as they then are.
	redraft func(*project.Project) (*Draft, error)
}

// Plan asks for the draft of a plan that has been read.
type Plan struct {
	project.AnyFolder
	Plan  *plan.Plan
	Flags settings.Layer
	// Join adds the tasks to the newest unfinished run.
	Join bool
	// KeepApprovals refuses a run that would ask the user less than their own settings do, and KeepSandbox one that is confined less.
	KeepApprovals, KeepSandbox bool
}

// Do validates the plan. Git may be slow to catch up with, so that is done only for a plan that names an earlier task.
func (r Plan) Do(_ context.Context, p *project.Project) (*Draft, error) {
	open, _ := p.OpenTasks()
	p.CatchUp(project.Scope{WorkersOnly: !r.Plan.NamesOthers(open)})
	return r.draft(p)
}

func (r Plan) draft(p *project.Project) (d *Draft, err error) {
	if r.Join {
		d, err = r.joining(p)
	} else {
		d, err = fromPlan(p, r.Plan, r.Flags)
	}
	if err == nil && r.KeepSandbox {
		err = d.KeepSandbox(p, r.Plan.Settings, r.Flags)
	}
	if err == nil && r.KeepApprovals {
		err = keepApprovals(p, d, r.Flags.Over(r.Plan.Settings.Over(settings.Settings{})))
	}
	return d, err
}

// site is a gem that a plan's tasks work in, with its own settings.
type site struct {
	*project.Project
	gem      gems.Gem
	settings settings.Settings
	// broken is why it cannot be worked in, which fails its own tasks and no others.
	broken error
}

func fromPlan(p *project.Project, wanted *plan.Plan, flags settings.Layer) (*Draft, error) {
	chosen, err := p.Settings(wanted.Settings, flags)
	if err != nil {
		return nil, err
	}
	specs, err := Resolve(p, wanted, chosen, flags, "")
	if err != nil {
		return nil, err
	}
	sites, byPath := map[string]*site{}, map[string]*site{p.Home.Root: {Project: p, settings: chosen}}
	for i := range specs {
		name := specs[i].Gem
		if name == "" || sites[name] != nil {
			continue
		}
		gem, err := findGem(p, name, chosen.ProjectsDir)
		if err != nil {
			return nil, fault.Inputf("task %s: %w", specs[i].ID, err)
		}
		if byPath[gem.Path] == nil {
			byPath[gem.Path] = openSite(gem, wanted.Settings, flags)
			defer byPath[gem.Path].close()
		}
		sites[name] = byPath[gem.Path]
		if sites[name].broken != nil {
			continue
		}
		// Read again under this gem's settings, the plan gives the same tasks in the same order.
		theirs, err := Resolve(p, wanted, sites[name].settings, flags, name)
		if err != nil {
			return nil, err
		}
		for j := range specs {
			if specs[j].Gem == name {
				specs[j] = theirs[j]
			}
		}
	}
	return assemble(p, chosen, specs, sites, wanted.Settings.Has("isolation") || flags.Has("isolation"))
}

// oneGem checks the agents of just one gem's tasks, since each gem may define its own.
type oneGem struct {
	plan.World
	name string
}

func (w oneGem) Agent(spec *refs.Spec) error {
	if spec.Gem != w.name && spec.ID != "" {
		return nil
	}
	return w.World.Agent(spec)
}

// Resolve makes specs of a plan's tasks, checking the agents of those that work in the named gem.
func Resolve(p *project.Project, wanted *plan.Plan, chosen settings.Settings, flags settings.Layer, gem string) ([]refs.Spec, error) {
	known, err := NewWorld(p, &chosen)
	if err != nil {
		return nil, err
	}
	specs, err := wanted.Resolve(chosen, flags, oneGem{known, gem})
	return specs, fault.Input(err)
}

func findGem(p *project.Project, name, projects string) (gems.Gem, error) {
	gem, err := gems.Find(name, gems.At(p.Home.Root), projects)
	if ambiguous, ok := errors.AsType[*gems.Ambiguous](err); ok && p.Choose != nil {
		return p.Choose(ambiguous)
	}
	return gem, err
}

func openSite(gem gems.Gem, above ...settings.Layer) *site {
	s := &site{gem: gem}
	s.Project, s.broken = project.OpenGem(gem.Path)
	if s.broken == nil {
		s.settings, s.broken = s.Settings(above...)
	}
	return s
}

func (s *site) close() {
	if s.Project != nil {
		s.Close()
	}
}

// FromSpecs makes a run of valid specs that all work in this repository.
func FromSpecs(p *project.Project, chosen settings.Settings, specs []refs.Spec) (*Draft, error) {
	return assemble(p, chosen, specs, nil, true)
}

// assemble makes a run of valid specs, if its gems are fit for them. Explicit says that their isolation was asked for.
func assemble(p *project.Project, chosen settings.Settings, specs []refs.Spec, sites map[string]*site, explicit bool) (*Draft, error) {
	d := &Draft{Run: refs.NewRun(chosen, specs)}
	here := &site{Project: p, settings: chosen}
	tasks, order := map[*site][]*refs.Task{}, []*site{}
	for _, task := range d.Run.Tasks {
		where := sites[task.Gem]
		if where == nil || where.Project != nil && where.Home == p.Home {
			where, task.Gem = here, ""
		}
		if tasks[where] == nil {
			order = append(order, where)
		}
		tasks[where] = append(tasks[where], task)
	}
	for _, where := range order {
		if where.broken == nil {
			where.broken = d.chooseIsolation(where, tasks[where], explicit)
		}
		if where.broken == nil {
			where.broken = confine(where, tasks[where])
		}
		if where != here {
			d.addGem(where, tasks[where])
			continue
		}
		if where.broken != nil {
			return nil, fault.Input(where.broken)
		}
		d.Run.Settings = where.settings
		d.noteFolder(p.Folder, tasks[where])
	}
	if err := errors.Join(checkHosts(d), d.linkEarlier(p)); err != nil {
		return d, err
	}
	return d, d.Oversee(p, d.Run.Specs()...)
}

// addGem records another gem in the run, under a name of its own.
func (d *Draft) addGem(where *site, tasks []*refs.Task) {
	if d.Run.Gems == nil {
		d.Run.Gems = map[string]refs.Gem{}
	}
	name := where.gem.Name
	for n := 2; d.Run.Gems[name].Home.Root != ""; n++ {
		name = fmt.Sprintf("%s-%d", where.gem.Name, n)
	}
	record := refs.Gem{Settings: where.settings}
	record.Home.Root = where.gem.Path
	if where.broken != nil {
		record.Broken = fmt.Sprintf("its gem %s could not be opened: %v", name, where.broken)
	} else {
		record.Home, record.Format = where.Home, where.Repo.Format()
		before := d.Prepare
		d.Prepare = func() error {
			_, err := gems.Open(where.gem.Path)
			err = errors.Join(err, where.Create())
			if before != nil {
				err = errors.Join(err, before())
			}
			return err
		}
	}
	d.Run.Gems[name] = record
	for _, task := range tasks {
		task.Gem = name
	}
}

// chooseIsolation settles where a gem's tasks work, and checks that the gem can take them.
func (d *Draft) chooseIsolation(where *site, tasks []*refs.Task, explicit bool) error {
	if where.Plain() {
		return d.workInPlace(where, tasks, explicit)
	}
	for _, task := range tasks {
		needsBranch := task.Review || task.Reviewer != "" || task.Host != "" || where.settings.Gate != "" || len(where.settings.Hosts) > 0
		if task.Isolation == settings.Auto && len(tasks) == 1 && d.Joins == nil && !needsBranch && where.settings.Sandbox != settings.SandboxOn {
			task.Isolation = settings.Shared
		}
		if task.InPlace() && (task.Review || task.Reviewer != "") && !task.ReadOnly {
			return fmt.Errorf("task %s is shared, so its work goes straight into the checkout and cannot be held for review; choose one of the two", task.ID)
		}
		// A read-only task gets a worktree, so that anything it changes stays out of the checkout.
		if task.Isolation == settings.Auto || task.ReadOnly {
			task.Isolation = settings.Isolated
		}
	}
	for _, task := range tasks {
		for _, id := range task.After {
			if dep := d.task(id); dep != nil && dep.InPlace() && !task.InPlace() && dep.Gem == task.Gem {
				d.Notices = append(d.Notices, fmt.Sprintf("%s starts from a commit, so it will not see what the shared task %s leaves uncommitted", task.ID, id))
			}
		}
	}
	if where.settings.Gate != "" && slices.ContainsFunc(tasks, (*refs.Task).InPlace) {
		d.Notices = append(d.Notices, "shared tasks merge nothing, so the gate does not see their work; give them checks")
	}
	if slices.ContainsFunc(tasks, func(task *refs.Task) bool { return !task.InPlace() }) {
		d.noteInstall(where, tasks)
		return d.checkRepository(where.Repo, &where.settings)
	}
	where.settings.Target = ""
	return nil
}

// task returns the task of an id, be it in the draft or in the run that this joins.
func (d *Draft) task(id string) *refs.Task {
	if d.Joins != nil && d.Run.Task(id) == nil {
		return d.Joins.Task(id)
	}
	return d.Run.Task(id)
}

// noteInstall names the install that the worktrees get when the user has set none.
func (d *Draft) noteInstall(where *site, tasks []*refs.Task) {
	if !where.settings.GuessesSetup() || !slices.ContainsFunc(tasks, func(task *refs.Task) bool { return !task.InPlace() && !task.ReadOnly }) {
		return
	}
	if install := where.Propose().Setup; len(install) > 0 {
		d.Notices = append(d.Notices, fmt.Sprintf("each worktree is prepared with `%s`; name another command with setup, or none with setup = []", strings.Join(install, " && ")))
	}
}

// noteFolder tells the user and the tasks' workers if the command was typed below the top of the checkout.
func (d *Draft) noteFolder(folder string, tasks []*refs.Task) {
	if folder != "" {
		d.Notices = append(d.Notices, "tasks, checks and the gate run at the top of the repository, not in "+folder)
	}
	for _, task := range tasks {
		task.Folder = folder
	}
}

// workInPlace is chooseIsolation for a folder that is no repository. It has no branches, so all work is done in place.
func (d *Draft) workInPlace(where *site, tasks []*refs.Task, explicit bool) error {
	chosen := where.settings
	for _, task := range tasks {
		if task.Review || task.Reviewer != "" || task.ReadOnly || task.Host != "" || chosen.Gate+chosen.Target != "" || explicit && task.Isolation == settings.Isolated {
			return fmt.Errorf("%s is not a git repository, so task %s cannot be isolated, gated, reviewed or kept read-only there; run git init in it",
				where.Home.Root, task.ID)
		}
		task.Isolation, task.Paths = settings.Shared, nil
	}
	d.Notices = append(d.Notices, fmt.Sprintf("%s is not a git repository, so its tasks work in the folder itself, one at a time; "+
		"for them to run in parallel on branches, run git init there", where.Home.Root))
	return nil
}

// Size says in words how much work the run is.
func (d *Draft) Size() string {
	if d.Run.Pipeline != nil {
		return text.Count(d.Run.Pipeline.Chunks, "chunk")
	}
	return text.Count(len(d.Run.Tasks), "task")
}
