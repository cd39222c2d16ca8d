package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/settings"
	"fanout/orchestrate/draft"
	"fanout/orchestrate/project"
	"fanout/refs"
	"fanout/worktree"
)

// Preview is what a dry run shows.
type Preview struct {
	Tasks    []Details         `json:"tasks"`
	Settings settings.Settings `json:"settings"`
	// Sandbox is set if a task is to be confined on this machine.
	Sandbox *draft.Backend `json:"sandbox,omitempty"`
}

// PreviewOf describes the tasks of a run that has not been started.
func PreviewOf(d *draft.Draft) Preview {
	run := d.Run
	preview := Preview{Settings: run.Settings, Sandbox: d.Backend}
	for _, task := range run.Tasks {
		details := detail(task, Describe(task), run)
		details.Run = ""
		if len(task.After) == 0 {
			details.Status = refs.Ready
		}
		if !task.InPlace() && !task.ReadOnly {
			details.Branch = "fanout/" + task.ID
		}
		preview.Tasks = append(preview.Tasks, details)
	}
	return preview
}

// Details is all that is known of one task.
type Details struct {
	TaskReport
	Prompt     string             `json:"prompt,omitempty"`
	Command    string             `json:"command,omitempty"`
	Model      string             `json:"model,omitempty"`
	Effort     string             `json:"effort,omitempty"`
	ReadOnly   bool               `json:"read_only,omitempty"`
	Isolation  settings.Isolation `json:"isolation"`
	Approval   settings.Approval  `json:"approval"`
	Sandbox    settings.Sandbox   `json:"sandbox,omitempty"`
	Paths      []string           `json:"paths,omitempty"`
	Acceptance []string           `json:"acceptance,omitempty"`
	// Required are the checks that it must pass.
	Required []string `json:"required_checks,omitempty"`
	Target   string   `json:"target"`
	Gate     string   `json:"gate,omitempty"`
	Base     git.OID  `json:"base,omitempty"`
	Tip      git.OID  `json:"tip,omitempty"`
	Attempts int      `json:"attempts"`
	// Handoffs are what its dependencies passed on.
	Handoffs []agents.Handoff `json:"handoffs,omitempty"`
}

func detail(task *refs.Task, report TaskReport, run *refs.Run) Details {
	return Details{
		TaskReport: report, Prompt: task.Prompt, Command: task.Command, Model: task.Model, Effort: task.Effort, Paths: task.Paths,
		Acceptance: task.Acceptance, Required: task.Checks, ReadOnly: task.ReadOnly, Isolation: task.Isolation, Approval: task.Approval, Sandbox: task.Sandbox,
		Target: run.SettingsOf(task).Target, Gate: run.SettingsOf(task).Gate, Base: task.Base, Tip: task.Tip, Attempts: task.Attempts,
	}
}

// Show asks for all that is known of a task.
type Show struct{ Task string }

// Do describes the task.
func (s Show) Do(_ context.Context, p *project.Project) (Details, error) {
	p.CatchUp(project.Everything)
	task, err := p.Find(s.Task)
	if err != nil {
		return Details{}, err
	}
	details := detail(task, newReporter(p).describe(task), p.Board[task.Run])
	for _, key := range task.Deps() {
		if dep := p.Board.Task(key); dep != nil && dep.Claim != nil {
			details.Handoffs = append(details.Handoffs, agents.Handoff{ID: dep.ID, Claim: *dep.Claim})
		}
	}
	return details, nil
}

// Subject names the task that a view is about.
type Subject struct {
	ID     string      `json:"id"`
	Status refs.Status `json:"-"`
}

// About makes a task's Subject.
func About(task *refs.Task) Subject { return Subject{task.ID, task.Status} }

// Transcript is what a task's commands and worker printed, as plain text.
func Transcript(p *project.Project, task *refs.Task) string {
	return agents.Plain(disk.ReadLog(p.HomeOf(task.Run).Transcript(task.Run, task.ID)))
}

// Log asks for a task's output, and with Messages for the lines of the quest log that are from it or to it.
// With Messages and no task, it asks for the whole quest log.
type Log struct {
	Task     string
	Messages bool
}

// Logged is the view of a Log.
type Logged struct {
	Subject
	Log      string       `json:"log"`
	Messages []quest.Line `json:"messages"`
}

// Do reads the logs.
func (l Log) Do(_ context.Context, p *project.Project) (Logged, error) {
	logged, home := Logged{Messages: []quest.Line{}}, p.Home
	if l.Task == "" && l.Messages {
		p.CatchUp(project.WorkersOnly)
	} else if task, err := p.FindWorker(l.Task); err != nil {
		return logged, err
	} else {
		logged.Subject, logged.Log = About(task), Transcript(p, task)
	}
	if p.Former != nil && !disk.Exists(home.State()) {
		home = p.Former.Home
	}
	if !l.Messages || !disk.Exists(home.State()) {
		return logged, nil
	}
	_, err := quest.Log{Home: home}.Read(0, func(line quest.Line) {
		if l.Task == "" || line.Sender == logged.ID || line.Target == logged.ID {
			logged.Messages = append(logged.Messages, line)
		}
	})
	return logged, err
}

// Diff asks for a task's own change, with what it has not yet committed.
type Diff struct {
	Task string
	Stat bool
	// To, if set, is given the patch in place of the view.
	To io.Writer
}

// Patch is the view of a Diff.
type Patch struct {
	Subject
	Files []string `json:"files"`
	Diff  string   `json:"diff"`
}

// Do makes the patch.
func (d Diff) Do(_ context.Context, p *project.Project) (Patch, error) {
	p.CatchUp(project.Everything)
	task, err := p.Find(d.Task)
	if err != nil {
		return Patch{}, err
	}
	patch, pool := Patch{Subject: About(task), Files: []string{}}, p.Pool(task)
	repo, discard, err := pool.Repo.Scratch()
	if err != nil {
		return patch, err
	}
	defer discard()
	pool.Repo = repo
	from, to, err := span(p, task, pool)
	if err != nil || from == to {
		return patch, err
	}
	changes, err := repo.Changes(from, to)
	if err != nil {
		return patch, fmt.Errorf("the work of task %s is not in this repository: %w", task.ID, err)
	}
	var text strings.Builder
	err = repo.Diff(cmp.Or(d.To, io.Writer(&text)), from, to, d.Stat)
	patch.Files, patch.Diff = git.Paths(changes), text.String()
	return patch, err
}

// span is the two commits between which a task's own change lies.
func span(p *project.Project, task *refs.Task, pool worktree.Pool) (from, to git.OID, err error) {
	repo := pool.Repo
	if merged := task.Merge; task.Status.Finished() && merged != nil && merged.Commit != "" && !merged.Elsewhere {
		return merged.Commit + "^1", merged.Commit, nil
	}
	if task.InPlace() {
		return "", "", fault.Inputf("task %s works in the checkout itself; see its changes with: git diff", task.ID)
	}
	if to, err = currentWork(p, task, pool); to == "" || err != nil {
		return "", "", err
	}
	target, _ := repo.Tip(p.Target(task))
	if merged, _ := repo.Contains(target, to); merged || !p.Owns(task.Run) {
		target, _ = repo.Resolve(string(task.SeenTarget))
	}
	from, err = repo.OwnStart(to, task.Base, target)
	return from, to, err
}

// currentWork is a commit of all of a task's work as it is this moment.
func currentWork(p *project.Project, task *refs.Task, pool worktree.Pool) (git.OID, error) {
	if task.Status == refs.Dropped && len(task.Rescued) > 0 {
		return pool.Repo.Resolve(task.Rescued[len(task.Rescued)-1])
	}
	if record, ok := p.SlotOf(task); ok {
		if slot, work, err := pool.Peek(record); err == nil && (len(work.Loose) > 0 || task.AttemptOpen) {
			return slot.Snapshot(work)
		}
	}
	return p.BranchOrTip(task)
}
