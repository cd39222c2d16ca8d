package refs

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/internal/settings"
)

// Run is a run's record, and the tasks that were read with it.
type Run struct {
	Version  int               `json:"version"`
	ID       string            `json:"run"`
	Created  time.Time         `json:"created"`
	Settings settings.Settings `json:"settings"`
	// Gems are the other projects that its tasks work in, by name.
	Gems    map[string]Gem `json:"gems,omitempty"`
	Lineage *Lineage       `json:"lineage,omitempty"`
	// Turns counts the messages that agents have sent its seats since a person last spoke, of which MaxTurns are delivered.
	Turns    int `json:"turns,omitempty"`
	MaxTurns int `json:"max_turns,omitempty"`
	// A run has at most one rule that makes or judges its tasks.
	Swarm    *Swarm    `json:"swarm,omitempty"`
	Pipeline *Pipeline `json:"pipeline,omitempty"`

	// Tasks are in plan order.
	Tasks []*Task `json:"-"`
	// Tip is the commit that holds the records as they are here.
	Tip git.OID `json:"-"`
	// Damage names the records that could not be read. A damaged run is never written.
	Damage []string `json:"-"`
	// loose holds the tasks that were written since its records were last packed.
	loose map[string]bool

	byID map[string]*Task
}

// Gem is a project in which tasks work, with its own settings.
type Gem struct {
	Home     layout.Home       `json:"home"`
	Format   git.Format        `json:"format"`
	Settings settings.Settings `json:"settings"`
	// Broken says why it could not be opened.
	Broken string `json:"broken,omitempty"`
}

// NewRun makes a run of the given tasks. Run ids sort by time.
func NewRun(s settings.Settings, specs []Spec) *Run {
	now := time.Now().UTC()
	id := fmt.Sprintf("%s-%03d%s", now.Format("20060102-150405"), now.Nanosecond()/1e6, strings.ToLower(rand.Text()[:4]))
	run := &Run{Version: Version, ID: id, Created: now, Settings: s}
	for _, spec := range specs {
		run.Put(run.NewTask(spec))
	}
	return run
}

// NewTask makes a task that would come next in the run.
func (r *Run) NewTask(spec Spec) *Task {
	return &Task{Version: Version, Run: r.ID, Order: len(r.Tasks), Spec: spec, Status: Pending}
}

// Tag is the end of the run's id, which keeps the ids of tasks that we make apart from other runs'.
func (r *Run) Tag() string { return r.ID[max(0, len(r.ID)-4):] }

// Task returns the run's task of that id, or nil.
func (r *Run) Task(id string) *Task { return r.byID[id] }

// FoldedIDs is the set of its tasks' ids, in lower case.
func (r *Run) FoldedIDs() map[string]bool {
	ids := make(map[string]bool, len(r.Tasks))
	for _, task := range r.Tasks {
		ids[strings.ToLower(task.ID)] = true
	}
	return ids
}

// Put adds a task, or brings the one of its id up to date.
func (r *Run) Put(task *Task) {
	if known := r.byID[task.ID]; known != nil {
		*known = *task
		return
	}
	if r.byID == nil {
		r.byID = map[string]*Task{}
	}
	r.byID[task.ID] = task
	r.Tasks = append(r.Tasks, task)
}

// CopyTo brings another copy of the run up to date with its own record and the given tasks', and returns their copies.
func (r *Run) CopyTo(other *Run, tasks []*Task) (copies []*Task) {
	updated := *r
	updated.Gems, updated.Pipeline = maps.Clone(r.Gems), copyOf(r.Pipeline)
	updated.Tasks, updated.byID = other.Tasks, other.byID
	updated.Tip, updated.loose = other.Tip, other.loose
	*other = updated
	for _, task := range tasks {
		other.Put(task.Clone())
		copies = append(copies, other.Task(task.ID))
	}
	return copies
}

// Amend changes the settings of a gem's tasks.
func (r *Run) Amend(name string, change func(*settings.Settings)) {
	if gem, ok := r.Gems[name]; ok {
		change(&gem.Settings)
		r.Gems[name] = gem
	} else {
		change(&r.Settings)
	}
}

// Allow adds entries to the allow list of the run and of each of its gems, and reports whether any was new.
func (r *Run) Allow(entries []string) (added bool) {
	extend := func(list []string) []string {
		for _, entry := range entries {
			if !slices.Contains(list, entry) {
				// Copies of the settings share the list.
				list, added = append(slices.Clip(list), entry), true
			}
		}
		return list
	}
	r.Settings.Allow = extend(r.Settings.Allow)
	for name, gem := range r.Gems {
		gem.Settings.Allow = extend(gem.Settings.Allow)
		r.Gems[name] = gem
	}
	return added
}

// SettingsOf returns the settings of the gem that a task works in.
func (r *Run) SettingsOf(task *Task) *settings.Settings {
	if gem, ok := r.Gems[task.Gem]; ok {
		return &gem.Settings
	}
	return &r.Settings
}

// courtTurns is MaxTurns for a run that sets none.
const courtTurns = 200

// OutOfTurns reports whether the run's seats have been sent all the messages that they may be, until a person speaks.
func (r *Run) OutOfTurns() bool { return r.Turns > cmp.Or(r.MaxTurns, courtTurns) }

// Unfinished counts the tasks that are not finished.
func (r *Run) Unfinished() (count int) {
	for _, task := range r.Tasks {
		if !task.Status.Finished() {
			count++
		}
	}
	return count
}

// Board is a set of runs, by id.
type Board map[string]*Run

// Task returns the task of that key, or nil.
func (b Board) Task(key Key) *Task {
	if run := b[key.Run]; run != nil {
		return run.Task(key.ID)
	}
	return nil
}
