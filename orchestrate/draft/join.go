package draft

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"fanout/agents"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/internal/text"
	"fanout/orchestrate/plan"
	"fanout/orchestrate/project"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// joining drafts the plan's tasks as more tasks of the newest unfinished run.
func (r Plan) joining(p *project.Project) (*Draft, error) {
	if worker, isWorker := p.Caller(); isWorker {
		return nil, request.RefuseJoin(worker)
	}
	run, err := runToJoin(p)
	if err != nil {
		return nil, err
	}
	if err := r.agreesWith(p, run); err != nil {
		return nil, err
	}
	d := &Draft{Joins: run, redraft: r.draft, Run: &refs.Run{ID: run.ID, Settings: run.Settings, Gems: maps.Clone(run.Gems)}}
	specs, err := r.resolveIn(p, run)
	if err != nil {
		return nil, err
	}
	if len(run.Tasks)+len(specs) > plan.MaxTasks {
		return nil, fault.Inputf("run %s would have more than 10,000 tasks, the limit; leave out --join", run.ID)
	}
	byGem := map[string][]*refs.Task{}
	for _, spec := range specs {
		task := d.Run.NewTask(spec)
		d.Run.Put(task)
		byGem[task.Gem] = append(byGem[task.Gem], task)
	}
	for _, gem := range slices.Sorted(maps.Keys(byGem)) {
		if err := d.fitGem(p, gem, byGem[gem], r.Plan.Settings.Has("isolation") || r.Flags.Has("isolation")); err != nil {
			return nil, fault.Input(err)
		}
	}
	if err := errors.Join(checkPinned(d.Run), d.linkEarlier(p)); err != nil {
		return nil, err
	}
	if err := d.checkJoinedHosts(p); err != nil {
		return nil, err
	}
	return d, d.Oversee(p, d.Run.Specs()...)
}

// runToJoin finds the newest unfinished run that can take more tasks. A follow-up's comes last.
func runToJoin(p *project.Project) (*refs.Run, error) {
	listings, err := p.List()
	if err != nil {
		return nil, err
	}
	var passedOver string
	var followUp *refs.Run
	for _, listing := range slices.Backward(listings) {
		if !listing.Open || !p.Owns(listing.ID) || p.HomeOf(listing.ID) != p.Home {
			continue
		}
		switch run, err := p.Run(listing.ID); {
		case err != nil:
			return nil, err
		case len(run.Damage) > 0:
			return nil, fault.Inputf("run %s cannot be joined: %s", run.ID, run.Damage[0])
		case run.Joinable() && run.Tasks[0].Follows != nil:
			followUp = cmp.Or(followUp, run)
		case run.Joinable():
			return run, nil
		}
		passedOver = cmp.Or(passedOver, listing.ID)
	}
	if followUp != nil {
		return followUp, nil
	}
	if passedOver != "" {
		return nil, fault.Inputf("there is no unfinished run to join: %s is a swarm, a pipeline, a court or a worker's own; leave out --join", passedOver)
	}
	return nil, fault.Inputf("there is no unfinished run to join; leave out --join to start one")
}

// agreesWith refuses a plan that takes one of the run's ids, or that asks for the whole run to be other than it is.
func (r Plan) agreesWith(p *project.Project, run *refs.Run) error {
	taken := run.FoldedIDs()
	for _, id := range r.Plan.IDs() {
		if taken[strings.ToLower(id)] {
			return fault.Inputf("run %s has a task %q already; choose another id", run.ID, id)
		}
	}
	// What they would come to in a run of their own, since paths are anchored and lists added to on the way.
	wanted, err := p.Settings(r.Plan.Settings, r.Flags)
	if err != nil {
		return err
	}
	has := run.Settings
	wanted.Target = strings.TrimPrefix(wanted.Target, git.Heads)
	has.Agents = maps.Clone(has.Agents)
	for name, agent := range has.Agents {
		_, agent.EnvFrom = agents.StoredEnv(p.Home, run.ID, "", name)
		has.Agents[name] = agent
	}
	for _, d := range settings.Differences(&wanted, &has, r.Plan.Settings, r.Flags) {
		remedy := "leave it out, or leave out --join"
		if d.Name == "jobs" || d.Name == "budget" {
			remedy = "leave it out, and change the run's with: git fanout resume --" + d.Name + " " + d.Wanted
		}
		if plan.ForWholeRun(d.Name) {
			return fault.Inputf("%s is a setting of the whole run, and run %s has %s, not %s; %s", d.Name, run.ID, text.Line(d.Has, 200), text.Line(d.Wanted, 200), remedy)
		}
	}
	return nil
}

// inRun keeps the ids that are made up clear of all of a run's, finished or not.
type inRun struct {
	plan.World
	ids map[string]bool
}

func (w inRun) Earlier(id string) (exists, finished bool) {
	if w.ids[strings.ToLower(id)] {
		return true, false
	}
	return w.World.Earlier(id)
}

// resolveIn makes specs of the plan's tasks, each under the settings that the run has for its gem, which it names as the run does.
func (r Plan) resolveIn(p *project.Project, run *refs.Run) ([]refs.Spec, error) {
	resolve := func(written, gem string) ([]refs.Spec, error) {
		chosen := r.Plan.Settings.Over(*run.SettingsOf(&refs.Task{Spec: refs.Spec{Gem: gem}}))
		known, err := NewWorld(p, &chosen)
		if err != nil {
			return nil, err
		}
		specs, err := r.Plan.Resolve(chosen, r.Flags, inRun{oneGem{known, written}, run.FoldedIDs()})
		return specs, fault.Input(err)
	}
	specs, err := resolve("", "")
	if err != nil {
		return nil, err
	}
	for _, written := range gemsOf(specs) {
		if written == "" {
			continue
		}
		gem, err := gemIn(p, run, written)
		if err != nil {
			return nil, err
		}
		theirs, err := resolve(written, gem)
		if err != nil {
			return nil, err
		}
		for i, spec := range theirs {
			if spec.Gem == written {
				specs[i], specs[i].Gem = spec, gem
			}
		}
	}
	return specs, nil
}

// gemIn returns the run's name for a gem. The run has settings only for those that it began with.
func gemIn(p *project.Project, run *refs.Run, written string) (string, error) {
	gem, err := findGem(p, written, run.Settings.ProjectsDir)
	if err != nil || gem.Path == p.Home.Root {
		return "", fault.Input(err)
	}
	for name, known := range run.Gems {
		if known.Home.Root == gem.Path && known.Broken == "" {
			return name, nil
		}
	}
	return "", fault.Inputf("run %s does not work in the gem %s; leave out --join", run.ID, gem.Name)
}

// fitGem settles where the joining tasks of one gem work, and how they are confined.
func (d *Draft) fitGem(p *project.Project, name string, tasks []*refs.Task, explicit bool) error {
	where := &site{Project: p, settings: *d.Run.SettingsOf(tasks[0])}
	if name == "" {
		d.noteFolder(p.Folder, tasks)
	} else {
		other, err := project.OpenGem(d.Run.Gems[name].Home.Root)
		if err != nil {
			return err
		}
		defer other.Close()
		where.Project = other
	}
	if err := d.chooseIsolation(where, tasks, explicit); err != nil {
		return err
	}
	d.Run.Amend(name, func(chosen *settings.Settings) { chosen.Target = cmp.Or(chosen.Target, where.settings.Target) })
	return confine(where, tasks)
}

// join hands the tasks to the engine, and returns once they are on record.
func (d *Draft) join(p *project.Project) error {
	for {
		asked := request.Join{Run: d.Run.ID, Tasks: d.Run.Tasks, Targets: map[string]string{}}
		for _, task := range d.Run.Tasks {
			asked.Targets[task.Gem] = d.Run.SettingsOf(task).Target
		}
		err := p.Ask(d.Run.ID, asked)
		if !fault.IsInput(err) {
			return err
		}
		// Another join may have been first with an id that we only made up.
		again, draftErr := d.redraft(p)
		if draftErr != nil || again.Run.ID != d.Run.ID || slices.Equal(again.Keys(), d.Keys()) {
			return err
		}
		*d = *again
	}
}

// Keys names the draft's tasks.
func (d *Draft) Keys() (keys []refs.Key) {
	for _, task := range d.Run.Tasks {
		keys = append(keys, task.Key())
	}
	return keys
}
